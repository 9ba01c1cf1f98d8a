import type { Store } from './store.js';

/** A store that other processes write too. Reads come from memory, and may be a moment behind. */
export interface SharedStore extends Store {
  /** Resolves once watchers have been told of every commit that was acknowledged anywhere before. Throws a Fault. */
  sync(): Promise<void>;
  /** False while commits may have been missed for more than a moment. */
  isCurrent(): boolean;
}

export const isShared = (store: Store): store is SharedStore => 'sync' in store;
