import { createHash } from 'node:crypto';
import { type BigIntStats, fstatSync, read } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { promisify } from 'node:util';
import { fault } from '../source/diagnostic.js';

export interface OpenFile {
  handle: FileHandle;
  /** The same for all who open these bytes, and for nobody else. */
  identity: string;
}

/** A file, or bytes that were made for one request. */
export type Source = OpenFile | Buffer;

/** A source as any thread can read it, for as long as its handle is open. */
export type Readable = { fd: number; identity: string } | Buffer;

const readFrom = promisify(read);
/** The kernel has an open file's status at hand, so a trip to the thread pool would cost many times the call. */
const statusOf = (fd: number) => fstatSync(fd, { bigint: true });

/** Bytes that never change: a read fails rather than return others. */
export interface Content {
  /** Equal keys mean equal bytes. */
  key: string;
  size: number;
  /** Short only at the end. */
  read(position: number, length: number): Promise<Buffer>;
}

/** A writer can put mtime back, but not ctime. That moves too when the file is unlinked, which harms no reader. */
export function rewritten(before: BigIntStats, now: BigIntStats): boolean {
  if (now.size !== before.size || now.mtimeNs !== before.mtimeNs) return true;
  return now.ctimeNs !== before.ctimeNs && now.nlink === before.nlink;
}

export function contentOf(source: Readable): Content {
  if (Buffer.isBuffer(source)) {
    const key = createHash('sha256').update(source).digest('base64');
    return { key, size: source.length, read: async (position, length) => source.subarray(position, position + length) };
  }
  const { fd, identity } = source;
  const opened = statusOf(fd);
  const size = Number(opened.size);
  return {
    key: `${identity} ${size} ${opened.ctimeNs}`,
    size,
    async read(position, length) {
      const bytes = Buffer.allocUnsafeSlow(Math.min(length, size - position));
      const { bytesRead } = await readFrom(fd, bytes, 0, bytes.length, position);
      if (bytesRead < bytes.length || rewritten(opened, statusOf(fd))) {
        throw fault(
          undefined,
          'the file changed while it was being sent',
          'To replace a file that is in use, write the new one beside it and rename it over the old.',
        );
      }
      return bytes;
    },
  };
}
