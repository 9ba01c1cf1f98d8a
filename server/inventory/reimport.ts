import { isDeepStrictEqual } from 'node:util';
import { inBatches } from './batches.js';
import { InventoryError } from './errors.js';
import { idOf } from './records.js';
import type { MachineSummary, NewMachine } from './schemas.js';
import type { InventoryService } from './service.js';
import { recordOf, type Sources, summaryOf } from './view.js';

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
export async function importMachines(
  inventory: Sources & Pick<InventoryService, 'import'>,
  machines: NewMachine[],
): Promise<{ added: number; updated: number; unchanged: number }> {
  const ownerOf = ({ macs }: NewMachine) => macs.map((mac) => recordOf(inventory, mac)).find(Boolean);
  const mentions = new Map<string, number>();
  for (const id of machines.flatMap((machine) => ownerOf(machine) ?? []).map(idOf))
    mentions.set(id, (mentions.get(id) ?? 0) + 1);
  function newsIn(machine: NewMachine): NewMachine | undefined {
    const owner = ownerOf(machine);
    // A machine that is listed twice is for the inventory to refuse.
    if (!owner || mentions.get(idOf(owner)) !== 1) return machine;
    const known = summaryOf(inventory, owner);
    if (changesNothing(machine, known)) return undefined;
    const { capacity = {}, ...rest } = machine;
    return agrees(capacity, known.capacity) ? rest : machine;
  }
  const each: (NewMachine | undefined)[] = [];
  for await (const batch of inBatches(machines)) each.push(...batch.map(newsIn));
  const news = each.flatMap((machine, index) => (machine ? { machine, index } : []));
  try {
    const counts = news.length > 0 ? await inventory.import(news.map(({ machine }) => machine)) : undefined;
    return { added: 0, updated: 0, ...counts, unchanged: machines.length - news.length };
  } catch (thrown) {
    if (!(thrown instanceof InventoryError)) throw thrown;
    const problems = thrown.problems.map((problem) => ({ ...problem, index: news[problem.index ?? -1]?.index }));
    throw new InventoryError(thrown.reason, problems);
  }
}
