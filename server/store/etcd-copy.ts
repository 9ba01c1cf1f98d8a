import { error } from '../source/diagnostic.js';
import { damaged, type Entry, type Log, type Position, parseStored, START } from './etcd-log.js';
import { Records } from './records.js';
import { emptyState, type State, snapshotPieces, stateOf, type Write, writesIn, writesText } from './state.js';
import { type Stored, StoreFailure } from './store.js';

/** A new snapshot is made once the entries since the last one are longer than it, and than this. */
const LEAST_FOLD_LENGTH = 1024 * 1024;

/** The body of an entry: the commits that were asked for together, each of which takes the next revision. */
export const bodyText = (commits: readonly Write[][]): string => `[${commits.map(writesText).join(',')}]`;

const commitsIn = (text: string): Write[][] => parseStored<Stored[][]>(text, 'an entry').map(writesIn);

function stateIn(text: string): State {
  const { revision, records } = parseStored<{ revision: number; records: Stored[] }>(text, 'the snapshot');
  return stateOf(revision, records);
}

const positionOf = ({ number, id, length }: Position): Position => ({ number, id, length });

/** All records of a log, in memory. It only ever moves from one whole commit to another. */
export class Copy {
  readonly records = new Records(emptyState());
  position = START;
  /** When the last entry was taken in, if it is an empty one, by which a writer asks for the next. */
  turnAskedAt: number | undefined;
  readonly #log: Log;
  #foldAt = LEAST_FOLD_LENGTH;

  constructor(log: Log) {
    this.#log = log;
  }

  /** Does nothing unless the entry is the next. */
  take(entry: Entry, commits: readonly Write[][]): void {
    if (entry.after !== this.position.id) return;
    this.position = positionOf(entry);
    this.turnAskedAt = commits.length === 0 ? performance.now() : undefined;
    for (const writes of commits) this.records.apply({ revision: this.records.state.revision + 1, writes });
  }

  /** Takes in all that was committed before the call. One call at a time. Throws a Fault. */
  async catchUp(): Promise<void> {
    const [before, head] = [this.position.id, await this.#log.head()];
    if (head === before || head === this.position.id) return;
    if (head === START.id) {
      // To follow would be to forget which machines are installed.
      const hint = 'Restore etcd, or push a backup with `firesteel store push`.';
      throw new StoreFailure(error(undefined, 'the store is gone from etcd', hint));
    }
    if (this.position === START || !(await this.#follow(head))) await this.#reload();
  }

  /** Makes a snapshot if one is due. Throws a Fault. */
  async fold(): Promise<void> {
    if (this.position.length < this.#foldAt) return;
    const { length = 0, size = 0 } = (await this.#log.snapshot()) ?? {};
    this.#foldAt = length + Math.max(LEAST_FOLD_LENGTH, size);
    if (this.position.length < this.#foldAt) return;
    await this.#log.fold(this.position, Array.from(snapshotPieces(this.records.state)).join(''));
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

  async #reload(): Promise<void> {
    const [fresh, from] = [new Copy(this.#log), this.position];
    const snapshot = await this.#log.snapshot();
    if (snapshot) {
      fresh.records.state = stateIn(await this.#log.textOf(snapshot.body));
      fresh.position = positionOf(snapshot);
    }
    if (!(await fresh.#follow(await this.#log.head()))) {
      if ((await this.#log.snapshot())?.id !== snapshot?.id) return this.#reload();
      throw damaged(`entry ${fresh.position.number + 1} of its log is missing`);
    }
    // A write of this process has come between, which `fresh` may not hold.
    if (this.position !== from) return this.catchUp();
    [this.position, this.#foldAt] = [fresh.position, LEAST_FOLD_LENGTH];
    this.records.replace(fresh.records.state);
  }
}
