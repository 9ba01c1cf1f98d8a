// Every record and list of a config remembers where it was written, through translation and merging. An origin is a
// function, so that no line is counted until something is wrong.
import type { Location } from '../source/diagnostic.js';

/** A field of a record, or an index of a list. */
export type Key = string | number;

/** Where a member is, or without a key the whole. `line` counts from 1 within a member that is text. */
export type Origin = (key?: Key, line?: number) => Location | undefined;

const ORIGIN = Symbol('origin');

/** Gives a new record or list its origin, and freezes it, since merged configs share their parts. */
export function placed<T extends object>(value: T, origin: Origin): T {
  return Object.freeze(Object.defineProperty(value, ORIGIN, { value: origin }));
}

export function locate(owner: object, key?: Key, line?: number): Location | undefined {
  return (owner as { [ORIGIN]?: Origin })[ORIGIN]?.(key, line);
}

/** Places `value` where `original` is. `from` names the field of the original that gave each new one. */
export function derived<T extends object>(original: object, value: T, from: Record<Key, Key> = {}): T {
  return placed(value, (key, line) => locate(original, key === undefined ? key : (from[key] ?? key), line));
}

/** Places all of a value that nobody wrote at the member that asked for it. Parts that have a place keep it. */
export function generated<T extends object>(value: T, owner: object, key?: Key): T {
  if (ORIGIN in value) return value;
  for (const part of Object.values(value)) if (typeof part === 'object') generated(part, owner, key);
  return placed(value, () => locate(owner, key));
}

/** A copy of `original` with some fields changed. */
export function changed<T extends object>(original: T, changes: Partial<T>): T {
  return derived(original, { ...original, ...changes });
}

/** An item of a new list, with the list and the index that it came from. */
export type Picked<T> = readonly [item: T, list: object, index: Key];

export function picks<T>(list: readonly T[] = []): Picked<T>[] {
  return list.map((item, index) => [item, list, index]);
}

export function listOf<T>(picked: readonly Picked<T>[]): readonly T[] {
  const items = picked.map((pick) => pick[0]);
  return placed(items, (index) => {
    const pick = picked[Number(index ?? 0)];
    return pick && locate(pick[1], pick[2]);
  });
}
