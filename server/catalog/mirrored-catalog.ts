import type { Store } from '../store/store.js';
import { Catalog } from './catalog.js';

/** A catalog that was copied from a store, which also holds the state that goes with it. */
export class MirroredCatalog extends Catalog {
  readonly store: Store;

  constructor(root: string, store: Store) {
    super(root);
    this.store = store;
  }
}
