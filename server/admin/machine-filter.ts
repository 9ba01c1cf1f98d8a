import { MACHINE_STATES, type MachineState, type MachineSummary } from '../inventory/schemas.js';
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

export function countByState(machines: readonly MachineSummary[]): Record<MachineState, number> {
  const counts = Object.fromEntries(MACHINE_STATES.map((state) => [state, 0])) as Record<MachineState, number>;
  for (const { state } of machines) counts[state]++;
  return counts;
}

export function filterMachines(all: MachineSummary[], query: MachineQuery): MachineList | LightMachineList {
  const { search, state, label = [], view, offset = 0, limit = Infinity } = query;
  const tests = [...label.map(labelTest), ...(search ? [searchFor(search)] : [])];
  const found = all.filter((machine) => tests.every((test) => test(machine)));
  const inState = state ? found.filter((machine) => state.includes(machine.state)) : found;
  const page = inState.slice(offset, offset + limit);
  return { machines: view === 'light' ? page.map(light) : page, total: inState.length, counts: countByState(found) };
}
