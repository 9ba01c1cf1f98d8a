import { pino } from 'pino';
import type { AssetLibrary } from '../assets/library.js';
import { createAssetLibrary } from '../assets/library.js';
import type { RendererOptions } from '../boot/renderer.js';
import { assetSettings, type DataFlags, loadCatalog, sharedSshKeys } from './data-directory.js';

/** Gives `look` a data directory as the server would see it. Nothing is downloaded or written. Throws a Fault. */
export async function inspect<T>(
  flags: DataFlags,
  look: (options: RendererOptions & { images: AssetLibrary }) => T | Promise<T>,
): Promise<T> {
  const sshKeys = sharedSshKeys(flags);
  const catalog = loadCatalog(flags);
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
}
