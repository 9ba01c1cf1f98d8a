import { type Directive, PLAIN } from './directive.js';
import { canBackquote, hexOfByte, isPrintable, quote, replaceBytes } from './escapes.js';
import { BASES, formatFloat, formatInteger } from './format-number.js';
import { ITEM_EFFORT, type Rendering } from './rendering.js';
import { Float, type GoMap, goType, Int, isString, sortedEntries, type Term, textOf, wholeOf } from './terms.js';
import { type Bytes, encode, madeFrom, measure, type Origin, Text } from './text.js';

const STRING_VERBS = new Set('vsqxX');
const FLOAT_VERBS = new Set('vbeEfFgGxX');
/** The verbs for which a whole number in metadata is an integer. */
const INTEGER_VERBS = new Set('dboOxXcU');
const FLOAT_EFFORT = 32 * ITEM_EFFORT;
const MAX_CODE_POINT = 0x10ffffn;

function characterOf(code: bigint): string | undefined {
  const isSurrogate = code >= 0xd800n && code <= 0xdfffn;
  return code < 0n || code > MAX_CODE_POINT || isSurrogate ? undefined : String.fromCodePoint(Number(code));
}

/** Writes values as Go's fmt does. */
export class Formatter {
  readonly text: Text;
  readonly #rendering: Rendering;

  constructor(rendering: Rendering) {
    this.#rendering = rendering;
    this.text = new Text(rendering);
  }

  argument(term: Term, directive: Directive = PLAIN): this {
    const { verb } = directive;
    if (verb === 'T' || (term === null && verb === 'v')) {
      const type = this.#textOf(goType(term));
      this.#pad(term === null ? type : this.#truncate(type, directive), directive);
    } else if (term === null || verb === 'p' || verb === 'w') this.#wrongVerb(term, directive);
    else this.#value(term, directive);
    return this;
  }

  /** `type=value`, as in the notes on a wrong verb or an extra argument. */
  typed(term: Term, directive: Directive = PLAIN): void {
    this.text.add(goType(term));
    if (term === null) return;
    this.text.add('=');
    this.#value(typeof term === 'number' ? new Float(term) : term, { ...directive, verb: 'v' });
  }

