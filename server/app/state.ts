import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.js';
import { MirroredCatalog } from '../catalog/mirrored-catalog.js';
import { type Inventory, openInventory } from '../inventory/inventory.js';
import { error, errorCode, Fault } from '../source/diagnostic.js';
import { createLogLimit } from '../source/log-limit.js';
import { openFileStore, Unwritable } from '../store/file-store.js';
import { readOnlyStore } from '../store/state-reader.js';
import type { Store } from '../store/store.js';
import { logDiagnostic } from './log.js';
import type { ServeFlags } from './serve-settings.js';
import { statePathOf } from './state-path.js';

export interface State {
  /** Undefined if nothing can be stored. */
  store: Store | undefined;
  inventory: Inventory;
  close(): Promise<void>;
}

const COMPLAINT_QUIET_MS = 60_000;

class Unreadable extends Fault {}

/** The inventory as it is stored now, whoever is writing it. Nothing is written. Throws a Fault. */
export async function readInventory(folder: string | undefined, catalog: Catalog): Promise<Inventory> {
  const read = (store: Store) => openInventory({ store, catalog, readOnly: true, onError() {} });
  if (catalog instanceof MirroredCatalog) return read(catalog.store);
  const store = await readOnlyStore(folder).catch((thrown) => {
    if (errorCode(thrown) === 'ENOTDIR') return readOnlyStore(undefined);
    if (!folder || !errorCode(thrown)) throw thrown;
    const hint = 'Run this as the user that runs the server, or name another folder with --state-path.';
    throw new Unreadable(error({ file: folder }, `the state cannot be read (${errorCode(thrown)})`, hint));
  });
  return read(store);
}

/** Logs the failures of work that nobody waits for, and not too often. */
export function complainTo(log: Logger): (thrown: Error) => void {
  const isDue = createLogLimit({ quietMs: COMPLAINT_QUIET_MS });
  return (thrown) => {
    if (!isDue()) return;
    log.error(thrown instanceof Fault ? { hint: thrown.diagnostics[0]?.hint } : { err: thrown }, thrown.message);
  };
}

async function openWritable(folder: string, catalog: Catalog, log: Logger): Promise<State> {
  const onError = complainTo(log);
  const store = await openFileStore(folder);
  try {
    const inventory = await openInventory({ store, catalog, onError });
    const close = () => inventory.close().then(() => store.close().catch(onError));
    return { store, inventory, close };
  } catch (thrown) {
    await store.close();
    throw thrown;
  }
}

/**
 * Without a folder that it can write, the server goes on with what it can read there. One that is damaged or has
 * another writer stops it, except in matchbox's place, since matchbox has no state to stop for. Throws a Fault.
 */
export async function openState(flags: ServeFlags, catalog: Catalog, log: Logger, isNeeded: boolean): Promise<State> {
  const folder = statePathOf(flags);
  try {
    return await openWritable(folder, catalog, log);
  } catch (obstacle) {
    const isBearable = obstacle instanceof Unwritable || (flags.asMatchbox && obstacle instanceof Fault);
    if (!isBearable || isNeeded) throw obstacle;
    const inventory = await readInventory(folder, catalog).catch((thrown) => {
      if (!(thrown instanceof Unreadable) && !flags.asMatchbox) throw thrown;
      return readInventory(undefined, catalog);
    });
    for (const diagnostic of obstacle.diagnostics) {
      const message = `${diagnostic.message}, so nothing is remembered, no install starts, and there is no admin API`;
      logDiagnostic(log, { ...diagnostic, message, severity: 'warning' });
    }
    return { store: undefined, inventory, close: inventory.close };
  }
}
