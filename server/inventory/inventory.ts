import type { Catalog } from '../catalog/catalog.js';
import type { Group } from '../model/group.js';
import { isShared } from '../store/shared-store.js';
import type { Change, Store } from '../store/store.js';
import * as claims from './claims.js';
import { checked } from './errors.js';
import { createEvents } from './events.js';
import * as machines from './machines.js';
import { HEAD, idOf, type MachineRecord, Records } from './records.js';
import { type Claim, machinePatchSchema, newClaimSchema, newMachineSchema } from './schemas.js';
import type { InventoryService } from './service.js';
import { Sightings, type SightingsOptions } from './sightings.js';
import { allRecords, detailsOf, findRecord, recordOf, type Sources, summaryOf } from './view.js';

/** The operators' service, and the parts that boots read and write. */
export interface Inventory extends InventoryService, Sources {
  /** Binds the pending claims that can be bound, in a moment. */
  bindSoon(): void;
  close(): Promise<void>;
}

export interface InventoryOptions extends Pick<SightingsOptions, 'limits'> {
  store: Store;
  catalog: Catalog;
  /** Sightings stay in memory, and no claim is bound. */
  readOnly?: boolean | undefined;
  /** Told when work that nobody waits for cannot be stored. */
  onError(error: Error): void;
}

/** A group that is being replaced, or moved to another file, must not leave its machine to a claim meanwhile. */
const BIND_AFTER_MS = 250;

/** Throws a Fault. The store stays the caller's to close. */
export async function openInventory(options: InventoryOptions): Promise<Inventory> {
  const { store, catalog, readOnly = false, onError } = options;
  const { groups } = catalog;
  const events = createEvents(() => sources);
  const records = new Records(store);
  const isKept = (mac: string) => records.byMac.has(mac) || groups.names('mac', mac);
  const sightings = new Sightings({ ...options, readOnly, isKept, onChange: events.machine });
  const sources: Sources = { groups, records, sightings };
  await records.open();
  await sightings.open();
  records.listener = events;

  let binding: NodeJS.Timeout | undefined;
  let isClosed = false;
  const bind = () => records.change(() => claims.bindPending(sources)).catch(onError);
  function bindSoon(): void {
    if (readOnly || isClosed || records.claims.size === records.claimByMachine.size) return;
    binding ??= setTimeout(() => {
      binding = undefined;
      void bind();
    }, BIND_AFTER_MS).unref();
  }

  /** A group for a few MACs concerns those machines, and any other could concern them all. */
  function regrouped(changed: readonly Group[]): void {
    bindSoon();
    const lists = changed.map(({ selector }) => selector.conditions.find(({ key }) => key === 'mac')?.choices);
    const isFew = lists.every((choices) => choices?.every(({ exact }) => exact));
    const macs = lists.flatMap((choices) => choices ?? []).map(({ value }) => value);
    if (isFew) for (const mac of macs.filter((mac) => recordOf(sources, mac))) events.machine(mac);
    else events.everyMachine();
  }
  catalog.groupFiles.listen({ changed: (_, now, before) => regrouped([now?.value ?? [], before?.value ?? []].flat()) });
  // The replica that freed a machine may have died before it bound the next claim.
  if (isShared(store)) await store.watch(HEAD, bindSoon);
  bindSoon();

  const get = (machine: string) => detailsOf(sources, findRecord(sources, machine));
  const getClaim = (name: string) => claims.describeClaims(sources, [claims.findClaim(records, name)])[0] as Claim;

  async function change(plan: () => Change[]): Promise<void> {
    await records.change(plan);
    await bind();
  }

  /** The answer names the machine by `mac`, since the change may take away the name or MAC that it was asked by. */
  async function changeMachine(machine: string, plan: (record: MachineRecord) => Change[], mac?: string) {
    let id = '';
    await change(() => {
      const record = findRecord(sources, machine);
      id = idOf(record);
      return plan(record);
    });
    return get(mac ?? id);
  }

  const update: Inventory['update'] = async (machine, written) => {
    const patch = checked(machinePatchSchema, written);
    return changeMachine(machine, (record) => machines.update(records, record, patch), patch.macs?.[0]);
  };

  return {
    ...sources,
    bindSoon,
    get,
    update,
    list: () => allRecords(sources).map((record) => summaryOf(sources, record)),
    enroll: (machine) => update(machine, { enrolled: true }),
    reinstall: (machine, { cancel = false } = {}) => changeMachine(machine, (record) => machines.arm(record, cancel)),
    subscribe: events.subscribe,
    stepCounts: () => sightings.counts(),

    async add(written) {
      const entry = checked(newMachineSchema, written);
      await change(() => machines.add(records, entry));
      return get(entry.macs[0] ?? '');
    },

    async import(entries) {
      let added = 0;
      await change(() => {
        const plan = machines.importAll(records, entries);
        added = plan.added;
        return plan.changes;
      });
      return { added, updated: entries.length - added };
    },

    async forget(machine) {
      let macs: string[] = [];
      await records.change(() => {
        const record = findRecord(sources, machine);
        macs = record.macs;
        return machines.forget(sources, record);
      });
      for (const mac of macs) sightings.forget(mac);
    },

    claims: {
      list: () => claims.describeClaims(sources, records.claims.values()),
      get: getClaim,
      release: (name) => change(() => claims.release(records, name)),
      async create(written) {
        const claim = checked(newClaimSchema, written);
        await records.change(() => claims.create(sources, catalog, claim));
        return getClaim(claim.name);
      },
    },

    async close() {
      isClosed = true;
      clearTimeout(binding);
      await sightings.close();
      await records.close();
    },
  };
}
