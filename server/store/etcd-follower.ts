import { setTimeout as sleep } from 'node:timers/promises';
import { type EtcdClient, EtcdFailure } from './etcd-client.js';
import type { Copy } from './etcd-copy.js';
import { HEAD } from './etcd-log.js';

const POLL_MS = 500;
/** Long enough for etcd to elect a leader. A copy that was not confirmed for this long is cut off. */
const PATIENCE_MS = 5000;
const RETRY_MS = 50;
/** A member that is silent uses up much of the patience, so this many are asked in any case. */
const LEAST_TRIES = 3;

async function persistently<T>(work: () => Promise<T>, isHopeless = () => false): Promise<T> {
  const deadline = performance.now() + PATIENCE_MS;
  for (let tries = 1; ; tries++) {
    try {
      return await work();
    } catch (thrown) {
      const isOver = isHopeless() || (tries >= LEAST_TRIES && performance.now() > deadline);
      if (!(thrown instanceof EtcdFailure) || thrown.isFinal || isOver) throw thrown;
      await sleep(RETRY_MS);
    }
  }
}

/** Told why the store is cut off, and `undefined` when it is back. */
export type ContactListener = (trouble: Error | undefined) => void;

/**
 * Keeps a copy up to date. The watch only says when to read the log, and a poll reads it anyway, so nothing depends
 * on etcd's history, which may be compacted, or on a watch that looks alive.
 */
export function follow(etcd: EtcdClient, copy: Copy, onContact: ContactListener | undefined) {
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<void> | undefined;
  let confirmedAt = performance.now();
  let trouble: Error | undefined;
  let isCutOff = false;
  let hasRung = false;
  let timer: NodeJS.Timeout | undefined;
  let isStopped = false;

  const isRecent = () => performance.now() - confirmedAt < PATIENCE_MS;

  async function read(): Promise<void> {
    next = undefined;
    const [startedAt, wasCutOff, wasInTrouble] = [performance.now(), isCutOff, trouble !== undefined];
    try {
      await copy.catchUp();
      [confirmedAt, trouble, isCutOff] = [startedAt, undefined, false];
    } catch (thrown) {
      // One failure after a pause of this process says nothing of the other members.
      [trouble, isCutOff] = [thrown as Error, wasInTrouble && !isRecent()];
      throw thrown;
    } finally {
      if (isCutOff !== wasCutOff && !isStopped) onContact?.(trouble);
    }
  }

  /** A read that is under way may have begun too early, so callers share the one after it. */
  function catchUp(): Promise<void> {
    if (next) return next;
    next = running.then(read);
    running = next.catch(() => {});
    return next;
  }

  function ring(): void {
    hasRung = true;
    catchUp().catch(() => {});
  }

  async function poll(): Promise<void> {
    const before = copy.position;
    hasRung = false;
    await catchUp().catch(() => {});
    if (isStopped) return;
    const hasMissed = copy.position !== before && !hasRung;
    if (!trouble && (hasMissed || !etcd.isWatching())) etcd.watch(HEAD, ring);
    timer = setTimeout(poll, trouble && !isCutOff ? RETRY_MS : POLL_MS);
  }

  return {
    async start(): Promise<void> {
      await persistently(catchUp);
      await poll();
    },
    sync: (): Promise<void> => (isCutOff ? Promise.reject(trouble) : persistently(catchUp, () => isCutOff)),
    /** Tries `work` again until it succeeds, etcd refuses it or contact is lost. */
    persist: <T>(work: () => Promise<T>): Promise<T> => persistently(work, () => isCutOff),
    isCurrent: () => !trouble && isRecent(),
    stop(): void {
      isStopped = true;
      clearTimeout(timer);
    },
  };
}

export type Follower = ReturnType<typeof follow>;
