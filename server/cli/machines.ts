import { type AdminClient, connectAdmin, type MachineFilter } from '../app/admin-client.js';
import type { MachineDetails, MachinePatch, NewMachine } from '../inventory/schemas.js';
import { printable } from '../source/diagnostic.js';
import type { CapacityFlags, ClientFlags } from './admin-flags.js';
import { ageOf, machineText, pairsOf, titleOf } from './machines-text.js';
import { printJson } from './output.js';
import { printTable } from './table.js';

type AddFlags = ClientFlags &
  CapacityFlags &
  Pick<NewMachine, 'name' | 'zone' | 'localBoot'> & {
    label?: Record<string, string>;
    enroll?: boolean;
    cpus?: number;
    memory?: number;
    diskSize?: number;
  };

const byName = new Intl.Collator('en', { numeric: true });

export async function listMachines(flags: ClientFlags & MachineFilter): Promise<void> {
  const { search, state, label } = flags;
  const { machines: client } = connectAdmin(flags);
  if (flags.json) return printJson((await client.list({ search, state, label })).machines);
  const { machines } = await client.listLight({ search, state, label });
  if (machines.length === 0)
    return console.error(search || state || label ? 'No machine matches.' : 'No machines yet.');
  machines.sort((a, b) => (a.name && b.name ? byName.compare(a.name, b.name) : Number(!a.name) - Number(!b.name)));
  printTable(machines, {
    NAME: ({ name }) => name,
    MAC: ({ id }) => id,
    STATE: ({ state }) => state,
    ZONE: ({ zone }) => zone,
    GROUP: ({ group }) => group,
    PROFILE: ({ profile }) => profile,
    ADDRESS: ({ address }) => address,
    SEEN: ({ lastSeen }) => ageOf(lastSeen),
  });
}

export async function showMachine(name: string, flags: ClientFlags): Promise<void> {
  const machine = await connectAdmin(flags).machines.get(name);
  if (flags.json) printJson(machine);
  else console.log(machineText(machine));
}

function report(machine: MachineDetails, { json }: ClientFlags, news: string): void {
  if (json) printJson(machine);
  else console.log(printable(`${titleOf(machine)} ${news}`));
}

export async function addMachine(macs: string[], flags: AddFlags): Promise<void> {
  const { name, zone, label: labels, localBoot, enroll: enrolled, arch: architecture, cpus } = flags;
  const virtual = flags.virtual ?? (flags.physical && false);
  const stated = { architecture, cpus, memoryBytes: flags.memory, diskBytes: flags.diskSize, virtual };
  const capacity = Object.values(stated).some((value) => value !== undefined) ? stated : undefined;
  const machine = await connectAdmin(flags).machines.add({ macs, name, zone, labels, localBoot, enrolled, capacity });
  report(machine, flags, `was added, and is ${machine.state}.`);
}

export async function labelMachine(
  target: string,
  { name, zone, ...labels }: Record<string, string | null>,
  flags: ClientFlags & Pick<MachinePatch, 'localBoot'>,
): Promise<void> {
  const machine = await connectAdmin(flags).machines.update(target, { name, zone, labels, localBoot: flags.localBoot });
  const pairs = pairsOf({ ...(machine.zone && { zone: machine.zone }), ...machine.labels });
  const method = flags.localBoot ? `, and the local boot method ${machine.localBoot}` : '';
  report(machine, flags, `has ${pairs.join(' ') || 'no labels'}${method}`);
}

/** All are looked up first, so that one misspelt name changes none of them. */
async function changeEach(
  names: string[],
  flags: ClientFlags,
  change: (client: AdminClient['machines'], machine: MachineDetails) => Promise<MachineDetails>,
  news: (machine: MachineDetails) => string,
): Promise<void> {
  const { machines: client } = connectAdmin(flags);
  const found = new Map<string, MachineDetails>();
  for (const name of names) await client.get(name).then((machine) => found.set(machine.id, machine));
  const changed: MachineDetails[] = [];
  try {
    for (const machine of found.values()) changed.push(await change(client, machine));
  } finally {
    if (flags.json) printJson(changed);
    else for (const machine of changed) report(machine, flags, news(machine));
  }
}

export function enrollMachines(names: string[], flags: ClientFlags & { undo?: boolean }): Promise<void> {
  return changeEach(
    names,
    flags,
    (client, { id }) => client.update(id, { enrolled: !flags.undo }),
    ({ enrolled, state }) => `is ${enrolled ? '' : 'not '}enrolled, and is ${state}.`,
  );
}

export function reinstallMachines(names: string[], flags: ClientFlags & { cancel?: boolean }): Promise<void> {
  return changeEach(
    names,
    flags,
    (client, { id }) => client.reinstall(id, { cancel: flags.cancel }),
    ({ armedAt }) =>
      armedAt ? 'is armed: its next install wipes its disk. To take that back, add --cancel.' : 'is not armed.',
  );
}

export function forgetMachines(names: string[], flags: ClientFlags): Promise<void> {
  return changeEach(
    names,
    flags,
    (client, machine) => client.forget(machine.id).then(() => machine),
    () => 'is forgotten.',
  );
}
