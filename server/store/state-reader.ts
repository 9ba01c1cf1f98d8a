import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { fault } from '../source/diagnostic.js';
import { Records } from './records.js';
import { emptyState, type State } from './state.js';
import { readState, SNAPSHOT_FILE } from './state-files.js';
import type { Store } from './store.js';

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
  const { reads } = new Records(folder === undefined ? emptyState() : await readSteadily(folder));
  const refuse = () => Promise.reject(fault(undefined, 'the state folder cannot be written'));
  return { ...reads, put: refuse, delete: refuse, commit: refuse, async close() {} };
}
