import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Architecture, Os } from '../model/os.js';
import { fault } from '../source/diagnostic.js';
import { isFile } from './folder.js';
import type { Part } from './layout.js';
import { sha256Of, writeRecord } from './records.js';
import type { Remote } from './remote.js';
import { beside, withLock } from './storage.js';
import { completePartial, removePartial } from './transfer.js';

/** Where a file comes from, and how to tell that it is the right one. */
export interface Download {
  url: string;
  /** What vouches for the file, for people to read. */
  proof: string;
  /** Says what is wrong with the file, if anything is. */
  objection(file: string, sha256: string): Promise<string | undefined>;
}

/** The makers of an OS, or a mirror of them. */
export interface Publisher {
  currentVersion(os: Os, arch: Architecture): Promise<string>;
  download(os: Os, arch: Architecture, part: Part): Promise<Download>;
}

export type ProgressListener = (path: string, received: number, total: number | undefined) => void;

export function byChecksum(url: string, expected: string, origin: string): Download {
  return {
    url,
    proof: `SHA-256 from ${origin}`,
    objection: async (_file, actual) =>
      actual === expected.toLowerCase() ? undefined : `its SHA-256 is ${actual}, where ${origin} has ${expected}`,
  };
}

export interface DownloaderOptions {
  root: string;
  remote: Remote;
  maxBytes: number;
  signal: AbortSignal;
  log: Logger;
  onProgress?: ProgressListener | undefined;
}

/** Puts a checked file at `path`, unless another process does so first. No other bytes ever have that name. */
export async function downloadTo(
  path: string,
  describe: () => Promise<Download>,
  options: DownloaderOptions,
): Promise<void> {
  const { root, remote, maxBytes, log } = options;
  const file = join(root, path);
  const partial = beside(file, 'partial');
  const onWait = () => log.info({ path }, `waiting for another process that is downloading ${path}`);
  const onProgress = (received: number, total: number | undefined) => options.onProgress?.(path, received, total);

  await withLock(file, { signal: options.signal, onWait }, async (signal) => {
    if (isFile(file)) return;
    const download = await describe();
    const { url, proof } = download;
    log.info({ path, url }, `downloading ${url}`);
    // Pieces that do not fit together, as when the source changed between them, earn one try from the start.
    for (let mayRestart = true; ; mayRestart = false) {
      const { resumed } = await completePartial({ remote, url, partial, maxBytes, signal, onProgress });
      const sha256 = await sha256Of(partial, signal);
      const objection = await download.objection(partial, sha256);
      signal.throwIfAborted();
      if (!objection) {
        await writeRecord(root, path, { sha256, url, proof });
        await rename(partial, file);
        await removePartial(partial);
        log.info({ path, sha256 }, `downloaded ${path} and verified it (${proof})`);
        return;
      }
      await removePartial(partial);
      if (!resumed || !mayRestart) {
        const hint = 'The file was discarded. The source, or something on the way, has a damaged or altered copy.';
        throw fault(undefined, `${url} failed verification: ${objection}`, hint);
      }
    }
  });
}
