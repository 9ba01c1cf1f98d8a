import { inBatches } from '../inventory/batches.js';
import { MACHINE_STATES, type MachineState, type MachineSummary } from '../inventory/schemas.js';
import { allRecords, type Sources, summaryOf } from '../inventory/view.js';
import { parseMac } from '../model/mac.js';
import type { LightMachine, LightMachineList, MachineList, MachineQuery } from './machine-schemas.js';

const MAC_SEPARATORS = /[-:.]/g;
const PART_OF_MAC = /^[0-9a-f]{2,}(?:[-:.][0-9a-f]*)*$/;
const IPV4_LIKE = /^\d{1,3}(?:\.\d{0,3})+$/;

function searchText(machine: MachineSummary): string {
  const { name, zone, serial, uuid, vendor, address, group, profile, claim, state, macs, labels } = machine;
  let text = [name, zone, serial, uuid, vendor, address, group, profile, claim, state, ...macs].join('\n');
  for (const [key, value] of Object.entries(labels)) text += `\n${key}=${value}`;
  return text.toLowerCase();
}

/** A part of a MAC is found in any spelling. */
function searchFor(search: string): (machine: MachineSummary) => boolean {
  const words = (parseMac(search) ?? search).toLowerCase().match(/\S+/g) ?? [];
  const tests = words.map((word) => ({
    word,
    hex: PART_OF_MAC.test(word) && !IPV4_LIKE.test(word) && word.replace(MAC_SEPARATORS, ''),
  }));
  return (machine) => {
    const text = searchText(machine);
    return tests.every(
      ({ word, hex }) =>
        text.includes(word) || (hex && machine.macs.some((mac) => mac.replaceAll(':', '').includes(hex))),
    );
  };
}

function labelTest(pair: string): (machine: MachineSummary) => boolean {
  const key = pair.slice(0, pair.indexOf('='));
  const value = pair.slice(key.length + 1);
  if (key === 'zone' || key === 'name') return (machine) => (machine[key] ?? '') === value;
  return ({ labels }) => (Object.hasOwn(labels, key) ? labels[key] : '') === value;
}

function light({ id, state, name, zone, address, group, profile, lastSeen }: MachineSummary): LightMachine {
  return { id, state, name, zone, address, group, profile, lastSeen };
}

/** A machine that changes meanwhile may be listed as it was or as it is. */
export async function listMachines(inventory: Sources, query: MachineQuery): Promise<MachineList | LightMachineList> {
  const { search, state, label = [], view, offset = 0, limit = Infinity } = query;
  const tests = [...label.map(labelTest), ...(search ? [searchFor(search)] : [])];
  const counts = Object.fromEntries(MACHINE_STATES.map((state) => [state, 0])) as Record<MachineState, number>;
  const machines: LightMachine[] = [];
  let total = 0;
  for await (const records of inBatches(allRecords(inventory))) {
    for (const record of records) {
      const machine = summaryOf(inventory, record);
      if (!tests.every((test) => test(machine))) continue;
      counts[machine.state]++;
      if (state && !state.includes(machine.state)) continue;
      if (total++ >= offset && machines.length < limit) machines.push(view === 'light' ? light(machine) : machine);
    }
  }
  return { machines, total, counts };
}
