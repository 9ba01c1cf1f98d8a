import { Fault } from '../source/diagnostic.js';

/** A record. Its value is what JSON can hold, and is the reader's own copy. */
export interface Stored {
  key: string;
  value: unknown;
  /** The commit that last wrote it. Commits count up from 1 across the whole store, as in etcd. */
  revision: number;
}

/** For `ifRevision`: the key must not exist. */
export const ABSENT = 0;

interface Condition {
  /** Refuses the whole commit with a `Conflict`, unless the record is at this revision. */
  ifRevision?: number | undefined;
}

export type Change = Condition & ({ key: string; value: unknown } | { key: string; delete: true });

export interface WriteOptions {
  /** Resolves without waiting for the disk, so a power cut may lose the write. The end of the process does not. */
  lazy?: boolean | undefined;
}

/** Gets the records that one commit wrote. A deleted one has the value `undefined`. It must not throw. */
export type Watcher = (records: Stored[]) => void;

/** The store is at fault, and not what was asked of it. */
export class StoreFailure extends Fault {}

export class Conflict extends Error {
  override name = 'Conflict';
  readonly key: string;

  constructor(key: string) {
    super(`${key} was changed by someone else`);
    this.key = key;
  }
}

/**
 * What the server learns. Writes take effect in the order of the calls, and resolve to their revision once they are on
 * disk; nobody reads them sooner.
 */
export interface Store {
  get(key: string): Promise<Stored | undefined>;
  /** In the order of the keys. */
  list(prefix: string): Promise<Stored[]>;
  put(key: string, value: unknown, options?: Condition & WriteOptions): Promise<number>;
  delete(key: string, options?: Condition & WriteOptions): Promise<number>;
  /** Makes all of the changes, or none. Each key may appear once. */
  commit(changes: readonly Change[], options?: WriteOptions): Promise<number>;
  /** Calls `watcher` with the records as they are, then after each commit, with no gap. Resolves to what stops it. */
  watch(prefix: string, watcher: Watcher): Promise<() => void>;
  /** Finishes the writes that are under way. */
  close(): Promise<void>;
}
