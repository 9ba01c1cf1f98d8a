// What the headings and cells of a table of machines mean.
import { parseMac } from '../model/mac.js';
import { isOperatorsLabel } from '../model/machine.js';
import { fault } from '../source/diagnostic.js';
import { type Medium, parseSize } from './machines-sizes.js';

/** Each field's headings, without case, spaces or punctuation. Of two that a table has, the later is a label. */
const HEADINGS = {
  name: ['name', 'machinename', 'hostname', 'nodename', 'servername', 'host', 'node', 'machine', 'server'],
  zone: ['zone'],
  enrolled: ['enrolled', 'enroll'],
  localBoot: ['localboot'],
  architecture: ['architecture', 'arch'],
  cpus: ['cpus'],
  memory: ['memory', 'ram'],
  diskSize: ['disksize'],
  virtual: ['virtual'],
  labels: ['labels', 'label'],
};
export type Field = keyof typeof HEADINGS;

export type Column = { heading: string } & (
  | { kind: 'mac' | 'unnamed' | 'seen' | 'reserved' }
  | { kind: 'field'; field: Field; unit: string }
  | { kind: 'label'; key: string }
);

/** A management controller never boots from the network, so "BMC MAC" is a label. */
const MAC_HEADING =
  /^(?:boot|pxe|primary|secondary|lan|ethernet|(?:nic|eth|eno)\d*)?(?:macs?(?:add?r(?:ess)?e?s?)?|hwaddr(?:ess)?|(?:hardware|physical|ethernet)address)(?:(?:nic|eth|eno)?\d+)?$/;
const UNIT_IN_HEADING = /[\s_([]+([mgt]i?b)[)\]]?$/i;
export const LABEL_PREFIX = 'label:';
/** Marks what an export tells of a machine, and an import cannot set. */
export const SEEN_PREFIX = 'seen:';

const bare = (heading: string) => heading.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
const prefixed = (heading: string, prefix: string) => heading.toLowerCase().startsWith(prefix);

export const isMacHeading = (heading: string) => MAC_HEADING.test(bare(heading));

/** `Rack Unit (U)` as `rack_unit_u`. */
function labelKeyOf(heading: string): string {
  const plain = heading
    .normalize('NFKD')
    .replace(/\p{Mark}/gu, '')
    .toLowerCase();
  return plain.replace(/[^\p{L}\p{N}_./-]+/gu, '_').replace(/^[_./-]+|[_.]+$/g, '');
}

export function columnsOf(headings: readonly string[]): Column[] {
  const words = headings.map((heading) => bare(heading.replace(UNIT_IN_HEADING, '')));
  const fields = new Map(
    Object.entries(HEADINGS).map(([field, known]) => [
      known.find((word) => words.includes(word)) as string | undefined,
      field as Field,
    ]),
  );
  return headings.map((heading, index): Column => {
    if (heading === '') return { heading, kind: 'unnamed' };
    if (prefixed(heading, SEEN_PREFIX)) return { heading, kind: 'seen' };
    if (prefixed(heading, LABEL_PREFIX))
      return { heading, kind: 'label', key: heading.slice(LABEL_PREFIX.length).trim() };
    if (isMacHeading(heading)) return { heading, kind: 'mac' };
    const field = fields.get(words[index]);
    if (field) return { heading, kind: 'field', field, unit: UNIT_IN_HEADING.exec(heading)?.[1] ?? '' };
    const key = labelKeyOf(heading);
    return key && isOperatorsLabel(key) ? { heading, kind: 'label', key } : { heading, kind: 'reserved' };
  });
}

const NUMBER = /^\d[\d.,' \u00a0\u202f]*(?:e[+-]?\d+)?$/i;
/** Twelve digits are a MAC, unless they end as 5.25400E+11 does when it is written out again. */
const DIGITS_OF_MAC = /^\d{6}(?!0{6})\d{6}$/;

function macIn(text: string): string {
  const mac = parseMac(text);
  const isNumber = /^\d+$/.test(text) ? !DIGITS_OF_MAC.test(text) : !mac && NUMBER.test(text);
  if (mac && !isNumber) return mac;
  if (!isNumber) throw fault(undefined, `"${text}" is not a MAC address`, 'Write one like 52:54:00:a1:9c:ae.');
  throw fault(
    undefined,
    `"${text}" is a number: a spreadsheet turned the MAC address into one, and may have lost digits`,
    'Format the column as text and enter the MAC again, or write it with colons.',
  );
}

const BETWEEN_MACS = /[\s,;|/]+/;

export const holdsMac = (cell: string) => [cell, ...cell.split(BETWEEN_MACS)].some((part) => parseMac(part));

/** Throws a Fault. */
export function macsIn(cell: string): string[] {
  const text = cell.replace(/^'/, '').replace(/[\u2010-\u2015]/g, '-');
  const parts = text.split(BETWEEN_MACS).filter(Boolean);
  const isOne = !parts.some((part) => parseMac(part)) || parts.length === 1;
  return (isOne ? [text] : parts).map(macIn);
}

/** Throws a Fault. */
export function truthIn(cell: string): boolean {
  if (/^(?:y|yes|true|1|x|on)$/i.test(cell)) return true;
  if (/^(?:n|no|false|0|off)$/i.test(cell)) return false;
  throw fault(undefined, `"${cell}" is neither yes nor no`, 'Write yes or no.');
}

/** Throws a Fault. */
export function sizeIn(cell: string, unit: string, medium: Medium): number {
  const bytes = parseSize(cell, medium) ?? parseSize(cell + unit, medium);
  if (bytes !== undefined) return bytes;
  throw fault(undefined, `"${cell}" is not a size with a unit`, 'Write one like 64GB, or put (GB) in the heading.');
}

/** Throws a Fault. */
export function countIn(cell: string): number {
  // 1.000 could be one or a thousand.
  const count = /^\d+(?:[.,]0{1,2}|(?:[.,]\d+)?e\+?\d+)?$/i.test(cell) && Number(cell.replace(',', '.'));
  if (count !== false && Number.isSafeInteger(count)) return count;
  throw fault(undefined, `"${cell}" is not a whole number`, 'Write one like 16.');
}

const ARCHITECTURES: Record<string, string> = { amd64: 'x86_64', x64: 'x86_64', 'x86-64': 'x86_64', aarch64: 'arm64' };

export function architectureIn(cell: string): string {
  const word = cell.toLowerCase();
  return Object.hasOwn(ARCHITECTURES, word) ? (ARCHITECTURES[word] ?? word) : word;
}

/** `rack=7, role=worker`. Throws a Fault. */
export function pairsIn(cell: string): [string, string][] {
  return cell.split(/[\s,;]+(?=[\w./-]+ *=)/).map((pair) => {
    const [, key, value] = /^([^=]+?) *= *(.*?)[,;]?$/s.exec(pair) ?? [];
    if (key && value) return [key, value];
    throw fault(undefined, `"${pair}" is not a label`, 'Write key=value, or give the label a column of its own.');
  });
}
