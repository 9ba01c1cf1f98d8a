import type { Content } from './content.js';

const NUL = 0x00;
const LF = 0x0a;
const CR = 0x0d;
const SEGMENT_BYTES = 64 * 1024;

/** RFC 764: a line ends with CR LF, and a CR of the text's own is followed by NUL. A client can undo both. */
function toNetascii(text: Buffer): Buffer {
  const encoded = Buffer.allocUnsafe(text.length * 2);
  let end = 0;
  for (let index = 0; index < text.length; index++) {
    const byte = text[index] as number;
    if (byte === LF) encoded[end++] = CR;
    encoded[end++] = byte;
    if (byte === CR) encoded[end++] = NUL;
  }
  return encoded.subarray(0, end);
}

/** Where each segment of `content` starts once it is in netascii, and lastly the whole size. */
export async function netasciiOffsets(content: Content): Promise<number[]> {
  const offsets = [0];
  for (let position = 0, end = 0; position < content.size; position += SEGMENT_BYTES) {
    end += toNetascii(await content.read(position, SEGMENT_BYTES)).length;
    offsets.push(end);
  }
  return offsets;
}

/** `content` in netascii, converted as it is read. */
export function asNetascii(content: Content, offsets: readonly number[]): Content {
  const size = offsets.at(-1) ?? 0;
  return {
    key: `${content.key} netascii`,
    size,
    async read(position, length) {
      const end = Math.min(position + length, size);
      const first = offsets.findLastIndex((offset) => offset <= position);
      const segments = offsets.findIndex((offset) => offset >= end) - first;
      const encoded = toNetascii(
        await content.read(Math.min(first * SEGMENT_BYTES, content.size), segments * SEGMENT_BYTES),
      );
      const start = offsets[first] ?? 0;
      return encoded.subarray(position - start, end - start);
    },
  };
}
