import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { fault } from '../source/diagnostic.js';
import { RESTORE_HINT } from './directory.js';

export const PRIVATE = { file: 0o600, folder: 0o700 };

/** Throws a Fault. */
export function readPrivate(directory: string, name: string): string {
  const file = join(directory, name);
  if (!existsSync(file)) throw fault({ file }, 'the file is missing', `${RESTORE_HINT} Or render again.`);
  return readFileSync(file, 'utf8');
}

/** Whole or not at all, and not if it is already so. Says whether it wrote. */
export async function writePrivate(directory: string, name: string, text: string): Promise<boolean> {
  const file = join(directory, name);
  if (existsSync(file) && readFileSync(file, 'utf8') === text) return false;
  mkdirSync(dirname(file), { recursive: true, mode: PRIVATE.folder });
  await writeFileAtomic(file, text, { mode: PRIVATE.file });
  return true;
}

/** Texts by name, side by side, since each write waits for the disk. */
export async function writeAllPrivate(directory: string, files: Iterable<readonly [string, string]>): Promise<void> {
  await Promise.all(Array.from(files, ([name, text]) => writePrivate(directory, name, text)));
}
