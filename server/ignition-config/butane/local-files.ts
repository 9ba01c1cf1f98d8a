import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { join, posix, resolve, sep } from 'node:path';
import { LRUCache } from 'lru-cache';
import { errorCode, Fault, fault } from '../../source/diagnostic.js';
import { MAX_SOURCE_BYTES } from '../../source/source-file.js';
import { MAX_CONFIG_BYTES, MAX_TREE_ENTRIES, tooLarge } from '../limits.js';
import { quote } from '../report.js';
import { toDataUrl } from '../url.js';

/** `path` is relative to the tree's top, which itself is '.'. */
export type TreeEntry =
  | { kind: 'directory'; path: string }
  | { kind: 'file'; path: string; executable: boolean }
  | { kind: 'link'; path: string; target: string };

/** The folder that Butane's `local` fields read. Each method throws a Fault that has no place yet. */
export interface LocalFiles {
  dataUrl(name: string): string;
  text(name: string): string;
  /** Each folder comes before what it holds, and links are not followed. */
  tree(name: string): readonly TreeEntry[];
}

const EXECUTE_BITS = 0o111;
const MAX_CACHED_ENTRIES = 2 * MAX_TREE_ENTRIES;
const utf8 = new TextDecoder('utf-8', { fatal: true });

const NOT_FOUND: [string, string] = ['does not exist', 'Names are relative to the files folder.'];
const READ_FAULTS: Record<string, [problem: string, hint: string]> = {
  ENOENT: NOT_FOUND,
  ENOTDIR: NOT_FOUND,
  EACCES: ['may not be read', 'Let the user that runs firesteel read it.'],
  ERR_ENCODING_INVALID_ENCODED_DATA: ['is not UTF-8 text', 'Save it as UTF-8.'],
};

/** Remembers what it has read: make a new one when anything in the folder changes. */
export function localFiles(directory: string): LocalFiles {
  const texts = new LRUCache<string, string>({
    maxSize: MAX_CONFIG_BYTES,
    sizeCalculation: (value, key) => value.length + key.length,
  });
  const trees = new LRUCache<string, TreeEntry[]>({
    maxSize: MAX_CACHED_ENTRIES,
    sizeCalculation: (tree) => tree.length,
  });

  function confined(name: string): string {
    const top = realpathSync.native(directory);
    const isInside = (path: string) => join(path, sep).startsWith(join(top, sep));
    const written = join(top, name);
    const real = isInside(written) && realpathSync.native(written);
    if (real && isInside(real)) return real;
    const how = real ? 'is a link that leads' : 'lies';
    throw fault(undefined, `${quote(name)} ${how} outside the files folder`, `Move it into ${resolve(directory)}.`);
  }

  function remembered<T extends {}>(
    cache: LRUCache<string, T>,
    key: string,
    name: string,
    read: (path: string) => T,
  ): T {
    const known = cache.get(key);
    if (known !== undefined) return known;
    try {
      const value = read(confined(name));
      cache.set(key, value);
      return value;
    } catch (thrown) {
      const code = errorCode(thrown);
      if (thrown instanceof Fault || !code) throw thrown;
      const [problem, hint] = READ_FAULTS[code] ?? [`cannot be read (${code})`, 'Check the name and any links in it.'];
      throw fault(undefined, `${quote(name)} in ${directory} ${problem}`, hint);
    }
  }

  return {
    dataUrl: (name) => remembered(texts, `url:${name}`, name, (path) => toDataUrl(readBytes(path, name))),
    text: (name) => remembered(texts, `text:${name}`, name, (path) => utf8.decode(readBytes(path, name))),
    tree: (name) => remembered(trees, name, name, (path) => listTree(path, name)),
  };
}

function readBytes(path: string, name: string): Buffer {
  const stats = statSync(path);
  // Opening a pipe would block the process.
  if (!stats.isFile()) throw fault(undefined, `${quote(name)} is not a file`, 'Name a file; "trees" embeds a folder.');
  if (stats.size > MAX_SOURCE_BYTES) throw tooLarge(undefined, quote(name), MAX_SOURCE_BYTES);
  return readFileSync(path);
}

function listTree(top: string, name: string): TreeEntry[] {
  if (!statSync(top).isDirectory()) {
    throw fault(undefined, `${quote(name)} is not a folder`, 'Name a folder; "files" embeds a single file.');
  }
  const entries: TreeEntry[] = [];
  const visit = (path: string) => {
    if (entries.length >= MAX_TREE_ENTRIES) {
      throw fault(
        undefined,
        `${quote(name)} holds more than ${MAX_TREE_ENTRIES} entries`,
        'Serve an archive from assets/.',
      );
    }
    const full = join(top, path);
    const stats = lstatSync(full);
    if (stats.isFile()) {
      entries.push({ kind: 'file', path, executable: (stats.mode & EXECUTE_BITS) !== 0 });
    } else if (stats.isSymbolicLink()) {
      entries.push({ kind: 'link', path, target: readlinkSync(full) });
    } else if (stats.isDirectory()) {
      entries.push({ kind: 'directory', path });
      for (const child of readdirSync(full).sort()) visit(posix.join(path, child));
    } else {
      throw fault(undefined, `${quote(posix.join(name, path))} is no file, folder or link`, 'Remove it from the tree.');
    }
  };
  visit('.');
  return entries;
}
