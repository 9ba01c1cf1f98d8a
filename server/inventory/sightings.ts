// What each MAC was seen to do and heard to say. Anyone on the LAN can write here, so all of it is bounded.
import { crc32 } from 'node:zlib';
import { isShared } from '../store/shared-store.js';
import type { Change, Store, Stored } from '../store/store.js';
import { FORMAT } from './records.js';
import { type Hardware, MAX_FACT_LENGTH, type MachineSummary, STEP_KINDS, STEP_OUTCOMES } from './schemas.js';
import type { StepCount } from './service.js';
import { mergeSightings } from './sighting-merge.js';
import { addStep, clipped, type Entry, type Happening } from './timeline.js';

export const PREFIX = 'sightings/';
const MAX_SENT_LABELS = 12;
const WRITE = { everyMs: 2000, repeatsEveryMs: 300_000, batch: 200 };
/** Of machines that nobody has touched. Past either, the oldest fifth goes. */
const STRANGERS = { count: 20_000, bytes: 32 * 1024 * 1024 };
const KEPT_SHARE = 0.8;

export type Facts = Pick<MachineSummary, 'uuid' | 'serial' | 'vendor' | 'firmware' | 'architecture'>;

export interface Sighting {
  firstSeen: number;
  lastSeen: number;
  address: string;
  facts: Facts;
  sent: Record<string, string> | undefined;
  hardware: Hardware | undefined;
  steps: Entry[];
}

interface Tracked extends Sighting {
  mac: string;
  /** The checksum of the query that `sent` came from. */
  query: number | undefined;
  /** Its size and its `lastSeen` as it was last written. */
  bytes: number;
  writtenSeen: number;
}

export interface SightingsOptions {
  store: Store;
  readOnly: boolean;
  /** Whether this MAC must never be pushed out. */
  isKept(mac: string): boolean;
  /** Not told of repeats. */
  onChange(mac: string): void;
  onError(error: Error): void;
  limits?: typeof STRANGERS | undefined;
}

/** With no tie to the request that its strings came from, and in the most compact form that V8 has. */
const copied = <T>(value: T): T => JSON.parse(JSON.stringify(value));

/** Signed, which V8 keeps without an allocation. A collision only leaves a machine's facts as they were. */
const checksum = (text: string) => crc32(text) | 0;

const tracked = (mac: string, { firstSeen, lastSeen, address, facts, sent, hardware, steps }: Sighting): Tracked => ({
  firstSeen,
  lastSeen,
  address,
  facts,
  sent,
  hardware,
  steps,
  mac,
  query: undefined,
  bytes: 0,
  writtenSeen: lastSeen,
});

export class Sightings {
  readonly #options: SightingsOptions;
  readonly #limits: typeof STRANGERS;
  readonly #byMac = new Map<string, Tracked>();
  readonly #unwritten = new Set<string>();
  readonly #counts = new Float64Array(STEP_KINDS.length * STEP_OUTCOMES.length);
  #bytes = 0;
  /** What the last sweep found to be kept, and so outside the limits. */
  #kept = { count: 0, bytes: 0 };
  #timers: NodeJS.Timeout[] = [];
  #writing: Promise<void> | undefined;

  constructor(options: SightingsOptions) {
    this.#options = options;
    this.#limits = options.limits ?? STRANGERS;
  }

