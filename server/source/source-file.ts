import { readFileSync, statSync } from 'node:fs';
import { errorCode, Fault, fault, type Location } from './diagnostic.js';

/** Text whose offsets lead back to what a user wrote. */
export interface SourceText {
  readonly text: string;
  locate(offset: number): Location;
}

export const MAX_SOURCE_BYTES = 16 * 1024 * 1024;

export class SourceFile implements SourceText {
  readonly name: string;
  readonly text: string;
  #lineStarts: number[] | undefined;

  constructor(name: string, text: string) {
    this.name = name;
    this.text = text;
  }

  locate(offset: number): Location {
    this.#lineStarts ??= [0, ...Array.from(this.text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
    let [low, high] = [0, this.#lineStarts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((this.#lineStarts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return { file: this.name, line: low + 1, column: offset - (this.#lineStarts[low] ?? 0) + 1 };
  }
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

const READ_FAULTS: Record<string, [message: string, hint: string]> = {
  ENOENT: ['no such file', 'Check the name, and the target if it is a link.'],
  EACCES: ['permission denied', 'Let the user that runs firesteel read it.'],
  ERR_ENCODING_INVALID_ENCODED_DATA: ['the file is not UTF-8 text', 'Save it as UTF-8.'],
};

/** Reads UTF-8 text, less any byte order mark. `name` is what diagnostics call the file. Throws a Fault. */
export function readSourceFile(path: string, name = path): SourceFile {
  try {
    if (statSync(path).size > MAX_SOURCE_BYTES) {
      throw fault({ file: name }, 'the file is larger than 16 MiB', 'Serve large contents from assets/ by URL.');
    }
    return new SourceFile(name, utf8.decode(readFileSync(path)));
  } catch (thrown) {
    if (thrown instanceof Fault) throw thrown;
    const [message, hint] = READ_FAULTS[errorCode(thrown) ?? ''] ?? [(thrown as Error).message];
    throw fault({ file: name }, message, hint);
  }
}
