// A table as a spreadsheet saves it: any usual delimiter, and titles or notes above the header.
import { CsvError, parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { fault, printable } from '../source/diagnostic.js';

export interface Row {
  /** As a spreadsheet numbers it. */
  number: number;
  cells: string[];
}

export interface SheetOptions {
  file: string;
  /** Whether a cell is the heading that every such table has. */
  isHeading(cell: string): boolean;
  /** Whether a cell shows that the titles are over. */
  isData(cell: string): boolean;
}

const DELIMITERS = [',', ';', '\t', '|'];
const MOST_TITLE_ROWS = 50;
/** What a spreadsheet reads as a formula, or a reader trims, after any apostrophes that keep them from doing so. */
const NEEDS_APOSTROPHE = /^'*[\s=+\-@＝＋－＠]/;
/** How `printable` writes a character, and how text that only looks so is told from that. */
const ESCAPE = /\\u([0-9a-f]{4})/g;
const NEEDS_ESCAPE = /\\(?=u[0-9a-f]{4})|[\u200b\ufeff\ufffd]|\s$/g;

function cellText(written: string): string {
  const text = written.replace(/[\u200b\ufeff]/g, '').trim();
  // Programs write ="0012" to make a spreadsheet keep the zeros.
  const plain =
    /^="([^"]*)"$/.exec(text)?.[1] ?? (text[0] === "'" && NEEDS_APOSTROPHE.test(text) ? text.slice(1) : text);
  return plain.replace(ESCAPE, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
}

function inertCell(text: string): string {
  const escaped = printable(
    text.replace(NEEDS_ESCAPE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );
  return NEEDS_APOSTROPHE.test(escaped) ? `'${escaped}` : escaped;
}

/** What is above the header may be anything, so a first look is lenient and stops at a flaw. */
function readRows(bytes: Buffer, delimiter: string, to?: number): string[][] {
  return parse(bytes, {
    bom: true,
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    trim: true,
    relax_column_count: true,
    relax_quotes: true,
    skip_records_with_error: to !== undefined,
    to: to ?? null,
  });
}

/** The last row before the data that has the heading, since a title may be "MAC addresses" too. */
function findHeader(bytes: Buffer, delimiter: string, { isHeading, isData }: SheetOptions) {
  const rows = readRows(bytes, delimiter, MOST_TITLE_ROWS).map((cells) => cells.map(cellText));
  const first = rows.findIndex((cells) => cells.some(isHeading));
  const data = rows.findIndex((cells, index) => index >= first && cells.some(isData));
  const index = rows.slice(0, data < 0 ? undefined : data).findLastIndex((cells) => cells.some(isHeading));
  return { delimiter, index, width: rows[index]?.length ?? 0 };
}

const isBlank = ([first = '', ...others]: string[]) => (first === '' || first.startsWith('#')) && !others.some(Boolean);

/** The header, and the rows under it that hold something. Undefined if there is no header. Throws a Fault. */
export function readSheet(bytes: Buffer, options: SheetOptions): { header: Row; rows: Row[] } | undefined {
  const at = { file: options.file };
  const [best] = DELIMITERS.map((delimiter) => findHeader(bytes, delimiter, options)).sort((a, b) => b.width - a.width);
  if (!best || best.index < 0) return undefined;
  let written: string[][];
  try {
    written = readRows(bytes, best.delimiter);
  } catch (thrown) {
    if (!(thrown instanceof CsvError)) throw thrown;
    throw fault(
      at,
      `row ${Number(thrown.records) + 1}: a quotation mark is not closed, or text follows it`,
      'Mend the quotes.',
    );
  }
  const garbled = written.findIndex(
    (cells, index) => index >= best.index && cells.some((cell) => cell.includes('\ufffd')),
  );
  if (garbled >= 0) throw fault(at, `row ${garbled + 1}: the text is not UTF-8`, 'Save the file as "CSV UTF-8".');
  const all = written.map((cells, index) => ({ number: index + 1, cells: cells.map(cellText) }));
  const [header, ...rows] = all.slice(best.index).filter(({ cells }) => !isBlank(cells));
  if (!header) return undefined;
  // Sorting a sheet can move its header into the middle.
  const above = all
    .slice(0, best.index)
    .find(({ cells }) =>
      cells.some((cell, index) => options.isHeading(header.cells[index] ?? '') && options.isData(cell)),
    );
  if (above) throw fault(at, `row ${above.number} is above the header, in row ${header.number}`, 'Move the header up.');
  const headings = header.cells.join();
  return { header, rows: rows.filter(({ cells }) => cells.join() !== headings) };
}

/** CSV in which no cell is a formula or steers a terminal. `readSheet` gives the same cells again. */
export function sheetText(rows: readonly (readonly string[])[]): string {
  // A spreadsheet that splits at semicolons would start a new cell at one that is not quoted.
  return stringify(
    rows.map((cells) => cells.map(inertCell)),
    { quoted_match: /[;|]/ },
  );
}
