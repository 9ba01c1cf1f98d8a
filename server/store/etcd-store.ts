import { setTimeout as sleep } from 'node:timers/promises';
import { error } from '../source/diagnostic.js';
import { judge, queueWrites, type Waiting } from './batch.js';
import { connectEtcd, EtcdFailure, type EtcdSettings } from './etcd-client.js';
import { bodyText, Copy } from './etcd-copy.js';
import { type ContactListener, type Follower, follow } from './etcd-follower.js';
import { type Body, createLog, type Entry, type Log } from './etcd-log.js';
import type { SharedStore } from './shared-store.js';
import type { Write } from './state.js';
import { StoreFailure } from './store.js';

const TURN = { leastLength: 128 * 1024, longestMs: 5000, lookEveryMs: 10 };

/** A write that may have been made, or may still be. */
class UnknownOutcome extends StoreFailure {
  constructor(cause: string) {
    const hint = 'When etcd is back, look whether the change is there before you make it again.';
    super(error(undefined, `it is not known whether the change was stored: ${cause}`, hint));
  }
}

/** True if the entry is in the log, and false if another has its place. Where the answer is lost, the log tells. */
async function settle(log: Log, follower: Follower, entry: Entry): Promise<boolean> {
  let isInDoubt = false;
  try {
    return await follower.persist(async () => {
      const outcome = await log.append(entry).catch((thrown: EtcdFailure) => thrown);
      if (outcome === true || (outcome === false && !isInDoubt)) return outcome;
      const wasInDoubt = isInDoubt;
      isInDoubt = true;
      // etcd may make a write and then report that it has no space left.
      const id = await log.idAt(entry.number);
      if (id) return id === entry.id;
      if (!outcome) throw new EtcdFailure('the log has moved on too far', '', true);
      isInDoubt = wasInDoubt || !outcome.isFinal;
      throw outcome;
    });
  } catch (thrown) {
    throw isInDoubt ? new UnknownOutcome((thrown as Error).message) : thrown;
  }
}

export interface EtcdStoreOptions extends EtcdSettings {
  onContact?: ContactListener | undefined;
  /** The same for every writer of a store. */
  keptEntries?: number;
}

/** The store under a prefix of etcd. Throws a Fault. */
export async function openEtcdStore({ onContact, keptEntries, ...settings }: EtcdStoreOptions): Promise<SharedStore> {
  const etcd = connectEtcd(settings);
  const log = createLog(etcd, keptEntries);
  const copy = new Copy(log);
  const follower = follow(etcd, copy, onContact);
  await follower.start().catch((thrown) => {
    etcd.close();
    throw thrown;
  });

  let ownTurn: string | undefined;
  let folding: Promise<void> | undefined;

  const hasTurn = () => ownTurn === copy.position.id;

  async function awaitTurn(): Promise<void> {
    await follower.sync();
    while (!hasTurn() && performance.now() < (copy.turnAskedAt ?? -Infinity) + TURN.longestMs) {
      await sleep(TURN.lookEveryMs);
    }
  }

  async function append(entry: Entry, commits: Write[][]): Promise<boolean> {
    const isMade = await settle(log, follower, entry);
    if (isMade) copy.take(entry, commits);
    return isMade;
  }

  /** A long commit would lose every race against a stream of short ones, so it asks their writers to wait. */
  async function askForTurn(): Promise<void> {
    const entry = await log.draft(copy.position, bodyText([]), undefined);
    ownTurn = entry.id;
    // If it was made all the same, the others wait a little. The commit itself has not been sent.
    await append(entry, []).catch((thrown) => (thrown instanceof UnknownOutcome ? undefined : Promise.reject(thrown)));
  }

  /** Conditions are tested in memory, which is sound because the entry is made only if the log has not moved since. */
  async function writeBatch(batch: readonly Waiting[]): Promise<void> {
    const length = batch
      .flatMap(({ writes }) => writes)
      .reduce((sum, { key, json = '' }) => sum + key.length + json.length, 0);
    const isLong = length > TURN.leastLength;
    let tried: { text: string; body: Body } | undefined;
    let hasLost = false;
    for (;;) {
      await awaitTurn();
      if (isLong && hasLost && !hasTurn()) {
        await askForTurn();
        continue;
      }
      const [last, { commits, answer, hasConflict }] = [copy.position, judge(batch, copy.records.state)];
      hasLost = true;
      // Its caller will plan it again, and needs the turn for that.
      if (isLong && hasConflict && !hasTurn()) continue;
      if (commits.length > 0) {
        const writes = commits.map((commit) => commit.writes);
        const text = bodyText(writes);
        const entry = await follower.persist(() =>
          log.draft(last, text, tried?.text === text ? tried.body : undefined),
        );
        tried = { text, body: entry.body };
        if (!(await append(entry, writes))) continue;
      }
      answer();
      folding ??= fold();
      return;
    }
  }

  async function fold(): Promise<void> {
    // The log is whole without a snapshot, and the next write tries again.
    await copy.fold().catch(() => {});
    folding = undefined;
  }

  async function release(): Promise<void> {
    await folding;
    follower.stop();
    etcd.close();
  }

  const { sync, isCurrent } = follower;
  return { ...copy.records.reads, ...queueWrites(writeBatch, release), sync, isCurrent };
}
