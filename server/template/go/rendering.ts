import { type Fault, fault } from '../../source/diagnostic.js';
import type { SourceFile } from '../../source/source-file.js';
import { Output } from '../template.js';

/** In bytes read. A step can read megabytes, so counting steps alone would not bound the time. */
const MAX_EFFORT = 256 * 1024 * 1024;

/** What it costs to handle one item of a list or one piece of a string, in bytes read. */
export const ITEM_EFFORT = 64;

/** One run of a template: what it has written, where it is, and how much it may still do. */
export class Rendering {
  readonly output = new Output();
  readonly file: SourceFile;
  /** Where the operation that is under way is written. */
  offset = 0;
  #effort = 0;

  constructor(file: SourceFile) {
    this.file = file;
  }

  fault(message: string, hint: string, offset = this.offset): Fault {
    return fault(this.file.locate(offset), message, hint);
  }

  step(offset: number): void {
    this.offset = offset;
    this.output.step(this.file, offset);
  }

  spend(effort: number): void {
    this.#effort += effort;
    if (this.#effort > MAX_EFFORT) {
      throw this.fault('the template works through too much data', 'Look for long text or large objects inside loops.');
    }
  }
}
