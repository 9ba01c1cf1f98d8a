const UNITS = 'BKMGTP';
const SIZE = /^(\d+(?:\.\d+|,\d{1,2})?)\s*(?:b|([kmgtp])(i?)b?)$/i;

/** Memory is sold in powers of 1024 whatever the spelling, and disks in powers of 1000 unless the unit has an i. */
export type Medium = 'memory' | 'disk';

/** `16GiB`, `16 GB` or `1.5T` in bytes. A bare number could be anything, so it is undefined. */
export function parseSize(text: string, medium: Medium): number | undefined {
  const [, number, unit = 'B', binary] = SIZE.exec(text.trim()) ?? [];
  const base = binary || medium === 'memory' ? 1024 : 1000;
  const bytes = Math.round(Number(number?.replace(',', '.')) * base ** UNITS.indexOf(unit.toUpperCase()));
  return Number.isSafeInteger(bytes) ? bytes : undefined;
}

function scaled(bytes: number, medium: Medium): { number: number; unit: string }[] {
  const [base, suffix] = medium === 'memory' ? [1024, 'iB'] : [1000, 'B'];
  return Array.from(UNITS, (unit, power) => ({ number: bytes / base ** power, unit: power ? unit + suffix : unit }));
}

/** For people. */
export function roundedSize(bytes: number, medium: Medium): string {
  const { number = 0, unit = 'B' } = scaled(bytes, medium).findLast(({ number }) => number >= 1) ?? {};
  return `${Number(number.toFixed(1))} ${unit}`;
}

/** What `parseSize` turns into the same number again. */
export function exactSize(bytes: number, medium: Medium): string {
  const whole = scaled(bytes, medium).findLast(({ number }) => number >= 1 && Number.isInteger(number));
  return `${whole?.number ?? 0}${whole?.unit ?? 'B'}`;
}
