import type { Fault } from '../../source/diagnostic.js';
import type { Rendering } from './rendering.js';
import { describe, Float, isString, realOf, type Term, textOf } from './terms.js';

function incomparable(one: Term, other: Term, verb: string, rendering: Rendering): Fault {
  const isTextAndNumber = [one, other].some(isString) && [one, other].some((term) => realOf(term) !== undefined);
  const hint = isTextAndNumber
    ? 'Labels and selectors are text: put the number in quotes, or turn it into text with print.'
    : 'Compare text with text, and a number with a number.';
  return rendering.fault(`${describe(one)} cannot be ${verb} ${describe(other)}`, hint);
}

function sign<T>(one: T, other: T): number {
  return one < other ? -1 : Number(one > other);
}

/** Go keeps integers and floats apart; but every number in metadata is a float there, so here they mix. */
function orderOf(one: Term, other: Term, rendering: Rendering): number | undefined {
  if (isString(one) && isString(other)) return sign(textOf(one, rendering).bytes(), textOf(other, rendering).bytes());
  const [left, right] = [realOf(one), realOf(other)];
  return left === undefined || right === undefined ? undefined : sign(left, right);
}

/** Below, at or above zero. */
export function compare(one: Term, other: Term, rendering: Rendering): number {
  const order = orderOf(one, other, rendering);
  if (order === undefined) throw incomparable(one, other, 'put in order with', rendering);
  return order;
}

function isComplex(term: Term): term is Float {
  return term instanceof Float && term.imaginary !== undefined;
}

export function equal(one: Term, other: Term, rendering: Rendering): boolean {
  if (one === null || other === null || (typeof one === 'boolean' && typeof other === 'boolean')) return one === other;
  if (isComplex(one) && isComplex(other)) return one.value === other.value && one.imaginary === other.imaginary;
  const order = orderOf(one, other, rendering);
  if (order === undefined) throw incomparable(one, other, 'compared with', rendering);
  return order === 0;
}
