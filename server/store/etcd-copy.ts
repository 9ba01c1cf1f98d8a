import { fault } from '../source/diagnostic.js';
import { damaged, type Entry, type Log, type Position, parseStored, START } from './etcd-log.js';
import { applyCommit, type Commit, type State, snapshotText } from './state-files.js';
import type { Stored, Watcher } from './store.js';

/** A new snapshot is made once the entries since the last one are longer than it, and than this. */
const LEAST_FOLD_LENGTH = 1024 * 1024;

export type Writes = Commit['writes'];

/** The body of an entry: the commits that were asked for together, each of which takes the next revision. */
export function bodyText(commits: readonly Writes[]): string {
  const item = ({ key, json }: Writes[number]) => `{"key":${JSON.stringify(key)}${json ? `,"value":${json}` : ''}}`;
  return `[${commits.map((writes) => `[${writes.map(item).join(',')}]`).join(',')}]`;
}

const commitsIn = (text: string): Writes[] =>
  parseStored<Omit<Stored, 'revision'>[][]>(text, 'an entry').map((changes) =>
    changes.map(({ key, value }) => ({ key, json: JSON.stringify(value) })),
  );

function stateIn(text: string): State {
  const { revision, records } = parseStored<{ revision: number; records: Stored[] }>(text, 'the snapshot');
  return {
    revision,
    records: new Map(records.map(({ key, value, revision }) => [key, { json: JSON.stringify(value), revision }])),
  };
}

const positionOf = ({ number, id, length }: Position): Position => ({ number, id, length });

/** All records of a log, in memory. It only ever moves from one whole commit to another. */
export class Copy {
  state: State = { revision: 0, records: new Map() };
  position = START;
  /** When the last entry was taken in, if it is an empty one, by which a writer asks for the next. */
  turnAskedAt: number | undefined;
  readonly #log: Log;
  readonly #watchers = new Set<{ prefix: string; watcher: Watcher }>();
  #foldAt = LEAST_FOLD_LENGTH;

  constructor(log: Log) {
    this.#log = log;
  }

  get(key: string): Stored | undefined {
    const record = this.state.records.get(key);
    return record && { key, value: JSON.parse(record.json), revision: record.revision };
  }

  list(prefix: string): Stored[] {
    const keys = Array.from(this.state.records.keys()).filter((key) => key.startsWith(prefix));
    return keys.sort().flatMap((key) => this.get(key) ?? []);
  }

  watch(prefix: string, watcher: Watcher): () => void {
    const entry = { prefix, watcher };
    watcher(this.list(prefix));
    this.#watchers.add(entry);
    return () => void this.#watchers.delete(entry);
  }

  /** Does nothing unless the entry is the next. */
  take(entry: Entry, commits: readonly Writes[]): void {
    if (entry.after !== this.position.id) return;
    this.position = positionOf(entry);
    this.turnAskedAt = commits.length === 0 ? performance.now() : undefined;
    for (const writes of commits) {
      applyCommit(this.state, { revision: this.state.revision + 1, writes });
      if (this.#watchers.size > 0) this.#tell(writes.map(({ key }) => key));
    }
  }

  /** Takes in all that was committed before the call. One call at a time. Throws a Fault. */
  async catchUp(): Promise<void> {
    const [before, head] = [this.position.id, await this.#log.head()];
    if (head === before || head === this.position.id) return;
    if (head === START.id) {
      // To follow would be to forget which machines are installed.
      const hint = 'Restore etcd, or push a backup with `firesteel store push`.';
      throw fault(undefined, 'the store is gone from etcd', hint);
    }
    if (this.position === START || !(await this.#follow(head))) await this.#reload();
  }

  /** Makes a snapshot if one is due. Throws a Fault. */
  async fold(): Promise<void> {
    if (this.position.length < this.#foldAt) return;
    const { length = 0, size = 0 } = (await this.#log.snapshot()) ?? {};
    this.#foldAt = length + Math.max(LEAST_FOLD_LENGTH, size);
    if (this.position.length >= this.#foldAt) await this.#log.fold(this.position, snapshotText(this.state));
  }

  /** False if the log does not lead from here to `head`. */
  async #follow(head: string): Promise<boolean> {
    for (let isThere = this.position.id === head; !isThere; ) {
      let last = this.position;
      const entries = await this.#log.entriesAfter(last);
      if (entries.length === 0) return false;
      for (const entry of entries) {
        if (entry.after !== last.id) return false;
        last = entry;
        // This process may have written it, and taken it meanwhile.
        if (entry.after === this.position.id) this.take(entry, commitsIn(await this.#log.textOf(entry.body)));
        isThere ||= entry.id === head;
      }
    }
    return true;
  }

  /** Reads everything anew, and tells watchers of the difference as of one commit. */
  async #reload(): Promise<void> {
    const [fresh, from] = [new Copy(this.#log), this.position];
    const snapshot = await this.#log.snapshot();
    if (snapshot) {
      fresh.state = stateIn(await this.#log.textOf(snapshot.body));
      fresh.position = positionOf(snapshot);
    }
    if (!(await fresh.#follow(await this.#log.head()))) {
      if ((await this.#log.snapshot())?.id !== snapshot?.id) return this.#reload();
      throw damaged(`entry ${fresh.position.number + 1} of its log is missing`);
    }
    // A write of this process has come between, which `fresh` may not hold.
    if (this.position !== from) return this.catchUp();
    const [old, now] = [this.state.records, fresh.state.records];
    [this.state, this.position, this.#foldAt] = [fresh.state, fresh.position, LEAST_FOLD_LENGTH];
    const differs = (key: string) =>
      old.get(key)?.revision !== now.get(key)?.revision || old.get(key)?.json !== now.get(key)?.json;
    this.#tell([...new Set([...old.keys(), ...now.keys()])].filter(differs));
  }

  #tell(keys: readonly string[]): void {
    for (const { prefix, watcher } of Array.from(this.#watchers)) {
      const records = keys
        .filter((key) => key.startsWith(prefix))
        .map((key) => this.get(key) ?? { key, value: undefined, revision: this.state.revision });
      if (records.length > 0) watcher(records);
    }
  }
}
