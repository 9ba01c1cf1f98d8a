import type { Rendering } from './rendering.js';
import { describe, entry, Int, isGoMap, isString, keysOf, Labels, type Term, textOf, wholeOf } from './terms.js';
import { decode } from './text.js';

const MAX_SLICE_BOUNDS = 3;
const ITEM_BYTES = 8;

function notCollection(term: Term, name: string, rendering: Rendering) {
  const hint = term === null ? 'Set it in the metadata, or test it first with "if".' : 'Give it a list or text.';
  return rendering.fault(`${name} cannot work on ${describe(term)}`, hint);
}

export function length(term: Term, rendering: Rendering): Int {
  if (Array.isArray(term)) return new Int(term.length);
  if (isGoMap(term)) return new Int(keysOf(term, rendering).length, term instanceof Labels ? 'client' : 'operator');
  if (!isString(term)) throw notCollection(term, 'len', rendering);
  const text = textOf(term, rendering);
  return new Int(text.length, text.origin());
}

function positionOf(term: Term, size: number, last: number, rendering: Rendering): number {
  const position = wholeOf(term)?.value;
  if (position === undefined) {
    throw rendering.fault(`a position cannot be ${describe(term)}`, 'Give a whole number; the first is 0.');
  }
  if (position < 0 || position > last) {
    const hint = 'Positions count from 0. Test the length first with len.';
    throw rendering.fault(`position ${position} is out of range: the length is ${size}`, hint);
  }
  return Number(position);
}

function itemAt(collection: Term, key: Term, rendering: Rendering): Term {
  if (Array.isArray(collection)) {
    return collection[positionOf(key, collection.length, collection.length - 1, rendering)] ?? null;
  }
  if (isString(collection)) {
    const text = textOf(collection, rendering);
    const position = positionOf(key, text.length, text.length - 1, rendering);
    const byte = text.slice(position, position + 1);
    return new Int(byte.bytes().charCodeAt(0), byte.origin(), 'uint8');
  }
  if (!isGoMap(collection)) throw notCollection(collection, 'index', rendering);
  if (!isString(key)) {
    throw rendering.fault(`a key cannot be ${describe(key)}`, 'Keys are text: use quotes, or (print …).');
  }
  const name = decode(textOf(key, rendering).bytes());
  const value = name === undefined ? undefined : entry(collection, name);
  return value ?? (collection instanceof Labels ? '' : null);
}

export function index([collection = null, ...keys]: readonly Term[], rendering: Rendering): Term {
  if (collection === null) throw notCollection(collection, 'index', rendering);
  return keys.reduce<Term>((parent, key) => itemAt(parent, key, rendering), collection);
}

export function slice([term = null, ...bounds]: readonly Term[], rendering: Rendering): Term {
  if (!Array.isArray(term) && !isString(term)) throw notCollection(term, 'slice', rendering);
  const whole = Array.isArray(term) ? term : textOf(term, rendering);
  if (bounds.length > (Array.isArray(whole) ? MAX_SLICE_BOUNDS : MAX_SLICE_BOUNDS - 1)) {
    throw rendering.fault('slice is given too many positions', 'Give the start and the end.');
  }
  const positions = bounds.map((bound) => positionOf(bound, whole.length, whole.length, rendering));
  const [start = 0, end = whole.length, capacity = end] = positions;
  if (start > end || end > capacity) {
    throw rendering.fault(`the positions ${positions.join(', ')} are not in order`, 'Give the start, then the end.');
  }
  if (Array.isArray(whole)) rendering.spend((end - start) * ITEM_BYTES);
  return whole.slice(start, end);
}
