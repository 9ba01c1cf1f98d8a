import type { Builtin } from './functions.js';
import type { Term } from './terms.js';
import type { Bytes } from './text.js';

export interface Name {
  name: string;
  offset: number;
}

type Head =
  | { type: 'constant'; value: Term }
  /** A string literal that is not UTF-8. */
  | { type: 'bytes'; bytes: Bytes }
  | { type: 'dot' }
  | { type: 'variable'; name: string }
  | { type: 'function'; name: string; builtin: Builtin }
  | { type: 'group'; pipeline: Pipeline };

/** Something that gives a value, and the keys that are then read from it. */
export type Operand = Head & { offset: number; fields: Name[] };

export type Command = [head: Operand, ...operands: Operand[]];

export interface Pipeline {
  variables: Name[];
  /** `=`, where `:=` declares. */
  assigns: boolean;
  commands: Command[];
}

export interface Branch {
  pipeline: Pipeline;
  body: Node[];
}

export type Node = { offset: number } & (
  | { type: 'text'; text: string }
  | { type: 'action'; pipeline: Pipeline }
  | { type: 'if' | 'with' | 'range'; branches: [Branch, ...Branch[]]; otherwise: Node[] }
  | { type: 'template'; name: string; pipeline: Pipeline | undefined }
  | { type: 'break' | 'continue' }
);

/** The name of the template that the file itself is, as in matchbox. */
export const MAIN = '';
