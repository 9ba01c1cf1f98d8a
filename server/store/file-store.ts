import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { error, errorCode, Fault } from '../source/diagnostic.js';
import { judge, queueWrites, type Waiting } from './batch.js';
import { type Journal, openJournal, syncFolder } from './journal.js';
import { Records } from './records.js';
import { readState } from './state-files.js';
import { type Store, StoreFailure } from './store.js';
import { lockFolder } from './writer-lock.js';

const FOLDER_MODE = 0o700;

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

function createStore(folder: string, records: Records, journal: Journal, unlock: () => Promise<void>): Store {
  const explain = (thrown: unknown) => Promise.reject(diskFault(folder, thrown));

  async function writeBatch(batch: readonly Waiting[]): Promise<void> {
    const { commits, answer } = judge(batch, records.state);
    await journal.append(commits, !batch.every(({ lazy }) => lazy)).catch(explain);
    for (const commit of commits) records.apply(commit);
    answer();
  }

  return { ...records.reads, ...queueWrites(writeBatch, () => journal.close().catch(explain).finally(unlock)) };
}

/** The store in a folder, which is made if need be, and which no other process may then open. Throws a Fault. */
export async function openFileStore(folder: string): Promise<Store> {
  let unlock: (() => Promise<void>) | undefined;
  try {
    if (await mkdir(folder, { recursive: true, mode: FOLDER_MODE })) await syncFolder(dirname(folder));
    unlock = await lockFolder(folder);
    const state = await readState(folder);
    return createStore(folder, new Records(state), await openJournal(folder, state), unlock);
  } catch (thrown) {
    await unlock?.();
    throw diskFault(folder, thrown);
  }
}
