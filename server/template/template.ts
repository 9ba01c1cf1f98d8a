import { fault } from '../source/diagnostic.js';
import { MAX_SOURCE_BYTES, type SourceFile } from '../source/source-file.js';
import type { Span } from '../source/spans.js';

/** Text that a client sent. Whatever is made from it is written as a `request` span. */
export class RequestText {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type Value = string | number | bigint | boolean | null | RequestText | Value[] | Variables;
export type Variables = { [name: string]: Value };

export function isMap(value: Value | undefined): value is Variables {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof RequestText);
}

export const MAX_DEPTH = 100;
const MAX_STEPS = 2_000_000;

/** Collects a rendering, and ends one that grows or runs without bound. */
export class Output {
  readonly spans: Span[] = [];
  #length = 0;
  #steps = 0;

  write(text: string, kind: Span['kind'], file: SourceFile, offset: number): void {
    this.#length += text.length;
    if (this.#length > MAX_SOURCE_BYTES) {
      throw fault(
        file.locate(offset),
        'the template gives more than 16 MiB',
        'Serve large contents from assets/ by URL.',
      );
    }
    this.spans.push({ text, kind, file, offset });
  }

  step(file: SourceFile, offset: number): void {
    if (++this.#steps > MAX_STEPS) {
      throw fault(
        file.locate(offset),
        `the template takes more than ${MAX_STEPS} steps`,
        'Look for loops inside loops.',
      );
    }
  }
}
