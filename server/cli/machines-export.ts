import { connectAdmin, type MachineFilter } from '../app/admin-client.js';
import type { MachineSummary } from '../inventory/schemas.js';
import type { ClientFlags } from './admin-flags.js';
import { LABEL_PREFIX, SEEN_PREFIX } from './machines-columns.js';
import { sheetText } from './machines-sheet.js';
import { exactSize, type Medium } from './machines-sizes.js';
import { printJson } from './output.js';

type Reader = (machine: MachineSummary) => string | undefined;

const truth = (value: boolean | undefined) => (value === undefined ? '' : value ? 'yes' : 'no');
const size = (bytes: number | undefined, medium: Medium) => (bytes === undefined ? '' : exactSize(bytes, medium));

const FIELDS: Record<string, Reader> = {
  name: ({ name }) => name,
  mac: ({ macs }) => macs.join(' '),
  zone: ({ zone }) => zone,
  enrolled: ({ enrolled }) => truth(enrolled),
  local_boot: ({ localBoot }) => localBoot,
  architecture: ({ capacity }) => capacity.architecture,
  cpus: ({ capacity }) => capacity.cpus?.toString(),
  memory: ({ capacity }) => size(capacity.memoryBytes, 'memory'),
  disk_size: ({ capacity }) => size(capacity.diskBytes, 'disk'),
  virtual: ({ capacity }) => truth(capacity.virtual),
};
const SEEN = [
  'state',
  'group',
  'profile',
  'claim',
  'address',
  'serial',
  'uuid',
  'vendor',
  'firmware',
  'lastSeen',
] as const;

export function machinesCsv(machines: readonly MachineSummary[]): string {
  const keys = [...new Set(machines.flatMap(({ labels }) => Object.keys(labels)))].sort();
  const readers = Object.values(FIELDS);
  return sheetText([
    [...Object.keys(FIELDS), ...keys.map((key) => LABEL_PREFIX + key), ...SEEN.map((field) => SEEN_PREFIX + field)],
    ...machines.map((machine) => [
      ...readers.map((read) => read(machine) ?? ''),
      ...keys.map((key) => (Object.hasOwn(machine.labels, key) && machine.labels[key]) || ''),
      ...SEEN.map((field) => machine[field] ?? ''),
    ]),
  ]);
}

export async function exportMachines(flags: ClientFlags & MachineFilter): Promise<void> {
  const { search, state, label } = flags;
  const { machines } = await connectAdmin(flags).machines.list({ search, state, label });
  if (flags.json) return printJson(machines);
  const csv = machinesCsv(machines);
  // Without the mark, Excel reads UTF-8 as the system's old code page.
  process.stdout.write(/\P{ASCII}/u.test(csv) ? `\ufeff${csv}` : csv);
}
