import { isAbsolute, join } from 'node:path';
import type { Architecture, KubernetesRelease, Os, OsImage } from '../model/os.js';
import { type Fault, fault } from '../source/diagnostic.js';
import { createAssetFolder, isFile, type OpenAsset, openFile, publicPath } from './folder.js';
import { releasedLoaderPath } from './ipxe-release.js';
import { isProgramPath, type NodeProgram, pathsOf, programsOf } from './kubernetes-layout.js';
import { ARCHITECTURES, CURRENT, imagePaths, isImagePath, type Part, partsOf, spellings } from './layout.js';
import { isKnownLoader, packagedPaths, remedyFor } from './loaders.js';
import { createSupply, type SupplyOptions } from './supply.js';

export type { OpenAsset };
export type Presence = 'present' | 'downloadable' | 'missing';

/** How long `prefetch` trusts its last look at an image. A request for a file always looks again. */
const PREFETCH_INTERVAL_MS = 5_000;

export interface AssetLibrary {
  /** From memory, never the network. Returns the same object until a pin changes. */
  image(os: Os, arch: Architecture): OsImage;
  /** Starts downloading, in the background, whatever of that image is missing. Nearly free when nothing is. */
  prefetch(os: Os, arch: Architecture): void;
  /**
   * Takes a `/`-separated path under the assets folder; undefined: no such file. Waits for a download, and throws a
   * Fault if that fails or is forbidden. The caller closes the handle.
   */
  open(path: string): Promise<OpenAsset | undefined>;
  /** As `open`. Throws a Fault too for a loader that firesteel offers and cannot find. */
  openLoader(name: string): Promise<OpenAsset | undefined>;
  /** Starts downloading a loader that is missing, in the background: TFTP has no way to ask firmware to wait. */
  prefetchLoader(name: string): void;
  /** Where the loader is or will be: a path under the assets folder, or an absolute one in the system's package. */
  locateLoader(name: string): { path: string; presence: Presence };
  /** The OS with `current` replaced by its pin, if it has one. */
  pinned(os: Os, arch: Architecture): Os;
  /** Without the network: whether the file is there, will be downloaded when asked for, or is missing. */
  presence(path: string): Presence;
  close(): Promise<void>;
}

/** What the `assets` commands need besides. */
export interface ManagedAssetLibrary extends AssetLibrary {
  /** Reads the stored pins now. A Fault if they are damaged. */
  reloadPins(): void;
  /** Brings whatever of the image is missing. With `update`, `current` moves to the newest release. */
  fetch(os: Os, arch: Architecture, options?: { update?: boolean | undefined }): Promise<void>;
}

export interface AssetLibraryOptions extends SupplyOptions {
  assetsPath: string;
  /** The distinct `os` of today's profiles. No other image is ever downloaded. */
  wanted: () => readonly Os[];
  /** Today's profiles. No kubelet or CNI plugins but theirs are ever downloaded. */
  profiles?: () => readonly { kubernetes: KubernetesRelease | undefined }[];
  /** Folders that are never served, wherever they lie and whatever links to them. */
  privatePaths?: readonly string[];
  /** The folder that stands for `/` in the search for the system's loaders. */
  systemRoot?: string;
}

/** A file of an image that a profile names. */
interface Need {
  os: Os;
  arch: Architecture;
  part: Part;
}