  async open(): Promise<void> {
    const { store } = this.#options;
    if (isShared(store)) await store.watch(PREFIX, (records) => this.#take(records));
    else this.#take(await store.list(PREFIX));
    this.#timers = [
      setInterval(() => this.flush(), WRITE.everyMs).unref(),
      setInterval(() => this.#noteRepeats(), WRITE.repeatsEveryMs).unref(),
    ];
  }

  get(mac: string): Sighting | undefined {
    return this.#byMac.get(mac);
  }

  macs(): Iterable<string> {
    return this.#byMac.keys();
  }

  /** Notes a step, which is only counted if nobody knows whose it is. */
  step(mac: string | undefined, address: string | undefined, happening: Happening): void {
    const cell = STEP_KINDS.indexOf(happening.step) * STEP_OUTCOMES.length + STEP_OUTCOMES.indexOf(happening.outcome);
    this.#counts[cell] = (this.#counts[cell] ?? 0) + 1;
    if (!mac) return;
    const now = Date.now();
    const sighting = this.#byMac.get(mac) ?? this.#add(mac, now);
    sighting.lastSeen = now;
    const hasMoved = address && address !== sighting.address;
    if (hasMoved) sighting.address = address;
    const isNew = addStep(sighting.steps, happening, now);
    // A list that has been pushed to holds room for 16 more.
    if (isNew) sighting.steps = sighting.steps.slice();
    if (isNew || hasMoved) this.#changed(sighting);
  }

  /** Whether `heard` was last told this very query, which spares a repeat all other work. */
  hasHeard(mac: string, query: string): boolean {
    return this.#byMac.get(mac)?.query === checksum(query);
  }

  /** Notes the labels with which a machine asked for its script. */
  heard(mac: string, query: string, labels: ReadonlyMap<string, string>): void {
    const sighting = this.#byMac.get(mac);
    if (!sighting) return;
    sighting.query = checksum(query);
    const pairs = Array.from(labels).filter(([key, value]) => value !== '' && key !== 'mac');
    const kept = pairs.slice(0, MAX_SENT_LABELS).map((pair) => pair.map((text) => text.slice(0, MAX_FACT_LENGTH)));
    sighting.sent = copied(Object.fromEntries(kept));
    this.#changed(sighting);
  }

  /** What is not told stays as it was. */
  learn(mac: string, facts: Facts, hardware?: Hardware): void {
    const sighting = this.#byMac.get(mac);
    if (!sighting) return;
    const news = Object.entries(facts).filter(([key, value]) => value && value !== sighting.facts[key as keyof Facts]);
    if (news.length === 0 && !hardware) return;
    const told = Object.fromEntries(news.map(([key, value]) => [key, value.slice(0, MAX_FACT_LENGTH)]));
    sighting.facts = copied({ ...sighting.facts, ...told });
    sighting.hardware = hardware ?? sighting.hardware;
    this.#changed(sighting);
  }

  /** Gives the change that takes it off the disk. */
  deletion(mac: string): Change {
    return { key: PREFIX + mac, delete: true };
  }

  forget(mac: string): void {
    const sighting = this.#byMac.get(mac);
    if (!sighting) return;
    this.#byMac.delete(mac);
    this.#bytes -= sighting.bytes;
    this.#changed(sighting);
    // One that never reached the disk needs no deletion, so a flood cannot fill this set while the disk is slow.
    if (sighting.bytes === 0) this.#unwritten.delete(mac);
  }

  counts(): StepCount[] {
    const all = STEP_KINDS.flatMap((step) => STEP_OUTCOMES.map((outcome) => ({ step, outcome })));
    return all.map((kind, cell) => ({ ...kind, count: this.#counts[cell] ?? 0 })).filter(({ count }) => count > 0);
  }

  /** Resolves when what was unwritten has been tried. */
  flush(): Promise<void> {
    this.#writing ??= this.#write()
      .catch(this.#options.onError)
      .finally(() => {
        this.#writing = undefined;
      });
    return this.#writing;
  }

  async close(): Promise<void> {
    for (const timer of this.#timers) clearInterval(timer);
    await this.#writing;
    this.#noteRepeats();
    await this.flush();
  }

  /** Takes in what is stored, which another replica may have written. */
  #take(records: readonly Stored[]): void {
    for (const { key, value } of records) {
      const mac = key.slice(PREFIX.length);
      const [own, isUnwritten] = [this.#byMac.get(mac), this.#unwritten.has(mac)];
      if (value === undefined && !isUnwritten) {
        this.forget(mac);
        this.#unwritten.delete(mac);
      }
      const isForgotten = !own && isUnwritten;
      if (isForgotten || (value as { format: number } | undefined)?.format !== FORMAT) continue;
      const stored = value as Sighting;
      const sighting = own ?? tracked(mac, stored);
      if (own) Object.assign(own, mergeSightings(own, stored), { writtenSeen: stored.lastSeen });
      this.#byMac.set(mac, sighting);
      this.#weigh(sighting, value);
      this.#options.onChange(mac);
    }
  }

  #add(written: string, now: number): Tracked {
    if (this.#byMac.size >= this.#kept.count + this.#limits.count) this.#sweep();
    const mac = clipped(written, written.length);
    const fresh = { firstSeen: now, lastSeen: now, address: '', facts: {}, sent: undefined, hardware: undefined };
    const sighting = tracked(mac, { ...fresh, steps: [] });
    this.#byMac.set(mac, sighting);
    return sighting;
  }

  #changed({ mac }: Tracked): void {
    this.#unwritten.add(mac);
    this.#options.onChange(mac);
  }

  #noteRepeats(): void {
    for (const sighting of this.#byMac.values()) if (sighting.lastSeen > sighting.writtenSeen) this.#changed(sighting);
  }

  #weigh(sighting: Tracked, value: unknown): void {
    const bytes = JSON.stringify(value).length;
    this.#bytes += bytes - sighting.bytes;
    sighting.bytes = bytes;
  }

  /** A machine that has reported its hardware outlasts those that have only asked for things. */
  #sweep(): void {
    const strangers = Array.from(this.#byMac.values())
      .filter(({ mac }) => !this.#options.isKept(mac))
      .sort((a, b) => Number(!!a.hardware) - Number(!!b.hardware) || a.lastSeen - b.lastSeen);
    let [count, bytes] = [strangers.length, strangers.reduce((sum, { bytes }) => sum + bytes, 0)];
    this.#kept = { count: this.#byMac.size - count, bytes: this.#bytes - bytes };
    for (const stranger of strangers) {
      if (count <= this.#limits.count * KEPT_SHARE && bytes <= this.#limits.bytes * KEPT_SHARE) break;
      [count, bytes] = [count - 1, bytes - stranger.bytes];
      this.forget(stranger.mac);
    }
  }

  #changeFor(mac: string): Change {
    const sighting = this.#byMac.get(mac);
    if (!sighting) return this.deletion(mac);
    const { firstSeen, lastSeen, address, facts, sent, hardware, steps } = sighting;
    const value = { format: FORMAT, firstSeen, lastSeen, address, facts, sent, hardware, steps };
    sighting.writtenSeen = lastSeen;
    this.#weigh(sighting, value);
    return { key: PREFIX + mac, value };
  }

  /** In small batches, with requests served between them. */
  async #write(): Promise<void> {
    const macs = Array.from(this.#unwritten);
    for (let start = 0; start < macs.length; start += WRITE.batch) {
      const batch = macs.slice(start, start + WRITE.batch).filter((mac) => this.#unwritten.delete(mac));
      const changes = batch.map((mac) => this.#changeFor(mac));
      if (this.#bytes > this.#kept.bytes + this.#limits.bytes) this.#sweep();
      if (this.#options.readOnly) continue;
      await this.#options.store.commit(changes, { lazy: true }).catch((thrown) => {
        for (const mac of batch) this.#unwritten.add(mac);
        throw thrown;
      });
    }
  }
}
