import { attempt, Fault, type Location } from '../../source/diagnostic.js';
import { MAX_CONFIG_BYTES, tooLarge } from '../limits.js';
import { type Key, locate } from '../origin.js';
import { Report } from '../report.js';
import { type Dialect, wordingOf } from './dialects.js';
import type { LocalFiles } from './local-files.js';

/** What the steps from one Butane document to its config share. */
export class Translation {
  readonly dialect: Dialect;
  readonly report: Report;
  readonly #files: LocalFiles | undefined;
  readonly #whole: Location;
  #size = 0;

  constructor(options: { dialect: Dialect; files: LocalFiles | undefined; file: string }) {
    this.dialect = options.dialect;
    this.report = new Report(options.dialect.spec, wordingOf(options.dialect));
    this.#files = options.files;
    this.#whole = { file: options.file };
  }

  /** Counts text that goes into the config: aliases and local files make it larger than its source. */
  count(text: string): void {
    this.#size += text.length;
    if (this.#size <= MAX_CONFIG_BYTES) return;
    throw tooLarge(this.#whole, 'with its aliases and local files, the config', MAX_CONFIG_BYTES);
  }

  /** Reads from the files folder for a member of the document, at which any failure is reported. */
  local<T>(owner: object, key: Key, read: (files: LocalFiles) => T): T | undefined {
    const files = this.#files;
    if (!files) {
      this.report.error(owner, key, 'there is no folder to read local files from', 'Name one with --files-dir.');
      return undefined;
    }
    const result = attempt(() => read(files));
    if (result instanceof Fault) {
      for (const diagnostic of result.diagnostics) this.report.add({ ...diagnostic, ...locate(owner, key) });
      return undefined;
    }
    if (typeof result === 'string') this.count(result);
    return result;
  }
}
