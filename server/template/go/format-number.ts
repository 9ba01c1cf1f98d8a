import type { Directive } from './directive.js';

const DEFAULT_PRECISION = 6;
const FRACTION_BITS = 52;
const FRACTION_NIBBLES = FRACTION_BITS / 4;
const EXPONENT_BIAS = 1023;
const SMALLEST_PLAIN_EXPONENT = -4;

export const BASES: Record<string, number> = { v: 10, d: 10, b: 2, o: 8, O: 8, x: 16, X: 16 };

function signOf(negative: boolean, { plus, space }: Directive): string {
  if (negative) return '-';
  if (plus) return '+';
  return space ? ' ' : '';
}

/** The width that zeros fill, after the sign. */
function zeroWidth({ zero, minus, width = 0 }: Directive, sign: string): number {
  return zero && !minus ? width - sign.length : 0;
}

/** With any zeros that pad it, but no spaces. */
export function formatInteger(value: bigint, directive: Directive): string {
  const { verb, precision, sharp } = directive;
  if (precision === 0 && value === 0n) return '';
  const sign = signOf(value < 0n, directive);
  const base = BASES[verb];
  let digits = (value < 0n ? -value : value).toString(base).padStart(precision ?? zeroWidth(directive, sign), '0');
  if (sharp && base === 8 && !digits.startsWith('0')) digits = `0${digits}`;
  if (sharp && (base === 2 || base === 16)) digits = `0${verb}${digits}`;
  if (verb === 'O') digits = `0o${digits}`;
  return sign + (verb === 'X' ? digits.toUpperCase() : digits);
}

/** A double as mantissa × 2^exponent. */
function binaryParts(magnitude: number): { mantissa: bigint; exponent: number } {
  const bits = new BigUint64Array(Float64Array.of(magnitude).buffer)[0] ?? 0n;
  const biased = Number(bits >> BigInt(FRACTION_BITS));
  const leadingBit = biased === 0 ? 0n : 1n << BigInt(FRACTION_BITS);
  return {
    mantissa: BigInt.asUintN(FRACTION_BITS, bits) | leadingBit,
    exponent: Math.max(biased, 1) - EXPONENT_BIAS - FRACTION_BITS,
  };
}

/** Go rounds a tie to even, where toFixed and toPrecision round it up. */
function divideToEven(value: bigint, divisor: bigint): bigint {
  const [quotient, twiceRest] = [value / divisor, (value % divisor) * 2n];
  return twiceRest > divisor || (twiceRest === divisor && quotient % 2n === 1n) ? quotient + 1n : quotient;
}

/** 0.digits × 10^point, with no zeros at the end of the digits. */
interface Decimal {
  digits: string;
  point: number;
}

function decimalOf(integer: bigint, powerOfTen: number): Decimal {
  if (integer === 0n) return { digits: '', point: 1 };
  const digits = String(integer);
  return { digits: digits.replace(/(?<!0)0+$/, ''), point: digits.length + powerOfTen };
}

function exactDecimal(magnitude: number | bigint): Decimal {
  if (typeof magnitude === 'bigint') return decimalOf(magnitude, 0);
  const { mantissa, exponent } = binaryParts(magnitude);
  if (exponent >= 0) return decimalOf(mantissa << BigInt(exponent), 0);
  return decimalOf(mantissa * 5n ** BigInt(-exponent), exponent);
}

/** The fewest digits that read back as the same number. */
function shortestDecimal(magnitude: number | bigint): Decimal {
  if (typeof magnitude === 'bigint' || magnitude === 0) return decimalOf(BigInt(magnitude), 0);
  const [digits = '', exponent] = magnitude.toExponential().replace('.', '').split('e');
  return { digits, point: Number(exponent) + 1 };
}

function rounded(decimal: Decimal, kept: number): Decimal {
  const dropped = decimal.digits.length - kept;
  if (dropped <= 0) return decimal;
  return decimalOf(divideToEven(BigInt(decimal.digits), 10n ** BigInt(dropped)), decimal.point - kept);
}

