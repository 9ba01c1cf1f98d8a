import { randomBytes } from 'node:crypto';
import { existsSync, realpathSync, renameSync, statSync } from 'node:fs';
import { mkdir, open, rm } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { syncFolder } from '../store/journal.js';

const PERMISSION_BITS = 0o777;
const NEW_FILE_MODE = 0o644;

/** A name that no folder of the catalog accepts, which write-file-atomic's temporary file has not. */
export const temporaryBeside = (path: string): string => join(dirname(path), `.put-${randomBytes(8).toString('hex')}~`);

async function makeDirectory(path: string): Promise<void> {
  if (statSync(path, { throwIfNoEntry: false })) return;
  await makeDirectory(dirname(path));
  await mkdir(path, { recursive: true });
  await syncFolder(dirname(path));
}

/** Whether a link on the way from `root` to the file `name` leads out of `root`. */
export function leavesByLink(root: string, name: string): boolean {
  let folder = dirname(name);
  while (folder !== '.' && !existsSync(join(root, folder))) folder = dirname(folder);
  return folder !== '.' && !(realpathSync(join(root, folder)) + sep).startsWith(realpathSync(root) + sep);
}

/**
 * Replaces a file in one step, and durably. `guard`, which may throw to leave the file alone, and `onReplaced` run in
 * the same turn of the event loop as that step, and so before a watcher can hear of it.
 */
export async function replaceFile(
  path: string,
  content: Uint8Array,
  { guard, onReplaced }: { guard: (() => void) | undefined; onReplaced(): void },
): Promise<void> {
  const directory = dirname(path);
  await makeDirectory(directory);
  const old = statSync(path, { throwIfNoEntry: false });
  const mode = old ? old.mode & PERMISSION_BITS : NEW_FILE_MODE;
  const temporary = temporaryBeside(path);
  const file = await open(temporary, 'wx', mode);
  try {
    try {
      await file.writeFile(content);
      // Only root may give a file away, and some file systems have neither owners nor modes.
      if (old) await Promise.allSettled([file.chown(old.uid, old.gid), file.chmod(mode)]);
      await file.sync();
    } finally {
      await file.close();
    }
    guard?.();
    renameSync(temporary, path);
  } catch (thrown) {
    await rm(temporary, { force: true });
    throw thrown;
  }
  onReplaced();
  await syncFolder(directory);
}
