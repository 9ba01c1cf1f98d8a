import { open, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Commit, type State, snapshotPieces } from './state.js';
import { JOURNAL_FILE, journalLine, SNAPSHOT_FILE } from './state-files.js';

const FILE_MODE = 0o600;
/** The journal is folded into a new snapshot once it is longer than the last one, and than this. */
const LEAST_FOLD_LENGTH = 1024 * 1024;

/** One call at a time. */
export interface Journal {
  /** The caller applies the commits to the state before the next call. If this rejects, they were not made. */
  append(commits: readonly Commit[], sync: boolean): Promise<void>;
  close(): Promise<void>;
}

/** A new name in a folder is on disk only when the folder is. */
export async function syncFolder(folder: string): Promise<void> {
  const handle = await open(folder, 'r');
  await handle.sync().finally(() => handle.close());
}

/** Keeps a folder's files in step with `state`, which was read from them. */
export async function openJournal(folder: string, state: State): Promise<Journal> {
  const file = await open(join(folder, JOURNAL_FILE), 'a', FILE_MODE);
  let length = 0;
  let foldAt = 0;

  async function fold(): Promise<void> {
    const draft = join(folder, `.${SNAPSHOT_FILE}.new`);
    await writeFile(draft, snapshotPieces(state), { mode: FILE_MODE, flush: true }).catch(async (thrown) => {
      // On a full disk, it would hold the last of the room.
      await rm(draft, { force: true });
      throw thrown;
    });
    const { size } = await stat(draft);
    await rename(draft, join(folder, SNAPSHOT_FILE));
    await syncFolder(folder);
    await file.truncate();
    await file.datasync();
    [length, foldAt] = [0, Math.max(LEAST_FOLD_LENGTH, size)];
  }

  await fold().catch(async (thrown) => {
    await file.close();
    throw thrown;
  });

  return {
    async append(commits, sync) {
      if (length >= foldAt) await fold();
      const bytes = Buffer.from(commits.map(journalLine).join(''));
      try {
        await file.appendFile(bytes);
        if (sync) await file.datasync();
        length += bytes.length;
      } catch (thrown) {
        // After a failed sync the kernel may have dropped earlier pages too, so the next write starts from a snapshot.
        foldAt = 0;
        await file.truncate(length);
        throw thrown;
      }
    },
    async close() {
      try {
        if (length > 0) await fold();
      } finally {
        await file.close();
      }
    },
  };
}