function exponentOf(letter: string, exponent: number, digits = 2): string {
  return `${letter}${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(digits, '0')}`;
}

/** What stands before the point, after it, and after the digits. */
type Numeral = [whole: string, fraction: string, exponent: string];

function scientific({ digits, point }: Decimal, places = 0): Numeral {
  return [digits[0] ?? '0', digits.slice(1).padEnd(places, '0'), exponentOf('e', point - 1)];
}

function positional({ digits, point }: Decimal, places = 0): Numeral {
  if (point <= 0) return ['0', ('0'.repeat(-point) + digits).padEnd(places, '0'), ''];
  return [digits.slice(0, point).padEnd(point, '0'), digits.slice(point).padEnd(places, '0'), ''];
}

function compact(magnitude: number | bigint, { verb, precision }: Directive, asTyped: boolean): Numeral {
  const significant = Math.max(1, precision ?? DEFAULT_PRECISION);
  const decimal = precision === undefined ? shortestDecimal(magnitude) : rounded(exactDecimal(magnitude), significant);
  if (asTyped && verb === 'v' && precision === undefined) return positional(decimal);
  const exponent = decimal.point - 1;
  return exponent < SMALLEST_PLAIN_EXPONENT || exponent >= significant ? scientific(decimal) : positional(decimal);
}

function hexadecimal(magnitude: number, precision: number | undefined): Numeral {
  if (magnitude === 0) return ['0x0', '0'.repeat(precision ?? 0), exponentOf('p', 0)];
  const { mantissa, exponent } = binaryParts(magnitude);
  const shift = FRACTION_BITS + 1 - mantissa.toString(2).length;
  const dropped = Math.max(0, FRACTION_NIBBLES - (precision ?? FRACTION_NIBBLES));
  const digits = divideToEven(mantissa << BigInt(shift), 16n ** BigInt(dropped)).toString(16);
  const carry = digits.startsWith('2') ? 1 : 0;
  const fraction = digits.slice(1).replace(/0+$/, '');
  return ['0x1', fraction.padEnd(precision ?? 0, '0'), exponentOf('p', exponent + FRACTION_BITS - shift + carry)];
}

function numeralOf(magnitude: number | bigint, directive: Directive, asTyped: boolean): Numeral {
  const places = directive.precision ?? DEFAULT_PRECISION;
  switch (directive.verb.toLowerCase()) {
    case 'e':
      return scientific(rounded(exactDecimal(magnitude), places + 1), places);
    case 'f': {
      const exact = exactDecimal(magnitude);
      return positional(rounded(exact, exact.point + places), places);
    }
    case 'x':
      return hexadecimal(Number(magnitude), directive.precision);
    case 'b': {
      const { mantissa, exponent } = binaryParts(Number(magnitude));
      return [String(mantissa), '', exponentOf('p', exponent, 1)];
    }
    default:
      return compact(magnitude, directive, asTyped);
  }
}

/** With any zeros that pad it, but no spaces. `asTyped` keeps `%v` from writing an exponent. */
export function formatFloat(value: number | bigint, directive: Directive, asTyped = false): string {
  const { verb, sharp, precision = DEFAULT_PRECISION } = directive;
  const negative = value < 0 || Object.is(value, -0);
  let [whole, fraction, exponent] = numeralOf(negative ? -value : value, directive, asTyped);
  if (sharp && 'vgGx'.includes(verb)) {
    const significant = (whole + fraction).replace(/^0+/, '').length || 1;
    fraction += '0'.repeat(Math.max(0, precision - significant));
  }
  const numeral = `${whole}${fraction || (sharp && verb !== 'b') ? '.' : ''}${fraction}${exponent}`;
  const sign = signOf(negative, directive);
  return sign + ('EGX'.includes(verb) ? numeral.toUpperCase() : numeral).padStart(zeroWidth(directive, sign), '0');
}
