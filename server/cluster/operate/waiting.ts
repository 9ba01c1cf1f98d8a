import { setTimeout as sleep } from 'node:timers/promises';

/** What stands in the way may pass by itself. The message says what it is. */
export class NotYet extends Error {
  override name = 'NotYet';
}

/** Where a command says how far it is. A subject is a node's name, or a part of the cluster such as `apps`. */
export interface Progress {
  /** Something was changed. */
  did(subject: string, what: string): void;
  /** Replaces what was last said of the subject. */
  waits(subject: string, why: string): void;
  done(subject: string, what: string): void;
}

export interface Run {
  progress: Progress;
  /** Aborted when time is up. */
  signal: AbortSignal;
}

export const PAUSE_MS = 1000;

export const pause = (signal: AbortSignal, ms = PAUSE_MS) => sleep(ms, undefined, { signal });

/** The result of `work`, or the NotYet that it threw. */
export async function orNotYet<T>(work: Promise<T>): Promise<T | NotYet> {
  try {
    return await work;
  } catch (thrown) {
    if (thrown instanceof NotYet) return thrown;
    throw thrown;
  }
}

/** Tries `work` until it no longer throws NotYet, and reports each reason. */
export async function persist<T>({ progress, signal }: Run, subject: string, work: () => Promise<T>): Promise<T> {
  for (;;) {
    const result = await orNotYet(work());
    if (!(result instanceof NotYet)) return result;
    signal.throwIfAborted();
    progress.waits(subject, result.message);
    await pause(signal);
  }
}

/** Lets a thousand nodes share one call of `work`: its result for `lifeMs`, and its failure for a moment. */
export function shared<T>(lifeMs: number, work: () => Promise<T>): () => Promise<T> {
  let latest: Promise<T> | undefined;
  let expires = 0;
  return () => {
    if (latest && Date.now() < expires) return latest;
    expires = Infinity;
    latest = work();
    latest.then(
      () => (expires = Date.now() + lifeMs),
      () => (expires = Date.now() + PAUSE_MS),
    );
    return latest;
  };
}
