import { RequestText, type Value, type Variables } from '../template.js';
import { ITEM_EFFORT, type Rendering } from './rendering.js';
import { encode, type Origin, Text } from './text.js';

/** A Go integer. One that was taken from a client's text stays the client's, since `%c` makes text of it again. */
export class Int {
  readonly value: bigint;
  readonly origin: Origin;
  readonly type: 'int' | 'uint8';

  constructor(value: bigint | number, origin: Origin = 'operator', type: Int['type'] = 'int') {
    this.value = BigInt(value);
    this.origin = origin;
    this.type = type;
  }
}

/** A constant such as `2.0`, which unlike a number in metadata never counts as whole; or one such as `1+2i`. */
export class Float {
  readonly value: number;
  readonly imaginary: number | undefined;

  constructor(value: number, imaginary?: number) {
    this.value = value;
    this.imaginary = imaginary;
  }
}

/** `.request.query`. It is a map of strings in matchbox, so `index` gives "" and not nil for a label that is absent. */
export class Labels {
  readonly values: Variables;

  constructor(values: Variables) {
    this.values = values;
  }
}

/** Whatever a pipeline can give. Go's nil and its "no value" are both null. */
export type Term = Value | Text | Int | Float | Labels;
export type GoString = string | RequestText | Text;
export type GoMap = Variables | Labels;

export function isString(term: Term): term is GoString {
  return typeof term === 'string' || term instanceof RequestText || term instanceof Text;
}

export function isGoMap(term: Term): term is GoMap {
  if (typeof term !== 'object' || term === null) return false;
  return !(Array.isArray(term) || isString(term) || term instanceof Int || term instanceof Float);
}

export function textOf(term: GoString, rendering: Rendering): Text {
  if (term instanceof Text) return term;
  const text = typeof term === 'string' ? term : term.text;
  rendering.spend(text.length);
  return new Text(rendering).add(encode(text), typeof term === 'string' ? 'operator' : 'client');
}

/** An integer, or a whole number from metadata, which matchbox has as a float64 that cannot count or index. */
export function wholeOf(term: Term): Int | undefined {
  if (term instanceof Int) return term;
  const isWhole = typeof term === 'bigint' || (typeof term === 'number' && Number.isSafeInteger(term));
  return isWhole ? new Int(term) : undefined;
}

/** The value of any number but a complex one. */
export function realOf(term: Term): number | bigint | undefined {
  if (typeof term === 'number' || typeof term === 'bigint') return term;
  return term instanceof Int || (term instanceof Float && term.imaginary === undefined) ? term.value : undefined;
}

/** Reads this one key and no other, since reads are recorded. */
export function entry(map: GoMap, key: string): Term | undefined {
  const values = map instanceof Labels ? map.values : map;
  if (!Object.hasOwn(values, key)) return undefined;
  const value = values[key];
  const isQuery = key === 'query' && Object.hasOwn(values, 'raw_query') && values.raw_query instanceof RequestText;
  return isQuery ? new Labels(value as Variables) : value;
}

export function keysOf(map: GoMap, rendering: Rendering): string[] {
  const keys = Object.keys(map instanceof Labels ? map.values : map);
  rendering.spend(keys.length * ITEM_EFFORT);
  return keys;
}

/** In the order of the keys' bytes, each value read only when its turn comes. A client names its own labels. */
export function* sortedEntries(map: GoMap, rendering: Rendering): Generator<[key: GoString, value: Term]> {
  const keys = keysOf(map, rendering).map((key) => ({ key, bytes: encode(key) }));
  rendering.spend(keys.reduce((sum, { bytes }) => sum + bytes.length + ITEM_EFFORT, 0));
  for (const { key } of keys.sort((one, other) => (one.bytes < other.bytes ? -1 : 1))) {
    const value = entry(map, key) ?? null;
    yield [value instanceof RequestText ? new RequestText(key) : key, value];
  }
}

export function isTrue(term: Term, rendering: Rendering): boolean {
  if (typeof term !== 'object' || term === null) return Boolean(term);
  if (Array.isArray(term) || term instanceof Text) return term.length > 0;
  if (term instanceof RequestText) return term.text !== '';
  if (term instanceof Int) return term.value !== 0n;
  if (term instanceof Float) return Boolean(term.value || term.imaginary);
  return keysOf(term, rendering).length > 0;
}

/** What `%T` prints. */
export function goType(term: Term): string {
  if (term === null) return '<nil>';
  if (typeof term === 'boolean') return 'bool';
  if (isString(term)) return 'string';
  if (term instanceof Int) return term.type;
  if (Array.isArray(term)) return '[]interface {}';
  if (isGoMap(term)) return term instanceof Labels ? 'map[string]string' : 'map[string]interface {}';
  return realOf(term) === undefined ? 'complex128' : 'float64';
}

/** What a message calls it. */
export function describe(term: Term): string {
  if (term === null) return 'a value that is null or not set';
  if (typeof term === 'boolean') return 'a boolean';
  if (isString(term)) return 'text';
  if (Array.isArray(term)) return 'a list';
  if (isGoMap(term)) return 'an object';
  if (term instanceof Float) return term.imaginary === undefined ? 'a floating-point number' : 'a complex number';
  return wholeOf(term) ? 'a number' : 'a floating-point number';
}
