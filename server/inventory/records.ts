// What decides boots: operators' data, install state and claims. Sightings are kept apart.
import { setTimeout as sleep } from 'node:timers/promises';
import { INVENTORY_PREFIX, type LocalBootMethod } from '../model/machine.js';
import { fault } from '../source/diagnostic.js';
import { isShared } from '../store/shared-store.js';
import { ABSENT, type Change, Conflict, type Store, type Stored } from '../store/store.js';
import type { Capacity, Install, Requirements } from './schemas.js';

export const FORMAT = 1;
export const PREFIX = 'inventory/';
export const MACHINES = `${PREFIX}machines/`;
const CLAIMS = `${PREFIX}claims/`;
/** Each change is made on condition that this key is as it was, so all that the change was based on is too. */
export const HEAD = `${PREFIX}head`;
const CATCH_UP_MS = 2;

export interface InstallRecord extends Install {
  /** While it is installing: the SHA-256 of the installer's token, how many installers have begun, and their licence. */
  run?: { tokenHash: string; tries: number; mayWipe: boolean } | undefined;
}

export interface MachineRecord {
  /** The first is its id. */
  macs: string[];
  /** False if only its own installer has written here. */
  touched: boolean;
  name?: string | undefined;
  zone?: string | undefined;
  labels?: Record<string, string> | undefined;
  localBoot?: LocalBootMethod | undefined;
  capacity?: Capacity | undefined;
  enrolled?: boolean | undefined;
  armedAt?: string | undefined;
  install?: InstallRecord | undefined;
}

export interface ClaimRecord {
  name: string;
  profile: string;
  requirements: Requirements;
  createdAt: string;
  /** The order of the claims, which clocks could not give. */
  place: number;
  machine?: string | undefined;
  boundAt?: string | undefined;
}

/** A record, ready for requests. */
export interface KnownMachine {
  id: string;
  record: MachineRecord;
  /** Its labels as selectors name them. */
  given: ReadonlyMap<string, string> | undefined;
}

export const idOf = ({ macs }: MachineRecord): string => macs[0] ?? '';
export const putMachine = (record: MachineRecord): Change => put(MACHINES + idOf(record), record);
export const putClaim = (record: ClaimRecord): Change => put(CLAIMS + record.name, record);
export const deleteMachine = (id: string): Change => ({ key: MACHINES + id, delete: true });
export const deleteClaim = (name: string): Change => ({ key: CLAIMS + name, delete: true });
export const putHead = (ifRevision: number): Change => ({ ...put(HEAD, {}), ifRevision });
const put = (key: string, record: object): Change => ({ key, value: { format: FORMAT, ...record } });

/** Throws a Fault. */
export function checkFormat(records: readonly Stored[]): void {
  const newer = records.find(({ value }) => (value as { format: number }).format !== FORMAT);
  if (!newer) return;
  const hint = 'Upgrade firesteel, or choose another --state-path.';
  throw fault(undefined, `the state holds ${newer.key} in a format that this firesteel cannot read`, hint);
}

function givenBy({ name, zone, labels = {} }: MachineRecord): KnownMachine['given'] {
  const given = new Map<string, string>();
  for (const [key, value] of Object.entries(labels))
    given.set(key, value).set(`${INVENTORY_PREFIX}labels.${key}`, value);
  for (const [key, value] of Object.entries({ name, zone })) {
    if (value) given.set(key, value).set(INVENTORY_PREFIX + key, value);
  }
  return given.size > 0 ? given : undefined;
}

export interface RecordListener {
  /** Told each MAC whose machine has changed. */
  machine(mac: string): void;
  claim(name: string): void;
}

/** The records in memory, kept in step with the store. */
export class Records {
  readonly machines = new Map<string, KnownMachine>();
  readonly byMac = new Map<string, KnownMachine>();
  /** In lower case. */
  readonly byName = new Map<string, KnownMachine>();
  readonly claims = new Map<string, ClaimRecord>();
  readonly claimByMachine = new Map<string, ClaimRecord>();
  /** How many machines no operator has touched. */
  untouched = 0;
  listener: RecordListener | undefined;
  readonly #store: Store;
  #revision = ABSENT;
  #turn: Promise<unknown> = Promise.resolve();
  #stop: (() => void) | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  get revision(): number {
    return this.#revision;
  }

  /** Throws a Fault. */
  async open(): Promise<void> {
    checkFormat(await this.#store.list(PREFIX));
    this.#stop = await this.#store.watch(PREFIX, (stored) => this.#apply(stored));
  }

  /** Commits what `plan` makes of the records as they stand. If another replica wrote first, `plan` runs again. */
  change(plan: () => Change[]): Promise<void> {
    const done = this.#turn.then(() => this.#commit(plan));
    this.#turn = done.catch(() => {});
    return done;
  }

  async close(): Promise<void> {
    await this.#turn;
    this.#stop?.();
  }

  async #commit(plan: () => Change[]): Promise<void> {
    for (;;) {
      // What another replica has acknowledged must count, even where the plan refuses or changes nothing.
      if (isShared(this.#store)) await this.#store.sync();
      const changes = plan();
      if (changes.length === 0) return;
      const basis = this.#revision;
      const written = await this.#store.commit([...changes, putHead(basis)]).catch((thrown) => {
        if (!(thrown instanceof Conflict)) throw thrown;
      });
      while (this.#revision === basis) await sleep(CATCH_UP_MS);
      if (written) return;
    }
  }

  #apply(stored: readonly Stored[]): void {
    // A MAC or a name may pass from one record to another, so all that is old goes first.
    for (const { key } of stored) {
      if (key.startsWith(MACHINES)) this.#removeMachine(key.slice(MACHINES.length));
      if (key.startsWith(CLAIMS)) this.#removeClaim(key.slice(CLAIMS.length));
    }
    for (const { key, value, revision } of stored) {
      if (key === HEAD) this.#revision = value ? revision : ABSENT;
      else if (value && key.startsWith(MACHINES)) this.#addMachine(value as MachineRecord);
      else if (value && key.startsWith(CLAIMS)) this.#addClaim(value as ClaimRecord);
    }
  }

  #removeMachine(id: string): void {
    const { record } = this.machines.get(id) ?? {};
    if (!record) return;
    this.machines.delete(id);
    if (record.name) this.byName.delete(record.name.toLowerCase());
    if (!record.touched) this.untouched--;
    for (const mac of record.macs) {
      this.byMac.delete(mac);
      this.listener?.machine(mac);
    }
  }

  #addMachine(record: MachineRecord): void {
    const known = { id: idOf(record), record, given: givenBy(record) };
    this.machines.set(known.id, known);
    if (record.name) this.byName.set(record.name.toLowerCase(), known);
    if (!record.touched) this.untouched++;
    for (const mac of record.macs) {
      this.byMac.set(mac, known);
      this.listener?.machine(mac);
    }
  }

  #removeClaim(name: string): void {
    const claim = this.claims.get(name);
    this.claims.delete(name);
    this.listener?.claim(name);
    if (!claim?.machine) return;
    this.claimByMachine.delete(claim.machine);
    this.listener?.machine(claim.machine);
  }

  #addClaim(claim: ClaimRecord): void {
    this.claims.set(claim.name, claim);
    if (!claim.machine) return;
    this.claimByMachine.set(claim.machine, claim);
    this.listener?.machine(claim.machine);
  }
}
