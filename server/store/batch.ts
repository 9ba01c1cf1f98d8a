// How both back ends turn the commits that wait for their turn into what is written.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Commit, State, Write } from './state.js';
import { ABSENT, type Change, Conflict, type Store } from './store.js';

export interface Waiting {
  writes: (Write & Pick<Change, 'ifRevision'>)[];
  lazy: boolean;
  resolve(revision: number): void;
  reject(reason: unknown): void;
}

function writesOf(changes: readonly Change[]): Waiting['writes'] {
  if (new Set(changes.map(({ key }) => key)).size < changes.length) throw new TypeError('a commit names a key twice');
  return changes.map((change) => {
    const json = 'delete' in change ? undefined : JSON.stringify(change.value);
    if (!json && !('delete' in change)) throw new TypeError(`the value of ${change.key} is not JSON`);
    return { key: change.key, json, ifRevision: change.ifRevision };
  });
}

/**
 * A store's ways to write, and to close. All that is asked for while one batch is written makes up the next.
 * `writeBatch` answers each commit, or throws to refuse them all. `release` runs once, after the last batch.
 */
export function queueWrites(
  writeBatch: (batch: readonly Waiting[]) => Promise<void>,
  release: () => Promise<void>,
): Pick<Store, 'put' | 'delete' | 'commit' | 'close'> {
  let queue: Waiting[] = [];
  let writing: Promise<void> | undefined;
  let closing: Promise<void> | undefined;

  async function writeAll(): Promise<void> {
    await nextTurn();
    while (queue.length > 0) {
      const batch = queue;
      queue = [];
      await writeBatch(batch).catch((thrown) => {
        for (const { reject } of batch) reject(thrown);
      });
    }
    writing = undefined;
  }

  const commit: Store['commit'] = (changes, { lazy = false } = {}) =>
    new Promise((resolve, reject) => {
      if (closing) throw new Error('the store is closed');
      queue.push({ writes: writesOf(changes), lazy, resolve, reject });
      writing ??= writeAll();
    });

  return {
    commit,
    put: (key, value, options) => commit([{ key, value, ifRevision: options?.ifRevision }], options),
    delete: (key, options) => commit([{ key, delete: true, ifRevision: options?.ifRevision }], options),
    close: () => (closing ??= Promise.resolve(writing).then(release)),
  };
}

interface Verdict {
  /** Those that can follow the state and change something. */
  commits: Commit[];
  hasConflict: boolean;
  /** Answers every caller, once the commits are made. */
  answer(): void;
}

/** What becomes of each commit of a batch, given those before it. */
export function judge(batch: readonly Waiting[], state: State): Verdict {
  const written = new Map<string, number>();
  const revisionOf = (key: string) => written.get(key) ?? state.records.get(key)?.revision ?? ABSENT;
  const commits: Commit[] = [];
  let { revision } = state;
  let hasConflict = false;
  const answers = batch.map(({ writes, resolve, reject }) => {
    const stale = writes.find(({ key, ifRevision }) => ifRevision !== undefined && ifRevision !== revisionOf(key));
    hasConflict ||= stale !== undefined;
    if (stale) return () => reject(new Conflict(stale.key));
    const effective = writes.filter(({ key, json }) => json || revisionOf(key) !== ABSENT);
    if (effective.length > 0) commits.push({ revision: ++revision, writes: effective });
    for (const { key, json } of effective) written.set(key, json ? revision : ABSENT);
    return resolve.bind(undefined, revision);
  });
  return {
    commits,
    hasConflict,
    answer() {
      for (const each of answers) each();
    },
  };
}
