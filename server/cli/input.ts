import type { Readable } from 'node:stream';
import { fault } from '../source/diagnostic.js';

const MIB = 1024 ** 2;

/** All of a stream, which might never end. Throws a Fault with `hint` if it is longer than `mostBytes`. */
export async function readAtMost(stream: Readable, mostBytes: number, file: string, hint: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    if (bytes > mostBytes) throw fault({ file }, `the input is larger than ${mostBytes / MIB} MiB`, hint);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
