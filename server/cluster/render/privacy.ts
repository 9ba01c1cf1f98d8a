import { existsSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { CONFIG_FOLDERS } from '../../model/profile.js';
import { errorCode, fault } from '../../source/diagnostic.js';
import { SECRET_FOLDERS } from '../directory.js';

const MAX_LINKS = 40;

/** Where a path leads, or will lead once its folders are made. */
function destination(path: string, links = 0): string {
  if (existsSync(path)) return realpathSync(path);
  const here = join(destination(dirname(path), links), basename(path));
  try {
    return links < MAX_LINKS ? destination(resolve(dirname(here), readlinkSync(here)), links + 1) : here;
  } catch {
    return here;
  }
}

const holds = (outer: string, inner: string) => join(inner, sep).startsWith(join(outer, sep));

function listing(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (thrown) {
    if (['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP'].includes(errorCode(thrown) ?? '')) return [];
    throw thrown;
  }
}

/** Throws a Fault if a folder that is served holds the cluster's secrets, or has a link that leads to them. */
export function refuseIfServed(directory: string, dataPath: string, assetsPath: string | undefined): void {
  const secrets = SECRET_FOLDERS.map((name) => destination(resolve(directory, name)));
  const seen = new Set<string>();

  function follow(path: string): void {
    const target = destination(path);
    if (secrets.some((secret) => holds(target, secret) || holds(secret, target))) {
      throw fault(
        { file: directory },
        `anyone on the LAN could fetch the cluster's keys, since ${path} is served`,
        'Give --out a folder outside it, to which no link in a served folder leads.',
      );
    }
    walk(target);
  }

  function walk(folder: string): void {
    if (seen.has(folder)) return;
    seen.add(folder);
    for (const entry of listing(folder)) {
      if (entry.isSymbolicLink()) follow(join(folder, entry.name));
      else if (entry.isDirectory()) walk(join(folder, entry.name));
    }
  }

  // The usual assets folder always counts, since the server may be started without --assets-path.
  for (const name of ['assets', 'partials', ...CONFIG_FOLDERS]) follow(resolve(dataPath, name));
  if (assetsPath) follow(resolve(assetsPath));
}