export function createAssetLibrary(options: AssetLibraryOptions): ManagedAssetLibrary {
  const folder = createAssetFolder({ assetsPath: options.assetsPath, privatePaths: options.privatePaths ?? [] });
  const images = new Map<string, Partial<Record<Architecture, OsImage>>>();
  const keys = new WeakMap<Os, string>();
  const nextPrefetch = new WeakMap<OsImage, number>();
  const nextLoaderPrefetch = new Map<string, number>();
  const supply = createSupply(folder.root, () => images.clear(), options);

  const onDisk = (path: string): string | undefined => spellings(path).find(folder.has);
  const pathOf = ({ os, arch, part }: Need): string => imagePaths(supply.pinned(os, arch), arch)[part] ?? '';

  function image(os: Os, arch: Architecture): OsImage {
    const key = keys.get(os) ?? `${os.name} ${os.channel} ${os.version} ${os.toDisk}`;
    const known = images.get(key)?.[arch];
    if (known && keys.has(os)) return known;
    const paths = known ?? imagePaths(supply.pinned(os, arch), arch);
    keys.set(os, key);
    images.set(key, { ...images.get(key), [arch]: paths });
    return paths;
  }

  /** A script that was sent before the pin was made still names `current`, so both paths count. */
  function needFor(path: string): Need | undefined {
    if (!isImagePath(path)) return undefined;
    for (const os of options.wanted()) {
      for (const arch of ARCHITECTURES) {
        const parts = [...partsOf(imagePaths(os, arch)), ...partsOf(image(os, arch))];
        const part = parts.find(([, candidate]) => spellings(candidate).includes(path))?.[0];
        if (part) return { os, arch, part };
      }
    }
    return undefined;
  }

  function programAt(path: string): NodeProgram | undefined {
    if (!isProgramPath(path)) return undefined;
    const releases = options.profiles?.().flatMap(({ kubernetes }) => kubernetes ?? []) ?? [];
    const programs = releases.flatMap((release) => ARCHITECTURES.flatMap((arch) => programsOf(release, arch)));
    return programs.find((program) => pathsOf(program).includes(path));
  }

  /** A `current` that was brought by hand is of an unknown release, which a download would not match. */
  function halfByHand(need: Need): Fault | undefined {
    const { os, arch } = need;
    if (supply.pinned(os, arch).version !== CURRENT) return undefined;
    const brought = Object.values(image(os, arch)).find(onDisk);
    if (!brought) return undefined;
    const hint = `Put it there too, or delete ${brought} so that all files come from one release.`;
    return fault({ file: join(folder.root, pathOf(need)) }, 'is missing from an image that was brought by hand', hint);
  }

  const obstacle = (need: Need): Fault | undefined => halfByHand(need) ?? supply.obstacle(need.os, pathOf(need));

  /** Returns the path at which the file then lies. */
  async function bring(need: Need): Promise<string> {
    const present = onDisk(pathOf(need));
    if (present) return present;
    const refusal = obstacle(need);
    if (refusal) throw refusal;
    const release = { ...need, os: await supply.resolve(need.os, need.arch) };
    const path = pathOf(release);
    if (!onDisk(path)) await supply.download(release.os, need.arch, need.part, path);
    return onDisk(path) ?? path;
  }

  async function bringImage(os: Os, arch: Architecture): Promise<void> {
    const outcomes = await Promise.allSettled(partsOf(imagePaths(os, arch)).map(([part]) => bring({ os, arch, part })));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }

  function locateLoader(name: string): { path: string; presence: Presence } {
    const packaged = packagedPaths(name).map((path) => join(options.systemRoot ?? '/', path));
    const found = folder.has(name) ? name : packaged.find(isFile);
    if (found) return { path: found, presence: 'present' };
    const path = releasedLoaderPath(name);
    if (!path) return { path: name, presence: 'missing' };
    if (folder.has(path)) return { path, presence: 'present' };
    return { path, presence: options.offline ? 'missing' : 'downloadable' };
  }

  return {
    image,
    locateLoader,
    pinned: supply.pinned,
    reloadPins: supply.reloadPins,
    close: supply.close,

    prefetch(os, arch) {
      if (options.offline) return;
      const paths = image(os, arch);
      const now = performance.now();
      if (now < (nextPrefetch.get(paths) ?? 0)) return;
      nextPrefetch.set(paths, now + PREFETCH_INTERVAL_MS);
      // A failed download is in the log already, and whoever asks for the file hears of it.
      bringImage(os, arch).catch(() => {});
    },

    prefetchLoader(name) {
      const now = performance.now();
      if (!isKnownLoader(name) || now < (nextLoaderPrefetch.get(name) ?? 0)) return;
      nextLoaderPrefetch.set(name, now + PREFETCH_INTERVAL_MS);
      if (locateLoader(name).presence === 'downloadable') supply.downloadLoaders(name).catch(() => {});
    },

    fetch(os, arch, { update } = {}) {
      if (!update || os.version !== CURRENT) return bringImage(os, arch);
      return supply.update(os, arch, (newest) => bringImage(newest, arch));
    },

    async open(requested) {
      const path = publicPath(requested);
      if (!path) return undefined;
      const asset = await folder.open(path);
      if (asset) return asset;
      const program = programAt(path);
      if (program) return supply.downloadProgram(program, path).then(() => folder.open(path));
      const need = needFor(path);
      return need && folder.open(await bring(need));
    },

    async openLoader(name) {
      if (name.includes('/') || !publicPath(name)) return undefined;
      const own = await folder.open(name);
      if (own || !isKnownLoader(name)) return own;
      const { path, presence } = locateLoader(name);
      if (presence !== 'present') {
        if (!releasedLoaderPath(name)) throw fault({ file: join(folder.root, name) }, 'is missing', remedyFor(name));
        await supply.downloadLoaders(name);
      }
      return isAbsolute(path) ? openFile(path) : folder.open(path);
    },

    presence(requested) {
      const path = publicPath(requested);
      if (!path) return 'missing';
      if (folder.has(path)) return 'present';
      if (programAt(path)) return options.offline ? 'missing' : 'downloadable';
      const need = needFor(path);
      if (!need) return 'missing';
      if (onDisk(pathOf(need))) return 'present';
      return obstacle(need) ? 'missing' : 'downloadable';
    },
  };
}
