// What it takes to make one copy of a fleet the same as another.
import { isDeepStrictEqual } from 'node:util';
import { CATALOG_PREFIX } from '../catalog/stored-files.js';
import { checkFormat, HEAD, MACHINES, type MachineRecord, PREFIX, putHead } from '../inventory/records.js';
import { PREFIX as SIGHTINGS } from '../inventory/sightings.js';
import { LEASE_PREFIX } from '../netboot/lease-store.js';
import { ABSENT, type Change, type Store, type Stored } from '../store/store.js';

export type Part = 'catalog' | 'state';
export type Values = ReadonlyMap<string, unknown>;

export interface Difference {
  part: Part;
  action: 'add' | 'change' | 'remove';
  name: string;
}

export interface Plan {
  part: Part;
  differences: Difference[];
  /** The new values. Undefined removes a key. */
  values: Values;
  /** Something that is there would be lost. */
  overwrites: boolean;
}

const isSighting = (key: string) => key.startsWith(SIGHTINGS);
export const valuesOf = (records: readonly Stored[]): Values => new Map(records.map(({ key, value }) => [key, value]));

/** Throws a Fault. */
export async function stateOf(store: Store): Promise<Stored[]> {
  const records = (await Promise.all([PREFIX, SIGHTINGS, LEASE_PREFIX].map((prefix) => store.list(prefix)))).flat();
  checkFormat(records.filter(({ key }) => key.startsWith(PREFIX)));
  return records;
}

function planOf(part: Part, source: Values, target: Values): Omit<Plan, 'overwrites'> {
  const keys = [...new Set([...source.keys(), ...target.keys()])]
    .filter((key) => key !== HEAD && !isDeepStrictEqual(source.get(key), target.get(key)))
    .sort();
  return {
    part,
    values: new Map(keys.map((key) => [key, source.get(key)])),
    differences: keys.map((key) => ({
      part,
      action: !target.has(key) ? 'add' : source.has(key) ? 'change' : 'remove',
      name: key.slice(part === 'catalog' ? CATALOG_PREFIX.length : 0),
    })),
  };
}

export function planCatalog(source: Values, target: Values): Plan {
  const plan = planOf('catalog', source, target);
  return { ...plan, overwrites: plan.differences.some(({ action }) => action !== 'add') };
}

/** Even a record that is only added may be out of date, as is a claim that was released. */
export function planState(source: Values, target: Values): Plan {
  const decides = (key: string) => key !== HEAD && !isSighting(key);
  const isInUse = Array.from(target.keys()).some(decides);
  const plan = planOf('state', source, target);
  const overwrites = isInUse && plan.differences.some(({ name }) => decides(name));
  if (overwrites) return { ...plan, overwrites };
  // Sightings change by themselves, and are not worth a refusal. Without one, the newer of two is kept.
  const seenAt = (values: Values, key: string) => (values.get(key) as { lastSeen?: number } | undefined)?.lastSeen ?? 0;
  const newer = Array.from(target).filter(([key]) => isSighting(key) && seenAt(target, key) > seenAt(source, key));
  return { ...planOf('state', new Map([...source, ...newer]), target), overwrites };
}

/** Leave to wipe a disk may have been used since a backup was made, so it is kept only where the target has it too. */
export function disarmed(source: Values, target: Values): { values: Values; ids: string[] } {
  const armedAt = (values: Values, key: string) => (values.get(key) as MachineRecord | undefined)?.armedAt;
  const keys = Array.from(source.keys()).filter(
    (key) => key.startsWith(MACHINES) && armedAt(source, key) && armedAt(source, key) !== armedAt(target, key),
  );
  const values = new Map(source);
  for (const key of keys) {
    const { armedAt: _, ...rest } = source.get(key) as MachineRecord;
    values.set(key, rest);
  }
  return { values, ids: keys.map((key) => key.slice(MACHINES.length)) };
}

/** The changes of a plan, on condition that what decides boots is still as in `basis`. */
export function changesOf({ part, values }: Plan, basis: readonly Stored[]): Change[] {
  const revisions = new Map(basis.map(({ key, revision }) => [key, revision]));
  const changes = Array.from(values, ([key, value]): Change => {
    const ifRevision = isSighting(key) ? undefined : (revisions.get(key) ?? ABSENT);
    return value === undefined ? { key, delete: true, ifRevision } : { key, value, ifRevision };
  });
  return part === 'state' && changes.length > 0 ? [...changes, putHead(revisions.get(HEAD) ?? ABSENT)] : changes;
}
