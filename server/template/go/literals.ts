import { ESCAPE_LETTERS } from './escapes.js';
import { Float, Int } from './terms.js';
import { type Bytes, decode, encode } from './text.js';

const MAX_NUMBER_LENGTH = 1000;
const MAX_CODE_POINT = 0x10ffff;

const INTEGER = /^(?:0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/;
const DECIMAL = /^(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?$/;
const HEX_FLOAT = /^0x(?=\.?[\da-f])([\da-f]*)\.?([\da-f]*)p([-+]?\d+)$/;
/** An underscore stands between digits, or after the base. */
const STRAY_UNDERSCORE = /(?<!\d|^0[ob])_|_(?!\d)/;
const STRAY_HEX_UNDERSCORE = /(?<![\da-fx])_|_(?![\da-f])/;

/** Splits off the sign and drops the underscores. The digits are empty if an underscore is misplaced. */
function unsigned(written: string): [negative: boolean, digits: string] {
  const digits = written.toLowerCase().replace(/^[-+]/, '');
  const stray = digits.startsWith('0x') ? STRAY_HEX_UNDERSCORE : STRAY_UNDERSCORE;
  return [written.startsWith('-'), stray.test(digits) ? '' : digits.replaceAll('_', '')];
}

function floatOf(written: string): number | undefined {
  const [negative, digits] = unsigned(written);
  const [isHex, whole, fraction = '', exponent] = HEX_FLOAT.exec(digits) ?? [];
  if (!isHex && !DECIMAL.test(digits)) return undefined;
  // Scaled in two halves, since 2 to the whole power may be out of range where the result is not.
  const power = Number(exponent) - 4 * fraction.length;
  const half = Math.trunc(power / 2);
  const magnitude = isHex ? Number(`0x${whole}${fraction}`) * 2 ** half * 2 ** (power - half) : Number(digits);
  if (!Number.isFinite(magnitude)) return undefined;
  return negative ? -magnitude : magnitude;
}

/** A number in any of Go's spellings, or undefined. */
export function parseNumber(written: string): Int | Float | undefined {
  if (written.length > MAX_NUMBER_LENGTH) return undefined;
  if (written.endsWith('i')) {
    const [, real = '0', imaginary = ''] = /^(.*[^eEpP](?=[-+]))?(.*)i$/.exec(written) ?? [];
    const [value, part] = [floatOf(real), floatOf(imaginary)];
    return value === undefined || part === undefined ? undefined : new Float(value, part);
  }
  const [negative, digits] = unsigned(written);
  if (INTEGER.test(digits)) return new Int(BigInt(digits.replace(/^0(?=\d)/, '0o')) * (negative ? -1n : 1n));
  const value = /[.ep]/.test(digits) ? floatOf(written) : undefined;
  return value === undefined ? undefined : new Float(value);
}

const ESCAPE = /\\(?:[0-3][0-7]{2}|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)/gs;
const LETTER_MEANINGS = new Map(Array.from(ESCAPE_LETTERS, ([character, letter]) => [letter, character]));

function meaningOf(sequence: string, mark: string): Bytes | undefined {
  const letter = sequence.charAt(1);
  if (sequence.length === 2) return letter === mark || letter === '\\' ? letter : LETTER_MEANINGS.get(letter);
  if (/\d/.test(letter)) return String.fromCharCode(Number.parseInt(sequence.slice(1), 8));
  const code = Number.parseInt(sequence.slice(2), 16);
  if (letter === 'x') return String.fromCharCode(code);
  return code > MAX_CODE_POINT || (code >= 0xd800 && code <= 0xdfff) ? undefined : encode(String.fromCodePoint(code));
}

/** What a literal in quotes of any kind stands for; undefined if an escape is wrong. */
export function unquote(written: string): Bytes | undefined {
  const mark = written.charAt(0);
  const inner = encode(written.slice(1, -1));
  if (mark === '`') return inner.replaceAll('\r', '');
  let isValid = true;
  const bytes = inner.replace(ESCAPE, (sequence) => {
    const meaning = meaningOf(sequence, mark);
    isValid &&= meaning !== undefined;
    return meaning ?? '';
  });
  return isValid ? bytes : undefined;
}

/** The code of a constant such as 'a', or undefined. */
export function parseCharacter(written: string): Int | undefined {
  const bytes = /^'(?:[^\\]|\\(?:\d{3}|x..|u.{4}|U.{8}|.))'$/su.test(written) ? unquote(written) : undefined;
  return bytes === undefined ? undefined : new Int((decode(bytes) ?? bytes).codePointAt(0) ?? 0);
}
