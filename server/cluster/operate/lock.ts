import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { tryLock } from '../folder-lock.js';
import { PRIVATE } from '../private-files.js';
import { NotYet, persist, type Run } from './waiting.js';

/** Two commands that each restart one controller at a time could together restart two. */
export async function exclusively<T>(run: Run, directory: string, work: () => Promise<T>): Promise<T> {
  const folder = join(directory, 'state');
  mkdirSync(folder, { recursive: true, mode: PRIVATE.folder });
  let waited = false;
  const release = await persist(run, 'lock', async () => {
    const unlock = await tryLock(folder);
    if (unlock) return unlock;
    waited = true;
    throw new NotYet('another bootstrap or renew is at work on this cluster');
  });
  if (waited) run.progress.done('lock', 'the other command has ended');
  try {
    return await work();
  } finally {
    await release();
  }
}
