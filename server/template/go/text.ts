import { isUtf8 } from 'node:buffer';
import { MAX_SOURCE_BYTES } from '../../source/source-file.js';
import { ITEM_EFFORT, type Rendering } from './rendering.js';

/** Go's strings are bytes. These are held one to a character, so that lengths, slices and order come out as Go's. */
export type Bytes = string;

const NOT_ASCII = /[^\0-\x7f]/;

/** A pattern for one well-formed UTF-8 sequence of two bytes or more (RFC 3629, section 4). */
export const MULTIBYTE =
  '[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]|' +
  '(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3][\x80-\xbf])[\x80-\xbf]{2}';

export function encode(text: string): Bytes {
  return NOT_ASCII.test(text) ? Buffer.from(text).toString('latin1') : text;
}

/** Undefined if the bytes are not UTF-8. */
export function decode(bytes: Bytes): string | undefined {
  if (!NOT_ASCII.test(bytes)) return bytes;
  const buffer = Buffer.from(bytes, 'latin1');
  return isUtf8(buffer) ? buffer.toString() : undefined;
}

/** The first `limit` characters, as a number of characters and of bytes. A stray byte is a character. */
export function measure(bytes: Bytes, limit: number): { characters: number; end: number } {
  const multibyte = new RegExp(MULTIBYTE, 'y');
  let [characters, end] = [0, 0];
  for (; characters < limit && end < bytes.length; characters++) {
    multibyte.lastIndex = end;
    end = bytes.charCodeAt(end) > 0x7f && multibyte.test(bytes) ? multibyte.lastIndex : end + 1;
  }
  return { characters, end };
}

/**
 * Who wrote a piece of a string. An `escape` is a backslash sequence that stands for one of the client's characters.
 * While whole it is written as the operator's, so that a reader of quoted YAML or JSON turns it back into that
 * character; whatever is made from it is the client's.
 */
export type Origin = 'operator' | 'client' | 'escape';

export interface Piece {
  bytes: Bytes;
  origin: Origin;
}

/** The origin of what is made from a piece. */
export function madeFrom(origin: Origin): Origin {
  return origin === 'operator' ? origin : 'client';
}

/** A string that a template made. It is added to while it is made, and never after. */
export class Text {
  readonly pieces: Piece[] = [];
  length = 0;
  readonly #rendering: Rendering;

  constructor(rendering: Rendering) {
    this.#rendering = rendering;
  }

  /** An empty piece of the client's is kept: it tells a reader that a value stands here. */
  add(bytes: Bytes, origin: Origin = 'operator'): this {
    this.#rendering.spend(ITEM_EFFORT);
    this.length += bytes.length;
    if (this.length > MAX_SOURCE_BYTES) {
      throw this.#rendering.fault('this text grows beyond 16 MiB', 'Look for a variable that grows inside a loop.');
    }
    const last = this.pieces.at(-1);
    if (last?.origin === origin) last.bytes += bytes;
    else if (bytes !== '' || origin === 'client') this.pieces.push({ bytes, origin });
    return this;
  }

  append(other: Text): this {
    for (const { bytes, origin } of other.pieces) this.add(bytes, origin);
    return this;
  }

  bytes(): Bytes {
    this.#rendering.spend(this.length + this.pieces.length * ITEM_EFFORT);
    return this.pieces.reduce((all, piece) => all + piece.bytes, '');
  }

  /** The client's, if any piece is. */
  origin(): Origin {
    this.#rendering.spend(this.pieces.length);
    return this.pieces.every((piece) => piece.origin === 'operator') ? 'operator' : 'client';
  }

  slice(start: number, end: number): Text {
    this.#rendering.spend(this.length + this.pieces.length);
    const part = new Text(this.#rendering);
    let position = 0;
    for (const { bytes, origin } of this.pieces) {
      const kept = bytes.slice(Math.max(0, start - position), Math.max(0, end - position));
      if (kept !== '' || this.pieces.length === 1) part.add(kept, kept === bytes ? origin : madeFrom(origin));
      position += bytes.length;
    }
    return part;
  }
}
