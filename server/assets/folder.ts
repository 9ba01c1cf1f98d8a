import { constants, realpathSync, statSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { basename, join, relative, resolve, sep } from 'node:path';
import { errorCode, fault } from '../source/diagnostic.js';
import { rewritten } from '../tftp/content.js';

export interface OpenAsset {
  handle: FileHandle;
  size: number;
  modified: Date;
  /** Changes when the bytes do. */
  identity: string;
  /** Whether it was written to since it was opened. One that another file was renamed over was not. */
  wasRewritten(): Promise<boolean>;
}

/** The assets folder, as far as the public may see it. Paths are `/`-separated and relative to it. */
export interface AssetFolder {
  root: string;
  has(path: string): boolean;
  open(path: string): Promise<OpenAsset | undefined>;
}

const NO_SUCH_FILE = new Set(['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG', 'ENXIO']);
const HINTS: Record<string, string> = {
  EACCES: 'Let the user that runs firesteel read the file and its folders.',
  EMFILE: 'Too many files are open: raise the limit (ulimit -n, or LimitNOFILE in a systemd unit).',
};
const KERNEL_FOLDERS = ['/proc', '/sys', '/dev'];

const isHidden = (name: string): boolean => name.startsWith('.');
const isWithin = (path: string, folder: string): boolean => `${path}${sep}`.startsWith(join(folder, sep));

/** A request's path without its doubled slashes; undefined if it could not name a public file. */
export function publicPath(path: string): string | undefined {
  const names = path.split('/').filter(Boolean);
  const refused = !names.length || path.endsWith('/') || path.includes('\0') || names.some(isHidden);
  return refused ? undefined : names.join('/');
}

function absentOrFault(file: string, thrown: unknown): undefined {
  const code = errorCode(thrown);
  if (!code) throw thrown;
  if (NO_SUCH_FILE.has(code)) return undefined;
  throw fault({ file }, `cannot be read (${code})`, HINTS[code]);
}

function realPath(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

export function isFile(file: string): boolean {
  try {
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Opens a regular file by its path on this machine. */
export async function openFile(file: string): Promise<OpenAsset | undefined> {
  let handle: FileHandle | undefined;
  try {
    // Without O_NONBLOCK, opening a FIFO would hold a thread of the pool until somebody wrote to it.
    handle = await open(file, constants.O_RDONLY | constants.O_NONBLOCK);
    const stats = await handle.stat({ bigint: true });
    if (stats.isFile()) {
      const identity = [stats.ino, stats.size, stats.ctimeNs].map((part) => part.toString(36)).join('-');
      const opened = handle;
      const wasRewritten = async () => rewritten(stats, await opened.stat({ bigint: true }));
      return { handle, size: Number(stats.size), modified: stats.mtime, identity, wasRewritten };
    }
  } catch (thrown) {
    await handle?.close();
    return absentOrFault(file, thrown);
  }
  await handle.close();
  return undefined;
}

/**
 * Links are the operator's, so they are followed, to another disk too. But none leads into a private folder, to a
 * dot file, or to a folder above the assets, from where a request could name the whole data directory.
 */
export function createAssetFolder(options: { assetsPath: string; privatePaths: readonly string[] }): AssetFolder {
  const root = resolve(options.assetsPath);
  const privatePaths = [...options.privatePaths, join(root, '..', 'state'), ...KERNEL_FOLDERS];

  function climbsAbove(realRoot: string, path: string): boolean {
    const names = path.split('/');
    return names.some((_, depth) => {
      const step = realPath(join(root, ...names.slice(0, depth)));
      return step !== undefined && step !== realRoot && isWithin(realRoot, step);
    });
  }

  function isPublic(path: string, real: string): boolean {
    const realRoot = realPath(root) ?? root;
    const inside = isWithin(real, realRoot);
    if (inside ? relative(realRoot, real).split(sep).some(isHidden) : isHidden(basename(real))) return false;
    if (!inside && climbsAbove(realRoot, path)) return false;
    return !privatePaths.map(realPath).some((folder) => {
      if (folder === undefined || !isWithin(real, folder)) return false;
      const holdsTheAssets = folder !== realRoot && isWithin(realRoot, folder);
      return !(inside && holdsTheAssets);
    });
  }

  return {
    root,
    has(path) {
      const real = realPath(join(root, path));
      return real !== undefined && isPublic(path, real) && isFile(real);
    },
    async open(path) {
      const file = join(root, path);
      let real: string;
      try {
        real = realpathSync.native(file);
      } catch (thrown) {
        return absentOrFault(file, thrown);
      }
      return isPublic(path, real) ? openFile(real) : undefined;
    },
  };
}
