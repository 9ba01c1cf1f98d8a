import { applyCommit, type Commit, type State } from './state.js';
import type { Store, Stored, Watcher } from './store.js';

/** A state in memory, which answers a store's reads and tells its watchers of each change. */
export class Records {
  state: State;
  readonly #watchers = new Set<{ prefix: string; watcher: Watcher }>();

  readonly reads: Pick<Store, 'get' | 'list' | 'watch'> = {
    get: async (key) => this.#get(key),
    list: async (prefix) => this.#list(prefix),
    watch: async (prefix, watcher) => {
      const entry = { prefix, watcher };
      watcher(this.#list(prefix));
      this.#watchers.add(entry);
      return () => void this.#watchers.delete(entry);
    },
  };

  constructor(state: State) {
    this.state = state;
  }

  apply(commit: Commit): void {
    applyCommit(this.state, commit);
    this.#tell(commit.writes.map(({ key }) => key));
  }

  /** Watchers hear of the difference as of one commit. */
  replace(state: State): void {
    const [old, now] = [this.state.records, state.records];
    this.state = state;
    const differs = (key: string) =>
      old.get(key)?.revision !== now.get(key)?.revision || old.get(key)?.json !== now.get(key)?.json;
    this.#tell([...new Set([...old.keys(), ...now.keys()])].filter(differs));
  }

  #get(key: string): Stored | undefined {
    const record = this.state.records.get(key);
    return record && { key, value: JSON.parse(record.json), revision: record.revision };
  }

  #list(prefix: string): Stored[] {
    const keys = Array.from(this.state.records.keys()).filter((key) => key.startsWith(prefix));
    return keys.sort().flatMap((key) => this.#get(key) ?? []);
  }

  #tell(keys: readonly string[]): void {
    for (const { prefix, watcher } of Array.from(this.#watchers)) {
      const records = keys
        .filter((key) => key.startsWith(prefix))
        .map((key) => this.#get(key) ?? { key, value: undefined, revision: this.state.revision });
      try {
        if (records.length > 0) watcher(records);
      } catch (thrown) {
        // Thrown here, it would keep the commits that follow, which are stored already, from being applied.
        process.nextTick(() => {
          throw thrown;
        });
      }
    }
  }
}
