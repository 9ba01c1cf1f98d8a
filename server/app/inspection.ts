import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import type { AssetLibrary } from '../assets/library.js';
import { createAssetLibrary } from '../assets/library.js';
import type { RendererOptions } from '../boot/renderer.js';
import type { Catalog } from '../catalog/catalog.js';
import { assetSettings, type DataFlags, loadCatalog, sharedSshKeys } from './data-directory.js';
import type { StoreFlags } from './store-settings.js';

async function withCatalog<T>(flags: DataFlags & StoreFlags, look: (catalog: Catalog) => Promise<T>): Promise<T> {
  if (!flags.store) return look(loadCatalog(flags));
  const { mirrorCatalog } = await import('../catalog/mirror.js');
  const store = await (await import('./store-settings.js')).openSharedStore(flags);
  // Closed at once, it keeps its records as of one commit.
  await store.close();
  const folder = mkdtempSync(join(tmpdir(), 'firesteel-'));
  try {
    const { catalog } = await mirrorCatalog({ store, root: join(folder, 'catalog'), onError() {} });
    return await look(catalog);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Gives `look` the catalog as the server would see it. Nothing is downloaded or changed. Throws a Fault. */
export async function inspect<T>(
  flags: DataFlags & StoreFlags,
  look: (options: RendererOptions & { images: AssetLibrary }) => T | Promise<T>,
): Promise<T> {
  const sshKeys = sharedSshKeys(flags);
  return withCatalog(flags, async (catalog) => {
    const assets = createAssetLibrary({
      ...assetSettings(flags),
      wanted: () => catalog.systems(),
      profiles: () => catalog.allProfiles(),
      log: pino({ enabled: false }),
    });
    try {
      return await look({ catalog, sshKeys, images: { ...assets, prefetch() {} } });
    } finally {
      await assets.close();
    }
  });
}
