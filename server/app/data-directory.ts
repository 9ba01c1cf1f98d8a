import { readFileSync, statSync } from 'node:fs';
import { devNull } from 'node:os';
import { join, resolve } from 'node:path';
import { Catalog } from '../catalog/catalog.js';
import { keysInFile } from '../model/ssh-key.js';
import { fault } from '../source/diagnostic.js';
import { readSourceFile } from '../source/source-file.js';
import { statePathOf } from './state-path.js';

/** The flags of every command that reads a data directory. */
export interface DataFlags {
  dataPath: string;
  assetsPath?: string | undefined;
  statePath?: string | undefined;
  /** The user's own state folder, for a server that runs on another. */
  privatePaths?: string[] | undefined;
  sshKey?: string[] | undefined;
  offline?: boolean | undefined;
  mirror?: string | undefined;
  flatcarKey?: string | undefined;
}

export function assetSettings(flags: DataFlags) {
  // As in matchbox, an empty path turns assets off. No file can lie under the null device.
  const off = flags.assetsPath === '';
  return {
    assetsPath: off ? devNull : resolve(flags.assetsPath ?? join(flags.dataPath, 'assets')),
    privatePaths: [statePathOf(flags), ...(flags.privatePaths ?? [])],
    offline: off || flags.offline === true,
    mirror: flags.mirror,
    flatcarKey: flags.flatcarKey,
  };
}

/** Throws a Fault. */
export function loadCatalog({ dataPath }: DataFlags): Catalog {
  if (!statSync(dataPath, { throwIfNoEntry: false })?.isDirectory()) {
    throw fault(
      { file: dataPath },
      'there is no such data directory',
      `Correct --data-path, or make one: firesteel init ${dataPath}`,
    );
  }
  return new Catalog(resolve(dataPath));
}

/** A file that cannot be read is reported by the download that needs it. */
export function ownFlatcarKey({ flatcarKey }: DataFlags): Buffer | undefined {
  try {
    return flatcarKey ? readFileSync(flatcarKey) : undefined;
  } catch {
    return undefined;
  }
}

/** Throws a Fault. */
export function sharedSshKeys({ sshKey = [] }: DataFlags): string[] {
  return sshKey.flatMap((path) => keysInFile(readSourceFile(path)));
}
