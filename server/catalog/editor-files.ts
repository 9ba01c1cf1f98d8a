import { readFileSync, statSync, unlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Diagnostic, error, errorCode, Fault } from '../source/diagnostic.js';
import { MAX_SOURCE_BYTES } from '../source/source-file.js';
import { syncFolder } from '../store/journal.js';
import { leavesByLink, replaceFile } from './editor-disk.js';
import { type Folder, isAbsent, MAX_FOLDER_DEPTH } from './folder.js';

/**
 * - `invalid`: the request is at fault.
 * - `absent`: there is no such file.
 * - `blocked`: the data directory must be mended first.
 * - `full`: the file or the disk has reached a limit.
 */
export type RefusalReason = 'invalid' | 'absent' | 'blocked' | 'full';

/** Why the data directory was not read or changed. */
export class Refusal extends Fault {
  readonly reason: RefusalReason;

  constructor(reason: RefusalReason, diagnostics: Diagnostic | readonly Diagnostic[]) {
    super(diagnostics);
    this.reason = reason;
  }
}

const MAX_NAME_BYTES = 255;
const QUOTED_CHARACTERS = 100;

type Cause = [reason: RefusalReason, message: string, hint: string];
const DENIED: Cause = [
  'blocked',
  'permission denied, or the data directory is read-only',
  'Let the user that runs firesteel read and write it.',
];
const DISK_FULL: Cause = ['full', 'the disk is full', 'Make room on it.'];
const CAUSES: Record<string, Cause> = {
  EROFS: ['blocked', 'the data directory is read-only', 'Mount it for writing, or change the files at their source.'],
  EACCES: DENIED,
  EPERM: DENIED,
  ENOSPC: DISK_FULL,
  EDQUOT: DISK_FULL,
  EISDIR: ['blocked', 'a folder has this name', 'Choose another name.'],
  ENOTDIR: ['blocked', 'a file stands where this name needs a folder', 'Choose another name.'],
  ENAMETOOLONG: ['invalid', 'the name is too long', 'Choose a shorter one.'],
};

function flawOf(folder: Folder<unknown>, name: string): string | undefined {
  const parts = name.split('/');
  if (name === '') return 'it is empty';
  if (parts.includes('..') || name.startsWith('/')) return 'it would leave the folder';
  if (/[\p{Cc}\\]/u.test(name)) return 'it holds a backslash or a control character';
  if (parts.some((part) => part === '' || part.startsWith('.'))) return 'a part of it is empty or starts with a dot';
  if (parts.length > MAX_FOLDER_DEPTH) return `it is more than ${MAX_FOLDER_DEPTH} folders deep`;
  if (parts.some((part) => Buffer.byteLength(part) > MAX_NAME_BYTES)) return `it is over ${MAX_NAME_BYTES} bytes long`;
  return folder.accepts(name) ? undefined : "it would be ignored as an editor's temporary file";
}

export function badName(folder: Folder<unknown>, name: string, flaw: string): Refusal {
  const message = `"${name.slice(0, QUOTED_CHARACTERS)}" cannot name a file in ${folder.name}/: ${flaw}`;
  return new Refusal('invalid', error(undefined, message, 'Choose another name.'));
}

/** Where a catalog's files are kept, if its folders are only a copy. */
export interface Origin {
  /** Stores what `plan` makes of the files as they stand, or deletes the file, and resolves once that is served. */
  change(file: string, plan: () => Uint8Array | undefined): Promise<void>;
}

/** The files of one folder, as bytes. Each method throws a Refusal. */
export class FileEditor {
  readonly #folder: Folder<unknown>;
  readonly #origin: Origin | undefined;
  /** The last change in line for each file. */
  readonly #queues = new Map<string, Promise<unknown>>();

  constructor(folder: Folder<unknown>, origin?: Origin) {
    this.#folder = folder;
    this.#origin = origin;
  }

  get(name: string): Buffer {
    const content = this.find(name);
    if (!content) throw this.#absent(name);
    return content;
  }

  /** Undefined if there is no such file. */
  find(name: string): Buffer | undefined {
    const path = this.#pathOf(name);
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile()) return undefined;
      this.#checkSize(name, stats.size);
      return readFileSync(path);
    } catch (thrown) {
      if (isAbsent(thrown)) return undefined;
      throw this.#explained(name, thrown);
    }
  }

  /**
   * Resolves once the file is on disk and being served. `content` is called when this put has its turn, so what it
   * reads of the file is what will be replaced, and it may throw to leave the file alone. So may `guard`, which is
   * called at the last moment, since another program may save the file while the new one is on its way to the disk.
   */
  put(name: string, content: () => Uint8Array, guard?: () => void): Promise<void> {
    const checked = () => {
      const bytes = content();
      this.#checkSize(name, bytes.length);
      return bytes;
    };
    return this.#inTurn(name, (path) => {
      if (this.#origin) return this.#origin.change(`${this.#folder.name}/${name}`, checked);
      return replaceFile(path, checked(), { guard, onReplaced: () => this.#folder.adopt(name) });
    });
  }

  delete(name: string, guard?: () => void): Promise<void> {
    const nothing = () => {
      guard?.();
      if (!this.find(name)) throw this.#absent(name);
      return undefined;
    };
    return this.#inTurn(name, (path) => {
      if (this.#origin) return this.#origin.change(`${this.#folder.name}/${name}`, nothing);
      guard?.();
      try {
        unlinkSync(path);
      } catch (thrown) {
        throw isAbsent(thrown) ? this.#absent(name) : thrown;
      }
      this.#folder.forget(name);
      return syncFolder(dirname(path));
    });
  }

  async #inTurn(name: string, change: (path: string) => Promise<void>): Promise<void> {
    const path = this.#pathOf(name);
    const start = () => {
      if (leavesByLink(this.#folder.path, name)) throw badName(this.#folder, name, 'a link leads out of the folder');
      return change(path);
    };
    const turn = (this.#queues.get(name) ?? Promise.resolve()).then(start, start);
    this.#queues.set(name, turn);
    try {
      await turn;
    } catch (thrown) {
      throw this.#explained(name, thrown);
    } finally {
      if (this.#queues.get(name) === turn) this.#queues.delete(name);
    }
  }

  #pathOf(name: string): string {
    const flaw = flawOf(this.#folder, name);
    if (flaw) throw badName(this.#folder, name, flaw);
    return join(this.#folder.path, name);
  }

  #checkSize(name: string, bytes: number): void {
    if (bytes <= MAX_SOURCE_BYTES) return;
    throw this.#refusal(name, 'full', 'the file is larger than 16 MiB', 'Serve large contents from assets/ by URL.');
  }

  #absent(name: string): Refusal {
    return this.#refusal(name, 'absent', 'no such file');
  }

  #explained(name: string, thrown: unknown): unknown {
    const cause = CAUSES[errorCode(thrown) ?? ''];
    return cause ? this.#refusal(name, ...cause) : thrown;
  }

  #refusal(name: string, reason: RefusalReason, message: string, hint?: string): Refusal {
    return new Refusal(reason, error({ file: `${this.#folder.name}/${name}` }, message, hint));
  }
}
