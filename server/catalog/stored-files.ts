// A catalog's files as records of a store.
import { isUtf8 } from 'node:buffer';
import { mkdirSync, readFileSync, renameSync, rmdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { errorCode, fault } from '../source/diagnostic.js';
import type { Change } from '../store/store.js';
import type { Catalog } from './catalog.js';
import { temporaryBeside } from './editor-disk.js';
import type { Folder } from './folder.js';

export const CATALOG_PREFIX = 'catalog/';
/** Each change is made on condition that this key is as it was, so all that the change was based on is too. */
export const CATALOG_HEAD = 'catalog-head';
const FORMAT = 1;
/** A template may hold secrets, and its mode is not stored. */
const NEW_FILE_MODE = 0o600;
const READ_WRITE_BITS = 0o666;
const OWNER_EXECUTES = 0o100;
const EXECUTABLE_BITS = 0o111;
const IN_CATALOG = /^(?:groups|profiles|ignition|generic|cloud|partials)(?:\/(?!\.\.?(?:\/|$))[^/\0]+)+$/;

const storedFile = z.object({
  format: z.literal(FORMAT),
  encoding: z.enum(['utf8', 'base64']),
  content: z.string(),
  /** Butane's `trees` take a file's mode from this. */
  executable: z.boolean(),
});

export type StoredFile = z.infer<typeof storedFile>;

export function fileRecord(bytes: Uint8Array, executable: boolean): StoredFile {
  const encoding = isUtf8(bytes) ? 'utf8' : 'base64';
  return { format: FORMAT, encoding, content: Buffer.from(bytes).toString(encoding), executable };
}

export const catalogHead = (ifRevision: number): Change => ({ key: CATALOG_HEAD, value: {}, ifRevision });

function readRecord(folder: Folder<unknown>, name: string): StoredFile {
  const path = join(folder.path, name);
  try {
    return fileRecord(readFileSync(path), (statSync(path).mode & EXECUTABLE_BITS) !== 0);
  } catch (thrown) {
    const hint = 'Let this user read it, or remove it. If it is a link, check its target.';
    throw fault({ file: `${folder.name}/${name}` }, `cannot be read (${errorCode(thrown)})`, hint);
  }
}

/** A record holds what a link leads to. From a tree, machines would get that file of this host in place of the link. */
function refuseTreeLinks(folder: Folder<unknown>): void {
  const link = folder.links().find((name) => name.includes('/') && !folder.leadsToWanted(name));
  if (!link) return;
  const hint = 'If it is in a tree, write it under storage.links instead. Else put a copy in its place.';
  throw fault({ file: `${folder.name}/${link}` }, 'this is a link, which the store cannot hold', hint);
}

/** The files that a catalog has found, by their keys. Throws a Fault. */
export function filesOf(catalog: Catalog): Map<string, StoredFile> {
  refuseTreeLinks(catalog.configFiles.ignition);
  const files = new Map<string, StoredFile>();
  for (const folder of catalog.folders) {
    if (folder.fault) throw folder.fault;
    for (const name of folder.names()) files.set(`${CATALOG_PREFIX}${folder.name}/${name}`, readRecord(folder, name));
  }
  return files;
}

function removeFile(root: string, file: string): void {
  rmSync(join(root, file), { force: true });
  try {
    // A file may take the name of a folder that is left empty.
    for (let folder = dirname(file); folder.includes('/'); folder = dirname(folder)) rmdirSync(join(root, folder));
  } catch {
    // It holds other files.
  }
}

function writeFile(path: string, { encoding, content, executable }: StoredFile, isDurable: boolean): void {
  const old = statSync(path, { throwIfNoEntry: false });
  if (!old) mkdirSync(dirname(path), { recursive: true });
  const mode = ((old?.mode ?? NEW_FILE_MODE) & READ_WRITE_BITS) | (executable ? OWNER_EXECUTES : 0);
  const draft = temporaryBeside(path);
  try {
    writeFileSync(draft, Buffer.from(content, encoding), { mode, flush: isDurable });
    renameSync(draft, path);
  } catch (thrown) {
    rmSync(draft, { force: true });
    throw thrown;
  }
}

/** Makes the files under `root` as these values say, each in one step. Throws a Fault, or the system's error. */
export function writeStoredFiles(root: string, values: ReadonlyMap<string, unknown>, { isDurable = false } = {}): void {
  const files = Array.from(values, ([key, value]) => {
    const [file, { data }] = [key.slice(CATALOG_PREFIX.length), storedFile.safeParse(value)];
    if (IN_CATALOG.test(file) && (data || value === undefined)) return { file, data };
    throw fault(undefined, `the store holds ${key} in a form that this firesteel cannot read`, 'Upgrade firesteel.');
  });
  for (const { file, data } of files) if (!data) removeFile(root, file);
  for (const { file, data } of files) if (data) writeFile(join(root, file), data, isDurable);
}
