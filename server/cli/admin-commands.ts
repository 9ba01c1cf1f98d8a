// The commands that talk to a server's admin API. Each is loaded when it is called.
import type { Command, Option } from 'commander';
import { LOCAL_BOOT_METHODS } from '../model/machine.js';
import { adminClientFlags, capacityFlags } from './admin-flags.js';
import { flag, invalid, macAddress, repeated, toggle, withOptions } from './flags.js';
import { type Medium, parseSize } from './machines-sizes.js';

const size = (medium: Medium) => (text: string) =>
  parseSize(text, medium) ?? invalid('a size with its unit, such as 64GB');
const number = (text: string) => (/^\d{1,9}$/.test(text) ? Number(text) : invalid('a whole number'));
const words = (text: string, previous: string[] = []) => [...previous, ...text.split(',')];

function label(text: string, previous: Record<string, string> = {}): Record<string, string> {
  const [, key, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  return key && value ? { ...previous, [key]: value } : invalid('key=value');
}

const labelFilter = (text: string, previous?: string[]) =>
  /^[^=]+=/.test(text) ? repeated(text, previous) : invalid('key=value');
const macs = (text: string, previous?: string[]) => repeated(macAddress(text), previous);

function labelChange(text: string, previous: Record<string, string | null> = {}): Record<string, string | null> {
  const [, removed] = /^([^=]+)[-=]$/.exec(text) ?? [];
  if (removed) return { ...previous, [removed]: null };
  return text.includes('=') ? { ...previous, ...label(text) } : invalid('key=value, or key- to remove it');
}

const filterFlags = () => [
  flag('--search <words>', 'only those with these words in a name, MAC, serial number, address or label'),
  flag('--state <state>', 'only those in this state; may be repeated', words),
  flag('--label <key=value>', 'only those with this label; may be repeated', labelFilter),
];
const localBoot = () =>
  flag('--local-boot <method>', 'how it is sent to its disk once installed').choices(LOCAL_BOOT_METHODS);

function command(parent: Command, usage: string, description: string, ...options: Option[]): Command {
  return withOptions(parent.command(usage), ...options, ...adminClientFlags()).description(description);
}

function addMachineCommands(machines: Command): void {
  const load = () => import('./machines.js');
  command(machines, 'list', 'list the machines', ...filterFlags()).action(async (flags) =>
    (await load()).listMachines(flags),
  );
  command(machines, 'show <machine>', 'show a machine and its last boots').action(async (name, flags) =>
    (await load()).showMachine(name, flags),
  );
  command(
    machines,
    'add',
    'describe one machine, which need not have been seen',
    flag('--name <name>', 'its name'),
    flag('--zone <zone>', 'its zone'),
    flag('--label <key=value>', 'one of its labels; may be repeated', label),
    toggle('--enroll', 'let claims take it'),
    localBoot(),
    ...capacityFlags(),
    flag('--cpus <count>', 'how many CPUs it has', number),
    flag('--memory <size>', 'its memory, such as 64GB', size('memory')),
    flag('--disk-size <size>', 'its largest disk, such as 960GB', size('disk')),
  )
    .argument('<macs...>', 'its MACs', macs)
    .action(async (macs, flags) => (await load()).addMachine(macs, flags));
  command(
    machines,
    'import <file>',
    'add and enroll the machines of a CSV file (- is standard input): all or none',
  ).action(async (file, flags) => (await import('./machines-import.js')).importMachines(file, flags));
  command(machines, 'export', 'print the machines as CSV', ...filterFlags()).action(async (flags) =>
    (await import('./machines-export.js')).exportMachines(flags),
  );
  command(
    machines,
    'enroll <machines...>',
    'let claims take these machines',
    toggle('--undo', 'no longer let them'),
  ).action(async (names, flags) => (await load()).enrollMachines(names, flags));
  command(machines, 'label <machine>', "change a machine's labels, name or zone", localBoot())
    .argument('[changes...]', 'key=value sets, and key- removes; name and zone are keys too', labelChange)
    .action(async (name, changes, flags) => (await load()).labelMachine(name, { ...changes }, flags));
  command(
    machines,
    'reinstall <machines...>',
    'let the next install of these machines, and no other, wipe their disks',
    toggle('--cancel', 'take that back'),
  ).action(async (names, flags) => (await load()).reinstallMachines(names, flags));
  command(machines, 'forget <machines...>', 'forget these machines').action(async (names, flags) =>
    (await load()).forgetMachines(names, flags),
  );
  command(machines, 'watch [machine]', 'follow boots and changes of state as they happen').action(async (name, flags) =>
    (await import('./machines-watch.js')).watchMachines(name, flags),
  );
}

function addClaimCommands(claims: Command): void {
  const load = () => import('./claims.js');
  command(
    claims,
    'create <name>',
    'bind the smallest available machine that fits, now or when one appears',
    flag('--profile <profile>', 'what the machine is to boot').makeOptionMandatory(),
    flag('--label <key=value>', 'a label, zone or name that it must have; may be repeated', label),
    ...capacityFlags(),
    flag('--min-cpus <count>', 'the fewest CPUs', number),
    flag('--min-memory <size>', 'the least memory, such as 16GB', size('memory')),
    flag('--min-disk <size>', 'the least size of one disk, such as 500GB', size('disk')),
  ).action(async (name, flags) => (await load()).createClaim(name, flags));
  command(claims, 'list', 'list the claims').action(async (flags) => (await load()).listClaims(flags));
  command(claims, 'release <name>', 'end a claim, and return its machine to the pool').action(async (name, flags) =>
    (await load()).releaseClaim(name, flags),
  );
}

export function addAdminCommands(program: Command): void {
  addMachineCommands(program.command('machines').description("see and change a server's machines, by name or MAC"));
  addClaimCommands(program.command('claims').description('ask a server for machines by what they must have'));
  command(program, 'ui', "print the dashboard's sign-in link").action(async (flags) =>
    (await import('./ui.js')).ui(flags),
  );
}
