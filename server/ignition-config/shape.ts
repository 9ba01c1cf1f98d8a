// The vocabulary of the schema tables. Reading, checking and merging all walk the same shapes.
import { nearest } from '../source/suggest.js';
import { either, quote, type Report } from './report.js';

/** A record of a config, for code that walks it by its shape. */
export type Fields = Readonly<Record<string, unknown>>;

interface Versioned {
  /** The spec in which the field arrived, if it was not there from the start. */
  since?: string;
}

export interface ScalarShape extends Versioned {
  /** Butane alone has `bytes`, which is text or !!binary, and `filename`, which names a local file. */
  kind: 'text' | 'integer' | 'boolean' | 'bytes' | 'filename';
}

export interface ListShape extends Versioned {
  kind: 'list';
  of: Shape;
  /** What makes two items the same one: a repeat is an error, and merging joins them. Else merging appends. */
  identify?: (item: unknown) => string;
  /** Lists of one record with the same pool share their identities: a path is a file, a directory or a link. */
  pool?: string;
}

export interface RecordShape extends Versioned {
  kind: 'record';
  fields: ReadonlyMap<string, Shape>;
  check?: (value: Fields, report: Report) => void;
}

export type Shape = ScalarShape | ListShape | RecordShape;

export const text: ScalarShape = { kind: 'text' };
export const integer: ScalarShape = { kind: 'integer' };
export const boolean: ScalarShape = { kind: 'boolean' };

/** The compiler holds the table to the type: each field of T is there, and no other. */
export function record<T>(fields: Record<keyof T, Shape>, check?: (value: T, report: Report) => void): RecordShape {
  return { kind: 'record', fields: new Map(Object.entries(fields)), check: check as RecordShape['check'] };
}

export function list(of: Shape): ListShape {
  return { kind: 'list', of };
}

/** A list of records, each known by one field. */
export function keyedBy(field: string, of: Shape, pool?: string): ListShape {
  return { kind: 'list', of, pool, identify: (item) => String((item as Fields)[field] ?? '') };
}

/** A list of different texts. */
export function textSet(pool?: string): ListShape {
  return { kind: 'list', of: text, pool, identify: String };
}

export function since<S extends Shape>(spec: string, shape: S): S {
  return { ...shape, since: spec };
}

export function existsIn(spec: string, shape: Shape): boolean {
  return shape.since === undefined || shape.since <= spec;
}

/** The remedy for a field that a record does not have. */
export function unknownFieldHint(name: string, known: readonly string[]): string {
  const meant = nearest(name, known);
  return meant ? `Did you mean ${quote(meant)}?` : `Remove it or move it. Here a field can be ${either(known)}.`;
}
