import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { errorCode } from '../source/diagnostic.js';
import { BOOKKEEPING } from './layout.js';
import { writeJson } from './storage.js';

const FORMAT = 1;
const EXTENSION = '.json';
export const READ_BYTES = 1024 * 1024;

const storedRecord = z.object({ format: z.literal(FORMAT), sha256: z.string(), url: z.string(), proof: z.string() });

/** What a file was when it passed its check, so that it can be checked again without the network. */
export type DownloadRecord = Omit<z.infer<typeof storedRecord>, 'format'>;

const recordsFolder = (root: string): string => join(root, BOOKKEEPING, 'records');
const recordFile = (root: string, path: string): string => join(recordsFolder(root), `${path}${EXTENSION}`);

export async function sha256Of(file: string, signal?: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file, { highWaterMark: READ_BYTES, signal })) hash.update(chunk);
  return hash.digest('hex');
}

export function writeRecord(root: string, path: string, record: DownloadRecord): Promise<void> {
  return writeJson(recordFile(root, path), { format: FORMAT, ...record });
}

/** undefined if the record cannot be read. */
export async function readRecord(root: string, path: string): Promise<DownloadRecord | undefined> {
  try {
    return storedRecord.parse(JSON.parse(await readFile(recordFile(root, path), 'utf8')));
  } catch {
    return undefined;
  }
}

/** The path of each file that was ever downloaded, whether or not it is still there. */
export async function recordedPaths(root: string): Promise<string[]> {
  const names = await readdir(recordsFolder(root), { recursive: true }).catch((thrown: unknown) => {
    if (errorCode(thrown) === 'ENOENT') return [];
    throw thrown;
  });
  return names.filter((name) => name.endsWith(EXTENSION)).map((name) => name.slice(0, -EXTENSION.length));
}
