import { ITEM_EFFORT, type Rendering } from './rendering.js';
import { type Bytes, decode, encode, MULTIBYTE, madeFrom, Text } from './text.js';

const PRINTABLE = /^[\p{L}\p{M}\p{N}\p{P}\p{S} ]$/u;
const MAY_NEED_ESCAPE = new RegExp(`${MULTIBYTE}|[^ -~]|["'\\\\<>&=]`, 'g');
const MULTIBYTE_EFFORT = 4 * ITEM_EFFORT;

/** The characters that Go writes as a backslash and a letter. */
export const ESCAPE_LETTERS: ReadonlyMap<string, string> = new Map(
  Object.entries({ '\x07': 'a', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '\v': 'v' }),
);

/** The escapes that Go, JavaScript, JSON and YAML all read alike. */
const PORTABLE_ESCAPE = /^\\(?:["\\bfnrt]|u\w{4})$/;

export function isPrintable(character: string): boolean {
  return PRINTABLE.test(character);
}

function hex(code: number, digits: number): string {
  return code.toString(16).padStart(digits, '0');
}

function portable(sequence: string, character: string): string {
  if (PORTABLE_ESCAPE.test(sequence)) return sequence;
  return character.replace(/./gs, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`);
}

/** Gives the escape for a character, or undefined to keep it. For a stray byte there is no `character`. */
type Escaper = (character: string | undefined, code: number) => string | undefined;

function withBackslashes(text: Text, escaper: Escaper, rendering: Rendering): Text {
  rendering.spend(text.length);
  const escaped = new Text(rendering);
  for (const { bytes, origin } of text.pieces) {
    let done = 0;
    for (const { 0: found, index } of bytes.matchAll(MAY_NEED_ESCAPE)) {
      rendering.spend(found.length > 1 ? MULTIBYTE_EFFORT : ITEM_EFFORT);
      const character = decode(found);
      const sequence = escaper(character, (character ?? found).codePointAt(0) ?? 0);
      if (sequence === undefined) continue;
      if (index > done) escaped.add(bytes.slice(done, index), madeFrom(origin));
      if (origin === 'operator') escaped.add(sequence);
      else escaped.add(portable(sequence, character ?? '\ufffd'), 'escape');
      done = index + found.length;
    }
    if (done === 0 || done < bytes.length) escaped.add(bytes.slice(done), madeFrom(origin));
  }
  return escaped;
}

/** A Go string or character literal. */
export function quote(text: Text, mark: '"' | "'", asciiOnly: boolean, rendering: Rendering): Text {
  const escaper: Escaper = (character, code) => {
    if (character === undefined) return `\\x${hex(code, 2)}`;
    if (character === mark || character === '\\') return `\\${character}`;
    if (isPrintable(character) && (code < 0x80 || !asciiOnly)) return undefined;
    if (code < 0x80) return `\\${ESCAPE_LETTERS.get(character) ?? `x${hex(code, 2)}`}`;
    return code > 0xffff ? `\\U${hex(code, 8)}` : `\\u${hex(code, 4)}`;
  };
  return new Text(rendering)
    .add(mark)
    .append(withBackslashes(text, escaper, rendering))
    .add(mark);
}

export function canBackquote(text: Text): boolean {
  const characters = decode(text.bytes());
  return characters !== undefined && !/[^\t -~\x80-\uffff]|[`\ufeff]/.test(characters);
}

export function escapeJs(text: Text, rendering: Rendering): Text {
  const escaper: Escaper = (character, code) => {
    if (character === undefined || character === '\x7f') return undefined;
    if (`\\'"`.includes(character)) return `\\${character}`;
    return isPrintable(character) && !'<>&='.includes(character) ? undefined : `\\u${hex(code, 4).toUpperCase()}`;
  };
  return withBackslashes(text, escaper, rendering);
}

/** Replaces single bytes. What replaces a client's byte is the client's too. */
export function replaceBytes(text: Text, pattern: RegExp, replace: (byte: Bytes) => Bytes, rendering: Rendering): Text {
  rendering.spend(text.length);
  const replaced = new Text(rendering);
  const counted = (byte: Bytes) => {
    rendering.spend(ITEM_EFFORT);
    return replace(byte);
  };
  for (const { bytes, origin } of text.pieces) replaced.add(bytes.replace(pattern, counted), madeFrom(origin));
  return replaced;
}

export function hexOfByte(byte: Bytes): string {
  return hex(byte.charCodeAt(0), 2);
}

const ENTITIES: Record<string, Bytes> = {
  '"': '&#34;',
  "'": '&#39;',
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '\0': encode('\ufffd'),
};

export function escapeHtml(text: Text, rendering: Rendering): Text {
  return replaceBytes(text, /["'&<>\0]/g, (byte) => ENTITIES[byte] ?? byte, rendering);
}

export function escapeQuery(text: Text, rendering: Rendering): Text {
  const percentEncode = (byte: Bytes) => (byte === ' ' ? '+' : `%${hexOfByte(byte).toUpperCase()}`);
  return replaceBytes(text, /[^\w.~-]/g, percentEncode, rendering);
}
