import { closeSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { error, errorCode } from '../source/diagnostic.js';
import type { SharedStore } from '../store/shared-store.js';
import { ABSENT, Conflict, StoreFailure } from '../store/store.js';
import type { Catalog } from './catalog.js';
import type { Origin } from './editor-files.js';
import { MirroredCatalog } from './mirrored-catalog.js';
import {
  CATALOG_HEAD,
  CATALOG_PREFIX,
  catalogHead,
  fileRecord,
  type StoredFile,
  writeStoredFiles,
} from './stored-files.js';

const FOLDER_MODE = 0o700;
const RETRY_MS = 1000;

/** The catalog of a shared store. */
export interface Mirror extends Origin {
  catalog: Catalog;
  /** False while a change that the store has told of is not being served. */
  isCurrent(): boolean;
  /** Removes the folder. */
  close(): void;
}

export interface MirrorOptions {
  store: SharedStore;
  /** A folder for the mirror alone. What it holds is removed. */
  root: string;
  onError(cause: Error): void;
}

/** Throws the system's error where no replica could write the file: in a folder's place, or under another file. */
function checkPlace(path: string): void {
  try {
    closeSync(openSync(path, 'r+'));
  } catch (thrown) {
    if (errorCode(thrown) !== 'ENOENT') throw thrown;
  }
}

/**
 * Keeps a store's files in a folder, for a Catalog to read. Each commit is written and loaded in one turn of the event
 * loop, so no request sees half of it. Throws a Fault.
 */
export async function mirrorCatalog({ store, root, onError }: MirrorOptions): Promise<Mirror> {
  const unapplied = new Map<string, unknown>();
  let catalog: Catalog | undefined;
  let retry: NodeJS.Timeout | undefined;
  let turn: Promise<unknown> = Promise.resolve();

  /** Throws a Fault. */
  function apply(): void {
    try {
      writeStoredFiles(root, unapplied);
    } catch (thrown) {
      if (!errorCode(thrown)) throw thrown;
      const message = `the catalog cannot be copied from the store (${errorCode(thrown)})`;
      throw new StoreFailure(error({ file: root }, message, 'Make room on that disk, or choose another --state-path.'));
    }
    for (const folder of catalog?.folders ?? []) {
      const prefix = `${CATALOG_PREFIX}${folder.name}/`;
      for (const [key, value] of unapplied) {
        if (key.startsWith(prefix)) folder[value === undefined ? 'forget' : 'adopt'](key.slice(prefix.length));
      }
    }
    unapplied.clear();
  }

  function keepApplying(): void {
    clearTimeout(retry);
    try {
      apply();
    } catch (thrown) {
      onError(thrown as Error);
      retry = setTimeout(keepApplying, RETRY_MS).unref();
    }
  }

  async function commit(file: string, plan: () => Uint8Array | undefined): Promise<void> {
    const key = CATALOG_PREFIX + file;
    for (;;) {
      await store.sync();
      const [head, present] = await Promise.all([store.get(CATALOG_HEAD), store.get(key)]);
      apply();
      const bytes = plan();
      checkPlace(join(root, file));
      const executable = (present?.value as StoredFile | undefined)?.executable ?? false;
      const change = bytes ? { key, value: fileRecord(bytes, executable) } : { key, delete: true as const };
      try {
        await store.commit([change, catalogHead(head?.revision ?? ABSENT)]);
        return apply();
      } catch (thrown) {
        if (!(thrown instanceof Conflict)) throw thrown;
      }
    }
  }

  const stop = await store.watch(CATALOG_PREFIX, (records) => {
    for (const { key, value } of records) unapplied.set(key, value);
    if (catalog) keepApplying();
  });
  function close(): void {
    stop();
    clearTimeout(retry);
    rmSync(root, { recursive: true, force: true });
  }
  try {
    rmSync(root, { recursive: true, force: true });
    mkdirSync(root, { mode: FOLDER_MODE });
    apply();
  } catch (thrown) {
    close();
    throw thrown;
  }
  catalog = new MirroredCatalog(root, store);

  return {
    catalog,
    close,
    isCurrent: () => unapplied.size === 0,
    change(file, plan) {
      const done = turn.then(() => commit(file, plan));
      turn = done.catch(() => {});
      return done;
    },
  };
}
