import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { error, errorCode, Fault } from '../source/diagnostic.js';
import { judge, type Waiting, writesOf } from './batch.js';
import { type Journal, openJournal, syncFolder } from './journal.js';
import { applyCommit, type Commit, readState, type State } from './state-files.js';
import { type Store, type Stored, StoreFailure, type Watcher } from './store.js';
import { lockFolder } from './writer-lock.js';

const FOLDER_MODE = 0o700;

interface Pending extends Waiting {
  lazy: boolean;
}

/** The system refused a write. */
export class Unwritable extends StoreFailure {}

function diskFault(folder: string, thrown: unknown): unknown {
  const code = errorCode(thrown);
  if (thrown instanceof Fault || !code) return thrown;
  const hint =
    code === 'ENOSPC' || code === 'EDQUOT'
      ? 'Make room on that disk.'
      : 'Give the folder and its files to this user (chown -R), or choose another on a local disk with --state-path.';
  return new Unwritable(
    error({ file: folder }, `the state folder cannot be written (${(thrown as Error).message})`, hint),
  );
}

const stored = (key: string, json: string | undefined, revision: number): Stored => ({
  key,
  value: json && JSON.parse(json),
  revision,
});

function createStore(folder: string, state: State, journal: Journal, unlock: () => Promise<void>): Store {
  const watchers = new Set<{ prefix: string; watcher: Watcher }>();
  let queue: Pending[] = [];
  let writing: Promise<void> | undefined;
  let closing: Promise<void> | undefined;

  function list(prefix: string): Stored[] {
    return Array.from(state.records)
      .filter(([key]) => key.startsWith(prefix))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([key, { json, revision }]) => stored(key, json, revision));
  }

  function publish(commit: Commit): void {
    applyCommit(state, commit);
    for (const { prefix, watcher } of Array.from(watchers)) {
      const writes = commit.writes.filter(({ key }) => key.startsWith(prefix));
      if (writes.length > 0) watcher(writes.map(({ key, json }) => stored(key, json, commit.revision)));
    }
  }

  /** All that was asked for during one sync goes to disk with the next. */
  async function writeBatch(batch: readonly Pending[]): Promise<void> {
    const { commits, answer } = judge(batch, state);
    try {
      await journal.append(commits, !batch.every(({ lazy }) => lazy));
    } catch (thrown) {
      for (const { reject } of batch) reject(diskFault(folder, thrown));
      return;
    }
    for (const commit of commits) publish(commit);
    answer();
  }

  async function writeAll(): Promise<void> {
    await nextTurn();
    while (queue.length > 0) {
      const batch = queue;
      queue = [];
      await writeBatch(batch);
    }
    writing = undefined;
  }

  const commit: Store['commit'] = (changes, { lazy = false } = {}) =>
    new Promise((resolve, reject) => {
      if (closing) throw new Error('the store is closed');
      queue.push({ writes: writesOf(changes), lazy, resolve, reject });
      writing ??= writeAll();
    });

  async function close(): Promise<void> {
    await writing;
    try {
      await journal.close();
    } catch (thrown) {
      throw diskFault(folder, thrown);
    } finally {
      await unlock();
    }
  }

  return {
    commit,
    put: (key, value, options) => commit([{ key, value, ifRevision: options?.ifRevision }], options),
    delete: (key, options) => commit([{ key, delete: true, ifRevision: options?.ifRevision }], options),
    list: async (prefix) => list(prefix),
    async get(key) {
      const record = state.records.get(key);
      return record && stored(key, record.json, record.revision);
    },
    async watch(prefix, watcher) {
      const entry = { prefix, watcher };
      watcher(list(prefix));
      watchers.add(entry);
      return () => void watchers.delete(entry);
    },
    close: () => (closing ??= close()),
  };
}

/** The store in a folder, which is made if need be, and which no other process may then open. Throws a Fault. */
export async function openFileStore(folder: string): Promise<Store> {
  let unlock: (() => Promise<void>) | undefined;
  try {
    if (await mkdir(folder, { recursive: true, mode: FOLDER_MODE })) await syncFolder(dirname(folder));
    unlock = await lockFolder(folder);
    const state = await readState(folder);
    return createStore(folder, state, await openJournal(folder, state), unlock);
  } catch (thrown) {
    await unlock?.();
    throw diskFault(folder, thrown);
  }
}
