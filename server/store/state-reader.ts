import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { fault } from '../source/diagnostic.js';
import { readState, SNAPSHOT_FILE, type State } from './state-files.js';
import type { Store, Stored } from './store.js';

const snapshotStamp = (folder: string) =>
  stat(join(folder, SNAPSHOT_FILE)).then(
    ({ ino, mtimeMs }) => `${ino} ${mtimeMs}`,
    () => undefined,
  );

/** The writer may replace the snapshot and empty the journal between the reading of one and of the other. */
async function readSteadily(folder: string): Promise<State> {
  for (;;) {
    const before = await snapshotStamp(folder);
    const reading = readState(folder);
    await reading.catch(() => {});
    if (before === (await snapshotStamp(folder))) return reading;
  }
}

/**
 * A folder's records as they are now, whoever is writing it; with no folder, no records. It takes no lock, changes
 * nothing, and refuses each write. Throws a Fault, or the system's error.
 */
export async function readOnlyStore(folder: string | undefined): Promise<Store> {
  const records: State['records'] = folder === undefined ? new Map() : (await readSteadily(folder)).records;
  const list = (prefix: string): Stored[] =>
    Array.from(records)
      .filter(([key]) => key.startsWith(prefix))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([key, { json, revision }]) => ({ key, value: JSON.parse(json), revision }));
  const refuse = () => Promise.reject(fault(undefined, 'the state folder cannot be written'));
  return {
    get: async (key) => list(key).find((record) => record.key === key),
    list: async (prefix) => list(prefix),
    async watch(prefix, watcher) {
      watcher(list(prefix));
      return () => {};
    },
    put: refuse,
    delete: refuse,
    commit: refuse,
    async close() {},
  };
}
