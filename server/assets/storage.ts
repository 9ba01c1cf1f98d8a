import { mkdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode } from '../source/diagnostic.js';

/** A lock that its holder has not touched for this long belonged to a process that died. */
const LOCK_STALE_MS = 10_000;
const LOCK_POLL_MS = 100;

/** A private name next to a file, and so on its disk even where a link leads to another: a rename must not copy. */
export function beside(file: string, suffix: string): string {
  return join(dirname(file), `.${basename(file)}.${suffix}`);
}

export async function writeWhole(file: string, content: string | Buffer): Promise<void> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  await mkdir(dirname(file), { recursive: true });
  await writeFileAtomic(file, content);
}

export function writeJson(file: string, value: unknown): Promise<void> {
  return writeWhole(file, `${JSON.stringify(value, null, 2)}\n`);
}

/** Runs `work` while no other process works on that file. Its signal also aborts if the lock is lost. */
export async function withLock<T>(
  file: string,
  options: { signal: AbortSignal; onWait?: () => void },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const { default: lockfile } = await import('proper-lockfile');
  const lost = new AbortController();
  const signal = AbortSignal.any([options.signal, lost.signal]);
  await mkdir(dirname(file), { recursive: true });
  const tryLock = () =>
    lockfile
      .lock(file, {
        lockfilePath: beside(file, 'lock'),
        realpath: false,
        stale: LOCK_STALE_MS,
        onCompromised: (reason) => lost.abort(reason),
      })
      .catch((thrown: unknown) => {
        if (errorCode(thrown) !== 'ELOCKED') throw thrown;
        return undefined;
      });

  let release = await tryLock();
  if (!release) options.onWait?.();
  while (!release) {
    await sleep(LOCK_POLL_MS, undefined, { signal });
    release = await tryLock();
  }
  try {
    return await work(signal);
  } finally {
    if (!lost.signal.aborted) await release();
  }
}
