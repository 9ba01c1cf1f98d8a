import { printable } from '../source/diagnostic.js';

const GAP = '  ';
const WIDEST_CELL = 80;
const ASCII = /^[ -~]*$/;
const ZERO_WIDTH = /[\p{Mark}\p{Cf}]/gu;
const DOUBLE_WIDTH = /[\p{Emoji_Presentation}\p{sc=Han}\p{sc=Hangul}\u3000-\u30ff\uff01-\uff60]/gu;

/** In a terminal's columns. */
function widthOf(text: string): number {
  return ASCII.test(text) ? text.length : [...text.replace(ZERO_WIDTH, '').replace(DOUBLE_WIDTH, '  ')].length;
}

/** Lines of aligned cells, in which nothing steers a terminal. One very long cell does not widen its column. */
export function alignedLines(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map((cell) => (ASCII.test(cell) ? cell : printable(cell))));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) {
      const width = widthOf(cell);
      if (width <= WIDEST_CELL) widths[column] = Math.max(widths[column] ?? 0, width);
    }
  }
  const padded = (cell: string, column: number) =>
    cell + ' '.repeat(Math.max(0, (widths[column] ?? 0) - widthOf(cell)));
  return cells.map((row) => row.map(padded).join(GAP).trimEnd());
}

/** An empty cell shows a dash, so that the columns can be told apart. */
export function printTable<T>(items: readonly T[], columns: Record<string, (item: T) => string | undefined>): void {
  const readers = Object.values(columns);
  const rows = items.map((item) => readers.map((read) => read(item) || '-'));
  console.log(alignedLines([Object.keys(columns), ...rows]).join('\n'));
}
