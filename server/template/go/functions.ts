import type { Fault } from '../../source/diagnostic.js';
import { index, length, slice } from './collections.js';
import { compare, equal } from './compare.js';
import { escapeHtml, escapeJs, escapeQuery } from './escapes.js';
import { print, println } from './formatter.js';
import { printf } from './printf.js';
import type { Rendering } from './rendering.js';
import { describe, isString, isTrue, type Term, textOf } from './terms.js';
import type { Text } from './text.js';

type Apply = (terms: readonly Term[], rendering: Rendering) => Term;

export interface Builtin {
  /** How many arguments it takes: exactly, or if `variadic` at least. */
  arity: number;
  variadic?: boolean;
  /** The truth of an argument after which no more are evaluated. */
  stopsAt?: boolean;
  apply: Apply;
}

/** Go would write `<no value>` into the config. */
export function nothingToPrint(rendering: Rendering): Fault {
  const hint = 'Set it in the metadata, or give a default: {{or (index . "name") "default"}}.';
  return rendering.fault('this value is null or not set, so it cannot be printed', hint);
}

function variadic(arity: number, apply: Apply): Builtin {
  return { arity, variadic: true, apply };
}

function logical(stopsAt: boolean): Builtin {
  return { ...variadic(1, (terms) => terms.at(-1) ?? null), stopsAt };
}

function escaper(escapeText: (text: Text, rendering: Rendering) => Text): Builtin {
  return variadic(0, (terms, rendering) => {
    if (terms.includes(null)) throw nothingToPrint(rendering);
    return escapeText(print(terms, rendering), rendering);
  });
}

function ordering(holds: (order: number) => boolean): Builtin {
  return { arity: 2, apply: ([one = null, other = null], rendering) => holds(compare(one, other, rendering)) };
}

const BY_NAME: Record<string, Builtin> = {
  and: logical(false),
  or: logical(true),
  not: { arity: 1, apply: ([term = null], rendering) => !isTrue(term, rendering) },
  len: { arity: 1, apply: ([term = null], rendering) => length(term, rendering) },
  index: variadic(1, index),
  slice: variadic(1, slice),
  printf: variadic(1, ([format = null, ...terms], rendering) => {
    if (isString(format)) return printf(textOf(format, rendering), terms, rendering);
    throw rendering.fault(`the format of printf cannot be ${describe(format)}`, 'Put it first: printf "%v" .name');
  }),
  print: variadic(0, print),
  println: variadic(0, println),
  html: escaper(escapeHtml),
  js: escaper(escapeJs),
  urlquery: escaper(escapeQuery),
  call: variadic(1, ([term = null], rendering) => {
    throw rendering.fault(`${describe(term)} cannot be called`, 'Metadata holds no functions: leave out "call".');
  }),
  eq: variadic(2, ([one = null, ...others], rendering) => others.some((other) => equal(one, other, rendering))),
  ne: { arity: 2, apply: ([one = null, other = null], rendering) => !equal(one, other, rendering) },
  lt: ordering((order) => order < 0),
  le: ordering((order) => order <= 0),
  gt: ordering((order) => order > 0),
  ge: ordering((order) => order >= 0),
};

export const BUILTINS: ReadonlyMap<string, Builtin> = new Map(Object.entries(BY_NAME));
