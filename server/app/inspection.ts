// The catalog, for the commands that read it beside a server.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { AssetLibrary } from '../assets/library.js';
import type { RendererOptions } from '../boot/renderer.js';
import type { Catalog } from '../catalog/catalog.js';
import { type Diagnostic, warning } from '../source/diagnostic.js';
import { openAssets } from './asset-library.js';
import { type DataFlags, loadCatalog, sharedSshKeys } from './data-directory.js';
import { logTo } from './log-lines.js';
import type { StoreFlags } from './store-settings.js';

export type CatalogFlags = DataFlags & StoreFlags;

/** The data directory's, or etcd's as of one commit, which is copied into `scratch`. Throws a Fault. */
export async function readCatalog(flags: CatalogFlags, scratch: string): Promise<Catalog> {
  if (!flags.store) return loadCatalog(flags);
  const { mirrorCatalog } = await import('../catalog/mirror.js');
  const store = await (await import('./store-settings.js')).openSharedStore(flags);
  // Closed at once, it keeps its records.
  await store.close();
  return (await mirrorCatalog({ store, root: join(scratch, 'catalog'), onError() {} })).catalog;
}

/** Throws a Fault. */
export async function withCatalog<T>(flags: CatalogFlags, look: (catalog: Catalog) => Promise<T>): Promise<T> {
  if (!flags.store) return look(loadCatalog(flags));
  const scratch = mkdtempSync(join(tmpdir(), 'firesteel-'));
  try {
    return await look(await readCatalog(flags, scratch));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Most often the command was run in another folder than was meant. */
export function checkHasGroups({ dataPath, store }: CatalogFlags, catalog: Catalog): Diagnostic[] {
  if (catalog.groupFiles.loaded.size > 0) return [];
  if (store)
    return [warning(undefined, 'there are no groups in etcd', 'Correct --store, or run `firesteel store push`.')];
  const hint = 'Run this in the folder that holds groups/, or name it with --data-path.';
  return [warning({ file: resolve(dataPath) }, 'there are no groups', hint)];
}

/** Gives `look` the catalog as the server would see it. Nothing is downloaded or changed. Throws a Fault. */
export async function inspect<T>(
  flags: CatalogFlags,
  look: (options: RendererOptions & { images: AssetLibrary }) => T | Promise<T>,
): Promise<T> {
  const sshKeys = sharedSshKeys(flags);
  return withCatalog(flags, async (catalog) => {
    const assets = openAssets(
      flags,
      catalog,
      logTo(() => {}),
    );
    try {
      return await look({ catalog, sshKeys, images: { ...assets, prefetch() {} } });
    } finally {
      await assets.close();
    }
  });
}