  #wrongVerb(term: Term, directive: Directive): void {
    this.text.add(`%!${directive.verb}(`);
    this.typed(term, directive);
    this.text.add(')');
  }

  #value(term: Term, directive: Directive): void {
    const { verb } = directive;
    if (term === null) this.text.add(directive.goSyntax ? 'interface {}(nil)' : '<nil>');
    else if (isString(term)) {
      if (STRING_VERBS.has(verb)) this.#pad(this.#string(textOf(term, this.#rendering), directive), directive);
      else this.#wrongVerb(term, directive);
    } else if (typeof term === 'boolean') {
      if (verb === 'v' || verb === 't') this.#pad(this.#textOf(String(term)), directive);
      else this.#wrongVerb(term, directive);
    } else if (term instanceof Int) this.#integer(term, directive);
    else if (typeof term !== 'object' || term instanceof Float) this.#number(term, directive);
    else if (Array.isArray(term)) this.#list(term, directive);
    else this.#map(term, directive);
  }

  #list(list: readonly Term[], directive: Directive): void {
    this.text.add(directive.goSyntax ? `${goType([])}{` : '[');
    for (const [index, item] of list.entries()) {
      if (index > 0) this.text.add(directive.goSyntax ? ', ' : ' ');
      this.#value(item, directive);
    }
    this.text.add(directive.goSyntax ? '}' : ']');
  }

  #map(map: GoMap, directive: Directive): void {
    this.text.add(directive.goSyntax ? `${goType(map)}{` : 'map[');
    let separator = '';
    for (const [key, value] of sortedEntries(map, this.#rendering)) {
      this.text.add(separator);
      this.#value(key, directive);
      this.text.add(':');
      this.#value(value, directive);
      separator = directive.goSyntax ? ', ' : ' ';
    }
    this.text.add(directive.goSyntax ? '}' : ']');
  }

  #string(whole: Text, directive: Directive): Text {
    const { verb, sharp, goSyntax, plus = false } = directive;
    if (verb === 'x' || verb === 'X') return this.#hexBytes(whole, directive);
    const text = this.#truncate(whole, directive);
    if (verb !== 'q' && !goSyntax) return text;
    if (sharp && canBackquote(text)) return this.#textOf('`').append(text).add('`');
    return quote(text, '"', plus, this.#rendering);
  }

  #hexBytes(text: Text, { verb, precision = text.length, sharp, space }: Directive): Text {
    const prefix = sharp ? '0x' : '';
    let before = prefix;
    const write = (byte: Bytes) => {
      const digits = before + hexOfByte(byte);
      before = space ? ` ${prefix}` : '';
      return verb === 'X' ? digits.toUpperCase() : digits;
    };
    return replaceBytes(text.slice(0, precision), /./gs, write, this.#rendering);
  }

  #integer(int: Int, directive: Directive): void {
    const { verb, plus = false, sharp, precision = 0 } = directive;
    const { value, origin } = int;
    if (verb === 'c' || verb === 'q') {
      const character = this.#textOf(encode(characterOf(value) ?? '\ufffd'), origin);
      this.#pad(verb === 'c' ? character : quote(character, "'", plus, this.#rendering), directive);
    } else if (verb === 'U') {
      const code = BigInt.asUintN(64, value).toString(16).toUpperCase().padStart(Math.max(4, precision), '0');
      const character = characterOf(value) ?? '';
      const shown = sharp && isPrintable(character) ? ` '${encode(character)}'` : '';
      this.#numeral(`U+${code}${shown}`, directive, origin);
    } else if (Object.hasOwn(BASES, verb)) {
      const asHex = directive.goSyntax && int.type === 'uint8';
      const digits = formatInteger(value, asHex ? { ...directive, verb: 'x', sharp: true } : directive);
      this.#numeral(digits, directive, origin);
    } else this.#wrongVerb(int, directive);
  }

  #number(term: number | bigint | Float, directive: Directive): void {
    const whole = wholeOf(term);
    if (whole && INTEGER_VERBS.has(directive.verb)) this.#integer(whole, directive);
    else if (!FLOAT_VERBS.has(directive.verb)) this.#wrongVerb(term, directive);
    else if (!(term instanceof Float)) this.#float(term, directive, whole !== undefined);
    else if (term.imaginary === undefined) this.#float(term.value, directive);
    else {
      this.text.add('(');
      this.#float(term.value, directive);
      this.#float(term.imaginary, { ...directive, plus: true });
      this.text.add('i)');
    }
  }

  #float(value: number | bigint, directive: Directive, asTyped = false): void {
    this.#rendering.spend(directive === PLAIN ? ITEM_EFFORT : FLOAT_EFFORT);
    this.#numeral(formatFloat(value, directive, asTyped), directive);
  }

  #numeral(numeral: Bytes, directive: Directive, origin?: Origin): void {
    this.#rendering.spend(numeral.length);
    this.#pad(this.#textOf(numeral, origin), directive, ' ');
  }

  #textOf(bytes: Bytes, origin?: Origin): Text {
    return new Text(this.#rendering).add(bytes, origin);
  }

  #truncate(text: Text, { precision }: Directive): Text {
    return precision === undefined ? text : text.slice(0, this.#measure(text, precision).end);
  }

  #measure(text: Text, limit: number): ReturnType<typeof measure> {
    this.#rendering.spend(Math.min(limit, text.length) * ITEM_EFFORT);
    return measure(text.bytes(), limit);
  }

  #pad(text: Text, { width, minus, zero }: Directive, filler = zero ? '0' : ' '): void {
    const missing = width ? width - this.#measure(text, width).characters : 0;
    // Spaces before a client's text could be indentation of the client's choosing.
    if (missing > 0 && !minus) this.text.add(filler.repeat(missing), madeFrom(text.pieces[0]?.origin ?? 'operator'));
    this.text.append(text);
    if (missing > 0 && minus) this.text.add(' '.repeat(missing));
  }
}

/** Go's Sprint, which puts a space between two operands only if neither is a string. */
export function print(terms: readonly Term[], rendering: Rendering): Text {
  const formatter = new Formatter(rendering);
  let afterString = true;
  for (const term of terms) {
    if (!afterString && !isString(term)) formatter.text.add(' ');
    formatter.argument(term);
    afterString = isString(term);
  }
  return formatter.text;
}

export function println(terms: readonly Term[], rendering: Rendering): Text {
  const formatter = new Formatter(rendering);
  for (const [index, term] of terms.entries()) {
    if (index > 0) formatter.text.add(' ');
    formatter.argument(term);
  }
  return formatter.text.add('\n');
}
