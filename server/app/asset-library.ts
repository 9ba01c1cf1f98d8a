import type { Logger } from 'pino';
import type { ProgressListener } from '../assets/downloader.js';
import { createAssetLibrary, type ManagedAssetLibrary } from '../assets/library.js';
import type { Catalog } from '../catalog/catalog.js';
import { assetSettings, type DataFlags } from './data-directory.js';

/** The assets that the flags lead to. It downloads only what the catalog names. */
export function openAssets(
  flags: DataFlags,
  catalog: Catalog,
  log: Logger,
  onProgress?: ProgressListener,
): ManagedAssetLibrary {
  return createAssetLibrary({
    ...assetSettings(flags),
    wanted: () => catalog.systems(),
    profiles: () => catalog.allProfiles(),
    log,
    onProgress,
  });
}
