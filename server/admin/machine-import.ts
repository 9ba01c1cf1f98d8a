import { isDeepStrictEqual } from 'node:util';
import { InventoryError } from '../inventory/errors.js';
import type { MachineSummary, NewMachine } from '../inventory/schemas.js';
import type { InventoryService } from '../inventory/service.js';
import type { ImportResult } from './machine-schemas.js';

/** Whether each field that is given has that value already. */
const agrees = (given: object, known: object) =>
  Object.entries(given).every(
    ([key, value]) => value === undefined || isDeepStrictEqual(value, Reflect.get(known, key)),
  );

function changesNothing({ macs, labels = {}, enrolled = true, capacity, ...rest }: NewMachine, known: MachineSummary) {
  return (
    macs.every((mac) => known.macs.includes(mac)) &&
    agrees(labels, known.labels) &&
    agrees(capacity ?? {}, known.capacity) &&
    agrees({ ...rest, enrolled }, known)
  );
}

/**
 * An export lists what machines reported beside what operators said. Taking that back must neither turn a machine that
 * was only seen into one that is kept for good, nor fix its capacity at what it last reported. Throws a Fault.
 */
export async function importMachines(inventory: InventoryService, machines: NewMachine[]): Promise<ImportResult> {
  const byMac = new Map(inventory.list().flatMap((machine) => machine.macs.map((mac) => [mac, machine] as const)));
  const ownerOf = ({ macs }: NewMachine) => macs.map((mac) => byMac.get(mac)).find(Boolean);
  const mentions = new Map<MachineSummary | undefined, number>();
  for (const owner of machines.map(ownerOf)) mentions.set(owner, (mentions.get(owner) ?? 0) + 1);
  const news = machines.flatMap((machine, index) => {
    const known = ownerOf(machine);
    // A machine that is listed twice is for the inventory to refuse.
    if (!known || mentions.get(known) !== 1) return { machine, index };
    if (changesNothing(machine, known)) return [];
    const { capacity = {}, ...rest } = machine;
    return { machine: agrees(capacity, known.capacity) ? rest : machine, index };
  });
  try {
    const counts = news.length > 0 ? await inventory.import(news.map(({ machine }) => machine)) : undefined;
    return { added: 0, updated: 0, ...counts, unchanged: machines.length - news.length };
  } catch (thrown) {
    if (!(thrown instanceof InventoryError)) throw thrown;
    const problems = thrown.problems.map((problem) => ({ ...problem, index: news[problem.index ?? -1]?.index }));
    throw new InventoryError(thrown.reason, problems);
  }
}
