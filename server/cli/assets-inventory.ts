import { statSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { isFile } from '../assets/folder.js';
import { pathsOf, programsOf } from '../assets/kubernetes-layout.js';
import { CURRENT, describeOs, spellings } from '../assets/layout.js';
import type { ManagedAssetLibrary, Presence } from '../assets/library.js';
import { LOADERS, RELEASED_LOADERS } from '../assets/loaders.js';
import { type DownloadRecord, readRecord } from '../assets/records.js';
import { demandOf } from '../boot/demand.js';
import type { Catalog } from '../catalog/catalog.js';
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
  loaders: string[];
  /** The paths of the kubelets and CNI plugins, and of their checksums. */
  programs: string[];
}

/** The images and loaders that the catalog calls for, or those of the `chosen` architecture. */
export function needsOf(
  library: ManagedAssetLibrary,
  catalog: Catalog,
  chosen: Architecture | undefined,
): Pick<Shelf, 'images' | 'loaders' | 'programs'> {
  const demand = demandOf(catalog, library);
  const among = (usual: Architecture[]) => (chosen ? [chosen] : usual);
  const images = catalog
    .systems()
    .flatMap((os) => among(demand.ofSystem(os)).map((arch): [Os, Architecture] => [os, arch]));
  const ofGroups = catalog
    .allGroups()
    .flatMap((group) => among(demand.ofGroup(group)).flatMap((arch) => LOADERS[group.loader][arch]));
  const loaders = [...new Set([...LOADERS.ipxe[chosen ?? 'x86_64'], ...ofGroups])];
  const programs = catalog
    .allProfiles()
    .flatMap(({ os, kubernetes }) =>
      kubernetes
        ? among(os ? demand.ofSystem(os) : ['x86_64']).flatMap((arch) => programsOf(kubernetes, arch).flatMap(pathsOf))
        : [],
    );
  return {
    images,
    programs: [...new Set(programs)],
    loaders: loaders.sort((a, b) => Number(RELEASED_LOADERS.has(b)) - Number(RELEASED_LOADERS.has(a))),
  };
}

export async function itemAt(assetsPath: string, named: string, neededBy: string, presence: Presence): Promise<Item> {
  const path = spellings(named).find((spelling) => isFile(resolve(assetsPath, spelling)));
  if (presence !== 'present' || !path) return { path: named, neededBy, presence };
  const { size } = statSync(resolve(assetsPath, path));
  if (isAbsolute(path)) return { path, neededBy, presence, size, origin: 'system package' };
  const record = await readRecord(assetsPath, path);
  return { path, neededBy, presence, size, origin: record ? 'downloaded' : 'by hand', record };
}

export function inventory({ assetsPath, library, images, loaders, programs }: Shelf): Promise<Item[]> {
  const ofImages = images.flatMap(([os, arch]) => {
    const { version } = library.pinned(os, arch);
    const pin = os.version === CURRENT && version !== CURRENT ? `, pinned to ${version}` : '';
    return Object.values(library.image(os, arch)).map((path) => {
      return itemAt(assetsPath, path, describeOs(os, arch) + pin, library.presence(path));
    });
  });
  const ofLoaders = loaders.map((name) => {
    const { path, presence } = library.locateLoader(name);
    return itemAt(assetsPath, path, RELEASED_LOADERS.has(name) ? 'iPXE' : 'shim and GRUB', presence);
  });
  const ofPrograms = programs.map((path) => itemAt(assetsPath, path, 'Kubernetes nodes', library.presence(path)));
  return Promise.all([...ofImages, ...ofPrograms, ...ofLoaders]);
}
