// Checks of single values, which the rules of all specs share.
import { posix } from 'node:path';
import { didYouMean } from '../../source/suggest.js';
import type { Key } from '../origin.js';
import { either, quote, type Report } from '../report.js';
import { isSpec2 } from '../versions.js';

/** Reports a field that is absent or empty, and tells whether it is there. */
export function required<T extends object>(owner: T, key: keyof T & string, example: string, report: Report): boolean {
  const value = owner[key];
  if (Array.isArray(value) ? value.length : value) return true;
  report.error(owner, key, `${report.name(key)} is missing or empty`, `Give ${example}.`);
  return false;
}

/** As Go's path.Clean, which leaves no slash at the end. */
export function cleanPath(path: string): string {
  return posix.normalize(path).replace(/(?<=.)\/$/s, '');
}

const NOT_CLEAN = /\/\/|\/\.\.?(?:\/|$)|.\/$/s;

export function checkPath(owner: object, key: Key, path: string | undefined, report: Report): void {
  if (!path) {
    const subject = typeof key === 'string' ? report.name(key) : 'this path';
    report.error(owner, key, `${subject} is missing or empty`, 'Give an absolute path.');
  } else if (!path.startsWith('/')) {
    report.error(owner, key, `the path ${quote(path)} is not absolute`, 'Begin it with "/".');
  } else if (NOT_CLEAN.test(path) && !isSpec2(report.spec)) {
    report.error(owner, key, `the path ${quote(path)} is not in its shortest form`, `Write ${quote(cleanPath(path))}.`);
  }
}

/** The words that a field may hold, each with the spec in which it arrived. */
export type Choices = ReadonlyMap<string, string>;

export function choices(always: readonly string[], later: Record<string, string> = {}): Choices {
  return new Map([...always.map((word): [string, string] => [word, '']), ...Object.entries(later)]);
}

/** Reports a word that is not among the choices of this spec, and tells whether it is. */
export function checkChoice(
  owner: object,
  key: Key,
  what: string,
  word: string,
  known: Choices,
  report: Report,
): boolean {
  const arrived = known.get(word);
  if (arrived !== undefined && arrived <= report.spec) return true;
  if (arrived) {
    report.error(owner, key, `the ${what} ${quote(word)} is too new for this version`, report.wording.upgrade(arrived));
  } else {
    const usable = [...known].filter(([, spec]) => spec <= report.spec).map(([choice]) => choice);
    const guess = didYouMean(
      word,
      usable.filter((choice) => /^\D/.test(choice)),
    );
    report.error(owner, key, `unknown ${what} ${quote(word)}`, `${guess ? `${guess} ` : ''}Use ${either(usable)}.`);
  }
  return false;
}

export function checkLabel(owner: { label?: string }, what: string, maxBytes: number, report: Report): void {
  if (Buffer.byteLength(owner.label ?? '') <= maxBytes) return;
  report.error(owner, 'label', `the label is too long for ${what}`, `Use at most ${maxBytes} bytes.`);
}

/** Reports each of the fields that is set although `reason` forbids it. */
export function forbid<T extends object>(
  owner: T,
  keys: readonly (keyof T & string)[],
  reason: string,
  report: Report,
) {
  for (const key of keys) {
    report.error(owner, key, `${report.name(key)} cannot be given ${reason}`, 'Remove one of the two.');
  }
}

/** Whether a value says anything: Ignition takes '', false and [] for absent in most rules. */
export function isSet(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : value !== undefined && value !== '' && value !== false;
}

export function isStrictJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
