import type { Directive } from './directive.js';
import { Formatter } from './formatter.js';
import { ITEM_EFFORT, type Rendering } from './rendering.js';
import { type Term, wholeOf } from './terms.js';
import { type Bytes, encode, MULTIBYTE, Text } from './text.js';

const MAX_WIDTH = 1_000_000;
const DIRECTIVE_EFFORT = 4 * ITEM_EFFORT;

const INDEX = String.raw`(\[(?:(?!\]$)[^\]]{0,100}\])?)`;
const WELL_FORMED_INDEX = /^\[\d+\]$/;
/** Flags, an index, the width, then a point with an index and the precision. */
const SIZES = new RegExp(String.raw`%([-+# 0]*)${INDEX}?(\*|\d+)?(?:(\.)(?=.)${INDEX}?(\*|\d+)?)?`, 'ys');
const VERB = new RegExp(`(${MULTIBYTE}|.)?`, 'ys');
const INDEX_AND_VERB = new RegExp(`${INDEX}?${VERB.source}`, 'ys');

function matchAt(pattern: RegExp, bytes: Bytes, start: number): readonly (string | undefined)[] {
  pattern.lastIndex = start;
  return pattern.exec(bytes) ?? [];
}

/** The directive that starts here, in its parts as they are written. */
function readDirective(bytes: Bytes, start: number) {
  const [sizes = '', flags = '', widthIndex, width, point, precisionIndex, precision] = matchAt(SIZES, bytes, start);
  // After an index that no star used, a bracket is the verb.
  const [lastIndex = '', lastSize] = point ? [precisionIndex, precision] : [widthIndex, width];
  const isIndexed = lastSize !== '*' && WELL_FORMED_INDEX.test(lastIndex);
  const [rest = '', ...groups] = matchAt(isIndexed ? VERB : INDEX_AND_VERB, bytes, start + sizes.length);
  const [verbIndex, verb] = isIndexed ? [undefined, ...groups] : groups;
  const end = start + sizes.length + rest.length;
  return { flags, widthIndex, width, point, precisionIndex, precision, verbIndex, verb, end };
}

/** Hands out the arguments of one call, to one directive after another. */
class Arguments {
  readonly #terms: readonly Term[];
  readonly #rendering: Rendering;
  #next = 0;
  #reordered = false;

  constructor(terms: readonly Term[], rendering: Rendering) {
    this.#terms = terms;
    this.#rendering = rendering;
  }

  /** Follows an index such as `[2]`, if there is one. False if it leads nowhere. */
  #seek(index: string | undefined): boolean {
    if (index === undefined) return true;
    this.#reordered = true;
    const position = WELL_FORMED_INDEX.test(index) ? Number(index.slice(1, -1)) : 0;
    if (position < 1 || position > this.#terms.length) return false;
    this.#next = position - 1;
    return true;
  }

  #take(): Term | undefined {
    return this.#next < this.#terms.length ? this.#terms[this.#next++] : undefined;
  }

  #size(written: string | undefined): number | undefined {
    const given = written === '*' ? wholeOf(this.#take() ?? null)?.value : written;
    if (given === undefined) return undefined;
    if (Math.abs(Number(given)) <= MAX_WIDTH) return Number(given);
    throw this.#rendering.fault(`a width or precision is more than ${MAX_WIDTH}`, 'Make it smaller.');
  }

  format(written: ReturnType<typeof readDirective>, formatter: Formatter): void {
    const { flags, widthIndex, point, precisionIndex, verbIndex, verb } = written;
    const { text } = formatter;
    // An index belongs before a star or the verb.
    const misplaced = widthIndex !== undefined && written.width !== '*' && (written.width ?? point) !== undefined;
    const found = [!misplaced, this.#seek(widthIndex)];
    const width = this.#size(written.width);
    if (written.width && width === undefined) text.add('%!(BADWIDTH)');
    found.push(this.#seek(precisionIndex));
    let precision = point ? this.#size(written.precision ?? '0') : undefined;
    if (point && (precision === undefined || precision < 0)) {
      precision = undefined;
      text.add('%!(BADPREC)');
    }
    found.push(this.#seek(verbIndex));

    if (verb === undefined) text.add('%!(NOVERB)');
    else if (verb === '%') text.add(verb);
    else {
      const directive = directiveOf(flags, width, precision, verb);
      const term = found.includes(false) ? undefined : this.#take();
      if (term !== undefined) formatter.argument(term, directive);
      else text.add(`%!${directive.verb}(${found.includes(false) ? 'BADINDEX' : 'MISSING'})`);
    }
  }

  formatUnused(formatter: Formatter): void {
    if (this.#reordered || this.#next >= this.#terms.length) return;
    for (const [index, term] of this.#terms.slice(this.#next).entries()) {
      formatter.text.add(index === 0 ? '%!(EXTRA ' : ', ');
      formatter.typed(term);
    }
    formatter.text.add(')');
  }
}

function directiveOf(flags: string, width: number | undefined, precision: number | undefined, verb: Bytes): Directive {
  const isStrayByte = verb.length === 1 && verb > '\x7f';
  return {
    verb: isStrayByte ? encode('\ufffd') : verb,
    width: width && Math.abs(width),
    precision,
    plus: flags.includes('+') && verb !== 'v',
    minus: flags.includes('-') || (width ?? 0) < 0,
    sharp: flags.includes('#') && verb !== 'v',
    goSyntax: flags.includes('#') && verb === 'v',
    space: flags.includes(' '),
    zero: flags.includes('0'),
  };
}

/** Go's Sprintf. Where a client had a hand in a directive, all that comes of it is the client's. */
export function printf(format: Text, terms: readonly Term[], rendering: Rendering): Text {
  const result = new Formatter(rendering);
  const bytes = format.bytes();
  const given = new Arguments(terms, rendering);
  const isOperators = format.origin() === 'operator';
  const part = (start: number, end: number) =>
    isOperators ? new Text(rendering).add(bytes.slice(start, end)) : format.slice(start, end);
  const write = (source: Text, work: (formatter: Formatter) => void) => {
    if (source.origin() === 'operator') return work(result);
    const apart = new Formatter(rendering);
    work(apart);
    if (apart.text.length > 0) result.text.add(apart.text.bytes(), 'client');
  };

  let done = 0;
  for (let start = bytes.indexOf('%'); start >= 0; start = bytes.indexOf('%', done)) {
    rendering.spend(DIRECTIVE_EFFORT);
    if (start > done) result.text.append(part(done, start));
    const written = readDirective(bytes, start);
    done = written.end;
    write(part(start, done), (formatter) => given.format(written, formatter));
  }
  if (done === 0 || done < bytes.length) result.text.append(part(done, bytes.length));
  write(format, (formatter) => given.formatUnused(formatter));
  return result.text;
}
