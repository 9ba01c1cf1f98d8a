import { statSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { isFile } from '../assets/folder.js';
import { ARCHITECTURES, CURRENT, describeOs, spellings } from '../assets/layout.js';
import type { ManagedAssetLibrary, Presence } from '../assets/library.js';
import { LOADER_NAMES } from '../assets/loaders.js';
import { type DownloadRecord, readRecord } from '../assets/records.js';
import type { Architecture, Os } from '../model/os.js';

/** A file that the profiles, or booting at all, need. */
export interface Item {
  /** Under the assets folder, or absolute for a loader in the system's package. */
  path: string;
  neededBy: string;
  presence: Presence;
  size?: number | undefined;
  origin?: 'downloaded' | 'by hand' | 'system package' | undefined;
  record?: DownloadRecord | undefined;
}

export interface Shelf {
  assetsPath: string;
  library: ManagedAssetLibrary;
  images: [Os, Architecture][];
}

/** Profiles name no architecture. Without --arch it is x86_64, and any other that has been pinned or brought. */
export function imagesOf(
  library: ManagedAssetLibrary,
  systems: readonly Os[],
  chosen: Architecture | undefined,
): [Os, Architecture][] {
  const inUse = (os: Os, arch: Architecture): boolean =>
    arch === 'x86_64' ||
    library.pinned(os, arch).version !== os.version ||
    Object.values(library.image(os, arch)).some((path) => library.presence(path) === 'present');
  return systems.flatMap((os) => {
    const architectures = chosen ? [chosen] : ARCHITECTURES.filter((arch) => inUse(os, arch));
    return architectures.map((arch): [Os, Architecture] => [os, arch]);
  });
}

export async function itemAt(assetsPath: string, named: string, neededBy: string, presence: Presence): Promise<Item> {
  const path = spellings(named).find((spelling) => isFile(resolve(assetsPath, spelling)));
  if (presence !== 'present' || !path) return { path: named, neededBy, presence };
  const { size } = statSync(resolve(assetsPath, path));
  if (isAbsolute(path)) return { path, neededBy, presence, size, origin: 'system package' };
  const record = await readRecord(assetsPath, path);
  return { path, neededBy, presence, size, origin: record ? 'downloaded' : 'by hand', record };
}

export function inventory({ assetsPath, library, images }: Shelf): Promise<Item[]> {
  const ofImages = images.flatMap(([os, arch]) => {
    const { version } = library.pinned(os, arch);
    const pin = os.version === CURRENT && version !== CURRENT ? `, pinned to ${version}` : '';
    return Object.values(library.image(os, arch)).map((path) => {
      return itemAt(assetsPath, path, describeOs(os, arch) + pin, library.presence(path));
    });
  });
  const loaders = LOADER_NAMES.map(library.locateLoader).map(({ path, presence }) => {
    return itemAt(assetsPath, path, 'iPXE', presence);
  });
  return Promise.all([...ofImages, ...loaders]);
}
