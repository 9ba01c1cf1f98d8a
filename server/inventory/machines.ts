// What operators do to machines. Each function reads the records and gives the changes, or throws an InventoryError.
import type { Change } from '../store/store.js';
import { checked, InventoryError, type Problem, refusal } from './errors.js';
import { deleteMachine, idOf, type MachineRecord, putClaim, putMachine, type Records } from './records.js';
import { MAX_LABELS, MAX_MACS, type MachinePatch, type NewMachine, newMachineSchema } from './schemas.js';
import type { Sources } from './view.js';

export const titleOf = (record: MachineRecord): string => record.name ?? idOf(record);

const kept = <T>(given: T | null | undefined, present: T | undefined) =>
  given === null ? undefined : (given ?? present);

function patched(record: MachineRecord, patch: MachinePatch): MachineRecord {
  const id = idOf(record);
  const wanted = new Set(patch.macs ?? record.macs);
  const labels = Object.entries({ ...record.labels, ...patch.labels }).filter(([, value]) => value !== null);
  const sum = {
    macs: wanted.has(id) ? [...new Set([id, ...wanted])] : [...wanted],
    labels: Object.fromEntries(labels) as Record<string, string>,
  };
  // The limits hold for the sum of all changes, and not only for each.
  if (wanted.size > MAX_MACS || labels.length > MAX_LABELS) checked(newMachineSchema, sum);
  return {
    ...record,
    ...sum,
    touched: true,
    name: kept(patch.name, record.name),
    zone: kept(patch.zone, record.zone),
    capacity: kept(patch.capacity, record.capacity),
    localBoot: patch.localBoot ?? record.localBoot,
    enrolled: patch.enrolled ?? record.enrolled,
  };
}

function macTaken(mac: string, owner: MachineRecord): Problem {
  const hint = 'Take it from that machine, or forget that machine, first.';
  return { message: `${mac} belongs to the machine ${titleOf(owner)}`, hint };
}

const nameTaken = (name: string, owner: MachineRecord): Problem => ({
  message: `the name ${name} belongs to the machine ${idOf(owner)}`,
});

export function update(
  { byMac, byName, claimByMachine }: Records,
  before: MachineRecord,
  patch: MachinePatch,
): Change[] {
  const [id, after] = [idOf(before), patched(before, patch)];
  for (const mac of after.macs) {
    const owner = byMac.get(mac);
    if (owner && owner.id !== id) throw new InventoryError('conflict', [macTaken(mac, owner.record)]);
  }
  const namesake = after.name && byName.get(after.name.toLowerCase());
  if (namesake && namesake.id !== id)
    throw new InventoryError('conflict', [nameTaken(titleOf(after), namesake.record)]);
  const claim = claimByMachine.get(id);
  if (claim && !after.enrolled) throw claimed(before, claim.name);
  if (idOf(after) === id) return [putMachine(after)];
  return [deleteMachine(id), putMachine(after), ...(claim ? [putClaim({ ...claim, machine: idOf(after) })] : [])];
}

const claimed = (record: MachineRecord, claim: string) =>
  refusal('conflict', `${titleOf(record)} is claimed by ${claim}`, `First run: firesteel claims release ${claim}`);

/** The entry laid over the record that one of its MACs has, which keeps its other MACs. */
function merged({ byMac }: Records, entry: NewMachine): { before: MachineRecord | undefined; after: MachineRecord } {
  const before = entry.macs.map((mac) => byMac.get(mac)).find(Boolean)?.record;
  const base = before ?? { macs: entry.macs, touched: true };
  return { before, after: patched(base, { ...entry, macs: [...base.macs, ...entry.macs] }) };
}

export function add(records: Records, entry: NewMachine): Change[] {
  const { before, after } = merged(records, entry);
  if (!before?.touched) return update(records, before ?? after, { ...entry, macs: after.macs });
  const hint = 'Change it with `firesteel machines label` or `enroll`.';
  throw refusal('conflict', `the machine ${titleOf(before)} is there already`, hint);
}

export function importAll(records: Records, entries: readonly NewMachine[]): { changes: Change[]; added: number } {
  const problems: Problem[] = [];
  const results = entries.flatMap((written, index) => {
    try {
      const entry = checked(newMachineSchema, written);
      return { index, ...merged(records, { ...entry, enrolled: entry.enrolled ?? true }) };
    } catch (thrown) {
      if (!(thrown instanceof InventoryError)) throw thrown;
      problems.push(...thrown.problems.map((problem) => ({ ...problem, index })));
      return [];
    }
  });
  if (problems.length > 0) throw new InventoryError('invalid', problems);

  const rewritten = new Set(results.map(({ after }) => idOf(after)));
  const [macs, names] = [new Set<string>(), new Set<string>()];
  for (const { index, after } of results) {
    const report = (problem: Problem) => problems.push({ ...problem, index });
    const [id, name] = [idOf(after), after.name?.toLowerCase()];
    const repeated = after.macs.find((mac) => macs.has(mac));
    if (repeated) report({ message: `the machine with ${repeated} is listed twice` });
    for (const mac of after.macs) {
      const owner = records.byMac.get(mac);
      if (owner && owner.id !== id) report(macTaken(mac, owner.record));
      macs.add(mac);
    }
    const claim = records.claimByMachine.get(id);
    if (claim && !after.enrolled) claimed(after, claim.name).problems.forEach(report);
    if (!name) continue;
    const namesake = records.byName.get(name);
    if (names.has(name)) report({ message: `the name ${after.name} is listed twice` });
    else if (namesake && !rewritten.has(namesake.id)) report(nameTaken(titleOf(after), namesake.record));
    names.add(name);
  }
  if (problems.length > 0) throw new InventoryError('conflict', problems);
  return {
    changes: results.map(({ after }) => putMachine(after)),
    added: results.filter(({ before }) => !before).length,
  };
}

/** An installer that is under way loses its token, so that its report cannot pass for that of the install to come. */
export function arm(record: MachineRecord, cancel: boolean): Change[] {
  if (cancel) return record.armedAt ? [putMachine({ ...record, armedAt: undefined })] : [];
  const armedAt = new Date().toISOString();
  const reason = 'a reinstall was ordered before it had finished';
  const install = record.install?.run
    ? { ...record.install, state: 'failed' as const, at: armedAt, reason, run: undefined }
    : record.install;
  return [putMachine({ ...record, touched: true, armedAt, install })];
}

export function forget({ records, sightings }: Sources, record: MachineRecord): Change[] {
  const claim = records.claimByMachine.get(idOf(record));
  if (claim) throw claimed(record, claim.name);
  return [deleteMachine(idOf(record)), ...record.macs.map((mac) => sightings.deletion(mac))];
}
