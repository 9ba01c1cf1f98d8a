// Which files in the data directory are this cluster's: those whose text is as some render of it wrote them.
import { mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { isAbsent } from '../../catalog/folder.js';
import { type Diagnostic, error } from '../../source/diagnostic.js';
import { LAYOUT, RESTORE_HINT, readOwnJson } from '../directory.js';
import { checksum } from '../objects.js';
import { writePrivate } from '../private-files.js';

/** A file names only files of the folders before its own, so this is the order in which to write them. */
const FOLDERS = ['ignition/', 'profiles/', 'groups/'];
const WRITERS = 32;

/** Paths in the data directory. After an interruption a file may have either of two texts. */
type Ledger = Record<string, string[]>;

export interface DataChanges {
  /** Texts by path. */
  wanted: ReadonlyMap<string, string>;
  write: string[];
  remove: string[];
  /** The files on disk that are the cluster's, with their digests. */
  owned: Map<string, string>;
  /** No longer wanted, but edited since they were written. */
  abandoned: string[];
  conflicts: Diagnostic[];
  /** All that an earlier render wrote, or was about to. */
  earlier: string[];
}

/** Git may have changed the line ends on the way. */
const digestOf = (text: string) => checksum(text.replace(/^\ufeff/, '').replaceAll('\r\n', '\n'));

function digestOnDisk(path: string): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && (stats.isFile() ? digestOf(readFileSync(path, 'utf8')) : 'no file');
  } catch (thrown) {
    if (isAbsent(thrown)) return undefined;
    throw thrown;
  }
}

/** Reads only. Throws a Fault. */
export function planChanges(directory: string, dataPath: string, wanted: ReadonlyMap<string, string>): DataChanges {
  const ledger = readOwnJson<Ledger>(directory, LAYOUT.ledger, RESTORE_HINT) ?? {};
  const changes: DataChanges = {
    wanted,
    write: [],
    remove: [],
    owned: new Map(),
    abandoned: [],
    conflicts: [],
    earlier: Object.keys(ledger),
  };
  for (const name of new Set([...wanted.keys(), ...Object.keys(ledger)])) {
    const file = join(dataPath, name);
    const [text, found] = [wanted.get(name), digestOnDisk(file)];
    const isAsWanted = text !== undefined && found === digestOf(text);
    const isOwn = found !== undefined && (isAsWanted || ledger[name]?.includes(found));
    if (isOwn) changes.owned.set(name, found);
    if (text === undefined) {
      if (found !== undefined) changes[isOwn ? 'remove' : 'abandoned'].push(name);
    } else if (found !== undefined && !isOwn) {
      changes.conflicts.push(
        ledger[name]
          ? error(
              { file },
              'this file was edited after it was rendered',
              'Put the change in the spec or a snippet, and remove the file.',
            )
          : error(
              { file },
              "this file is in the way, and is not this cluster's",
              'Move it away, choose other names, or give the --out that it was rendered with.',
            ),
      );
    } else if (!isAsWanted) changes.write.push(name);
  }
  return changes;
}

function saveLedger(directory: string, entries: Iterable<readonly [string, string]>): Promise<boolean> {
  const ledger = new Map<string, string[]>();
  for (const [name, digest] of entries) ledger.set(name, [...new Set([...(ledger.get(name) ?? []), digest])]);
  return writePrivate(directory, LAYOUT.ledger, `${JSON.stringify(Object.fromEntries([...ledger].sort()))}\n`);
}

/** Hidden from the server, and the same each time, so that the next run can clear what a killed one left. */
const draftOf = (file: string) => join(dirname(file), `.${basename(file)}.rendering`);

async function replace(file: string, text: string): Promise<void> {
  await writeFile(draftOf(file), text, { flush: true, flag: 'wx' });
  await rename(draftOf(file), file);
}

/** Whenever it is stopped, each group's profile and each profile's config is there, and the ledger knows them all. */
export async function applyChanges(directory: string, dataPath: string, changes: DataChanges): Promise<void> {
  const { wanted, write, remove, owned } = changes;
  const digests = Array.from(wanted, ([name, text]) => [name, digestOf(text)] as const);
  for (const name of new Set([...changes.earlier, ...write])) rmSync(draftOf(join(dataPath, name)), { force: true });
  await saveLedger(directory, [...owned, ...digests]);
  for (const folder of FOLDERS) {
    const names = write.filter((name) => name.startsWith(folder));
    for (const parent of new Set(names.map(dirname))) mkdirSync(join(dataPath, parent), { recursive: true });
    const queue = names.values();
    const writer = async () => {
      for (const name of queue) await replace(join(dataPath, name), wanted.get(name) ?? '');
    };
    await Promise.all(Array.from({ length: WRITERS }, writer));
  }
  for (const folder of FOLDERS.toReversed()) {
    for (const name of remove) if (name.startsWith(folder)) rmSync(join(dataPath, name), { force: true });
  }
  const gone = new Set(remove);
  const kept = [...owned].filter(([name]) => !wanted.has(name) && !gone.has(name));
  await saveLedger(directory, [...kept, ...digests]);
}
