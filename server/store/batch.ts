// How both back ends turn the commits that wait for their turn into what is written.
import type { Commit, State } from './state-files.js';
import { ABSENT, type Change, Conflict } from './store.js';

export interface Waiting {
  writes: (Commit['writes'][number] & Pick<Change, 'ifRevision'>)[];
  resolve(revision: number): void;
  reject(reason: unknown): void;
}

export function writesOf(changes: readonly Change[]): Waiting['writes'] {
  if (new Set(changes.map(({ key }) => key)).size < changes.length) throw new TypeError('a commit names a key twice');
  return changes.map((change) => {
    const json = 'delete' in change ? undefined : JSON.stringify(change.value);
    if (!json && !('delete' in change)) throw new TypeError(`the value of ${change.key} is not JSON`);
    return { key: change.key, json, ifRevision: change.ifRevision };
  });
}

export interface Verdict {
  /** Those that can follow the state and change something. */
  commits: Commit[];
  hasConflict: boolean;
  /** Answers every caller, once the commits are made. */
  answer(): void;
}

/** What becomes of each commit of a batch, given those before it. */
export function judge(batch: readonly Waiting[], state: State): Verdict {
  const written = new Map<string, number>();
  const revisionOf = (key: string) => written.get(key) ?? state.records.get(key)?.revision ?? ABSENT;
  const commits: Commit[] = [];
  let { revision } = state;
  let hasConflict = false;
  const answers = batch.map(({ writes, resolve, reject }) => {
    const stale = writes.find(({ key, ifRevision }) => ifRevision !== undefined && ifRevision !== revisionOf(key));
    hasConflict ||= stale !== undefined;
    if (stale) return () => reject(new Conflict(stale.key));
    const effective = writes.filter(({ key, json }) => json || revisionOf(key) !== ABSENT);
    if (effective.length > 0) commits.push({ revision: ++revision, writes: effective });
    for (const { key, json } of effective) written.set(key, json ? revision : ABSENT);
    return resolve.bind(undefined, revision);
  });
  return {
    commits,
    hasConflict,
    answer() {
      for (const each of answers) each();
    },
  };
}
