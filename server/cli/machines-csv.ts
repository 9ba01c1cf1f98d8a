import { checked } from '../inventory/errors.js';
import { type NewMachine, newMachineSchema } from '../inventory/schemas.js';
import { attempt, type Diagnostic, error, Fault, fault } from '../source/diagnostic.js';
import {
  architectureIn,
  type Column,
  columnsOf,
  countIn,
  type Field,
  holdsMac,
  isMacHeading,
  LABEL_PREFIX,
  macsIn,
  pairsIn,
  sizeIn,
  truthIn,
} from './machines-columns.js';
import { type Row, readSheet } from './machines-sheet.js';

export interface MachineTable {
  rows: { number: number; machine: NewMachine }[];
  columns: Column[];
}

/** A row so far. The inventory's schema judges it once it is whole. */
interface Entry {
  macs: Set<string>;
  labels: Map<string, string>;
  fields: Record<string, unknown>;
  capacity: Record<string, unknown>;
}

const MOST_ERRORS = 50;
const WORKBOOKS = ['504b0304', 'd0cf11e0'];

function setLabel({ labels }: Entry, key: string, value: string): void {
  if ((labels.get(key) ?? value) !== value) throw fault(undefined, `the label "${key}" has two values`, 'Keep one.');
  labels.set(key, value);
}

const READERS: Record<Field, (entry: Entry, cell: string, unit: string) => unknown> = {
  name: ({ fields }, name) => Object.assign(fields, { name }),
  zone: ({ fields }, zone) => Object.assign(fields, { zone }),
  enrolled: ({ fields }, cell) => Object.assign(fields, { enrolled: truthIn(cell) }),
  localBoot: ({ fields }, cell) => Object.assign(fields, { localBoot: cell.toLowerCase() }),
  architecture: ({ capacity }, cell) => Object.assign(capacity, { architecture: architectureIn(cell) }),
  cpus: ({ capacity }, cell) => Object.assign(capacity, { cpus: countIn(cell) }),
  memory: ({ capacity }, cell, unit) => Object.assign(capacity, { memoryBytes: sizeIn(cell, unit, 'memory') }),
  diskSize: ({ capacity }, cell, unit) => Object.assign(capacity, { diskBytes: sizeIn(cell, unit, 'disk') }),
  virtual: ({ capacity }, cell) => Object.assign(capacity, { virtual: truthIn(cell) }),
  labels: (entry, cell) => pairsIn(cell).map(([key, value]) => setLabel(entry, key, value)),
};

function readCell(entry: Entry, cell: string, column: Column | undefined): void {
  if (!column) throw fault(undefined, `"${cell}" is under no heading`, 'Put quotes around a cell that holds a comma.');
  if (column.kind === 'mac') for (const mac of macsIn(cell)) entry.macs.add(mac);
  // A spreadsheet breaks a long note into lines, and a label is one.
  if (column.kind === 'label') setLabel(entry, column.key, cell.replace(/\s*[\r\n\t]\s*/g, ' '));
  if (column.kind === 'field') READERS[column.field](entry, cell, column.unit);
}

/** Throws a Fault. */
function machineOf({ cells }: Row, columns: readonly Column[]): NewMachine {
  const entry: Entry = { macs: new Set(), labels: new Map(), fields: {}, capacity: {} };
  const flaws = cells.flatMap((cell, index) => {
    const column = columns[index];
    const read = cell === '' ? undefined : attempt(() => readCell(entry, cell, column));
    if (!(read instanceof Fault)) return [];
    return read.diagnostics.map((flaw) => (column ? { ...flaw, message: `${column.heading}: ${flaw.message}` } : flaw));
  });
  if (flaws.length > 0) throw new Fault(flaws);
  if (entry.macs.size === 0) throw fault(undefined, 'there is no MAC address', 'Fill it in, or remove the row.');
  return checked(newMachineSchema, {
    ...entry.fields,
    macs: [...entry.macs],
    ...(entry.labels.size > 0 && { labels: Object.fromEntries(entry.labels) }),
    ...(Object.keys(entry.capacity).length > 0 && { capacity: entry.capacity }),
  });
}

export function inRow(file: string, row: number | undefined, { message, hint }: Diagnostic): Diagnostic {
  return error({ file }, row === undefined ? message : `row ${row}: ${message}`, hint);
}

/** Says, last, that the file changed nothing. */
export function importFault(file: string, diagnostics: readonly Diagnostic[]): Fault {
  const more = diagnostics.length > MOST_ERRORS ? `there are more errors, and ` : '';
  return new Fault([...diagnostics.slice(0, MOST_ERRORS), error({ file }, `${more}nothing was imported`)]);
}

function headerFlaws(columns: readonly Column[]): Diagnostic[] {
  const seen = new Set<string>();
  return columns.flatMap((column) => {
    const meaning = column.kind === 'label' ? LABEL_PREFIX + column.key : column.kind === 'field' && column.field;
    if (!meaning) return [];
    if (seen.has(meaning)) return error(undefined, `"${column.heading}" is the heading of two columns`, 'Rename one.');
    seen.add(meaning);
    if (column.kind !== 'label' || newMachineSchema.shape.labels.safeParse({ [column.key]: 'x' }).success) return [];
    const hint = 'Rename the column, with ASCII letters, digits and _ . / -';
    return error(undefined, `the heading "${column.heading}" cannot name a label`, hint);
  });
}

/** The inventory would refuse these too, but only the file knows the other row's number. */
function repeats(file: string, rows: MachineTable['rows']): Diagnostic[] {
  const firstRows = new Map<string, number>();
  return rows.flatMap(({ number, machine: { macs, name } }) =>
    [...macs, ...(name ? [name] : [])].flatMap((word) => {
      const first = firstRows.get(word.toLowerCase());
      if (first) return inRow(file, number, error(undefined, `${word} is in row ${first} too`, 'Keep it in one row.'));
      firstRows.set(word.toLowerCase(), number);
      return [];
    }),
  );
}

/** The machines of a CSV file. Throws a Fault that has each row's errors. */
export function readMachineTable(bytes: Buffer, file: string): MachineTable {
  if (WORKBOOKS.includes(bytes.toString('hex', 0, 4)))
    throw fault({ file }, 'this is a workbook, and not CSV', 'Save it as "CSV UTF-8".');
  const sheet = readSheet(bytes, { file, isHeading: isMacHeading, isData: holdsMac });
  if (!sheet) throw fault({ file }, 'no row has a heading "mac"', 'Begin the file with a header, such as name,mac.');
  const columns = columnsOf(sheet.header.cells);
  const errors = headerFlaws(columns).map((flaw) => inRow(file, sheet.header.number, flaw));
  if (errors.length > 0) throw importFault(file, errors);
  const rows: MachineTable['rows'] = [];
  for (const row of sheet.rows) {
    const machine = attempt(() => machineOf(row, columns));
    if (machine instanceof Fault) errors.push(...machine.diagnostics.map((flaw) => inRow(file, row.number, flaw)));
    else rows.push({ number: row.number, machine });
    if (errors.length > MOST_ERRORS) break;
  }
  const all = [...errors, ...repeats(file, rows)];
  if (all.length > 0) throw importFault(file, all);
  const isUsed = (_: Column, index: number) => sheet.rows.some(({ cells }) => cells[index]);
  return { rows, columns: columns.filter(isUsed) };
}
