import { type Fault, fault } from '../../source/diagnostic.js';
import type { SourceFile } from '../../source/source-file.js';
import { LITERAL_BRACES_HINT, MUSTACHE_HINT } from './hints.js';

export interface Token {
  /** A `word` is a keyword or a function's name; a `sign` is punctuation; `close` is the end of the action. */
  type: 'word' | 'field' | 'variable' | 'number' | 'string' | 'character' | 'sign' | 'close';
  text: string;
  offset: number;
  afterSpace: boolean;
}

/** Each costs some hundred bytes once compiled. */
const MAX_TOKENS = 500_000;
const OPEN = '{{';
const SPACES = ' \t\r\n';
const TRIMMING_OPEN = /\{\{-[ \t\r\n]/y;
const CLOSE = /\}\}|[ \t\r\n]-\}\}/y;
const AFTER_NAME = /[ \t\r\n.,|:()]|\}\}|$/y;
const NAME = String.raw`[\p{L}\p{Nd}_]`;
/** Anything that starts as a number does; whether it is one is decided later. */
const NUMBER = /(?:[-+]|\.?\d)[\w.+-]*/y;

const PATTERNS: readonly [Token['type'], RegExp][] = [
  ['number', NUMBER],
  ['field', new RegExp(`\\.${NAME}*`, 'uy')],
  ['variable', new RegExp(`\\$${NAME}*`, 'uy')],
  ['word', new RegExp(`${NAME}+`, 'uy')],
  ['sign', /:=|[=|(),]/y],
];

/** Cuts a template into text and the tokens of its actions, less comments and the space that trim markers take. */
export class Scanner {
  readonly #file: SourceFile;
  #position = 0;
  #tokens = 0;
  #token: Token | undefined;
  /** Where the current action opens. */
  opening = 0;

  constructor(file: SourceFile) {
    this.#file = file;
  }

  fault(offset: number, message: string, hint: string): Fault {
    return fault(this.#file.locate(offset), message, hint);
  }

  #match(pattern: RegExp, at = this.#position): string | undefined {
    pattern.lastIndex = at;
    return pattern.exec(this.#file.text)?.[0];
  }

  #isSpace(at: number): boolean {
    return SPACES.includes(this.#file.text[at] ?? 'end');
  }

  #close(): boolean {
    const close = this.#match(CLOSE);
    if (close === undefined) return false;
    this.#position += close.length;
    while (close.includes('-') && this.#isSpace(this.#position)) this.#position++;
    return true;
  }

  /** The text up to the next action, comment or the end. */
  text(): { text: string; offset: number } {
    const { text } = this.#file;
    const offset = this.#position;
    const open = text.indexOf(OPEN, offset);
    this.#position = open < 0 ? text.length : open;
    let end = this.#position;
    if (this.#match(TRIMMING_OPEN)) while (end > offset && this.#isSpace(end - 1)) end--;
    return { text: text.slice(offset, end), offset };
  }

  /** Steps into the action that follows the text, or over a comment. */
  open(): 'action' | 'comment' | 'end of file' {
    const { text } = this.#file;
    if (this.#position >= text.length) return 'end of file';
    this.opening = this.#position;
    this.#position += (this.#match(TRIMMING_OPEN) ?? OPEN).length;
    if (!text.startsWith('/*', this.#position)) return 'action';
    const end = text.indexOf('*/', this.#position + '/*'.length);
    if (end < 0) throw this.fault(this.opening, 'this comment is never closed', 'End it with */}}.');
    this.#position = end + '*/'.length;
    if (this.#close()) return 'comment';
    throw this.fault(end, 'this comment ends before its action does', 'End it with */}} or */ -}}.');
  }

  peek(): Token {
    this.#token ??= this.#scan();
    return this.#token;
  }

  next(): Token {
    const token = this.peek();
    this.#token = undefined;
    return token;
  }

  /** Takes the next token if it is this sign or word. */
  accept(text: string): boolean {
    return this.peek().text === text && Boolean(this.next());
  }

  /** Whether the token that was peeked at is followed by `:=`, `=` or a comma. */
  isBeforeAssignment(): boolean {
    return this.#match(/[ \t\r\n]*(?::?=|,)/y) !== undefined;
  }

  /** Whether the current action holds a bare name and no more, as a Mustache tag does. */
  isLoneName(): boolean {
    return this.#match(/\{\{\s*[\w.]+\s*\}\}/y, this.opening) !== undefined;
  }

  #scan(): Token {
    const start = this.#position;
    if (++this.#tokens > MAX_TOKENS) {
      throw this.fault(start, `the actions hold more than ${MAX_TOKENS} words`, 'Write what repeats with range.');
    }
    while (this.#isSpace(this.#position) && !this.#match(CLOSE)) this.#position++;
    const offset = this.#position;
    const afterSpace = offset > start;
    if (this.#close()) return { type: 'close', text: '}}', offset, afterSpace };
    const [type, text] = this.#quoted() ?? this.#unquoted();
    this.#position += text.length;
    if ((type === 'word' || type === 'field' || type === 'variable') && this.#match(AFTER_NAME) === undefined) {
      throw this.#strayCharacter(text);
    }
    return { type, text, offset, afterSpace };
  }

  #unquoted(): [Token['type'], string] {
    for (const [type, pattern] of PATTERNS) {
      const text = this.#match(pattern);
      if (text !== undefined) return [type, text];
    }
    throw this.#strayCharacter();
  }

  #quoted(): [Token['type'], string] | undefined {
    const { text } = this.#file;
    const mark = text[this.#position];
    if (mark !== '"' && mark !== "'" && mark !== '`') return undefined;
    const isRaw = mark === '`';
    for (let at = this.#position + 1; at < text.length && (isRaw || text[at] !== '\n'); at++) {
      if (text[at] === mark) return [mark === "'" ? 'character' : 'string', text.slice(this.#position, at + 1)];
      if (text[at] === '\\' && !isRaw && text[at + 1] !== '\n') at++;
    }
    throw this.fault(this.#position, 'this text has no closing quote', `End it with ${mark}.`);
  }

  #strayCharacter(afterName?: string): Fault {
    const { text } = this.#file;
    const close = text.indexOf('}}', this.#position);
    const isFirst = /^\{\{-?\s*$/.test(text.slice(this.opening, this.#position));
    if (close < 0 || (!isFirst && text.slice(this.#position, close).includes(OPEN))) {
      return this.fault(this.opening, 'this action is never closed', `End it with }}. ${LITERAL_BRACES_HINT}`);
    }
    const [character = ''] = text.slice(this.#position, this.#position + 2);
    const hint = isFirst ? hintAtStart(character) : hintInside(character, afterName);
    return this.fault(this.#position, `"${character}" cannot stand here`, hint ?? LITERAL_BRACES_HINT);
  }
}

function hintAtStart(character: string): string | undefined {
  if (character === '/') return `A comment starts with {{/* or {{- /*, with no more space. ${MUSTACHE_HINT}`;
  return '#^>!&{'.includes(character) ? MUSTACHE_HINT : undefined;
}

function hintInside(character: string, afterName: string | undefined): string | undefined {
  if (character === '-' && afterName) {
    return 'Read a key that has a hyphen with index: {{index . "my-key"}}. A trim marker needs a space: " -}}".';
  }
  if (character === '=' && afterName) return 'Put a space before "=".';
  if (character === '[') return 'Pick an item with index: {{index .list 0}}.';
  if ('<>!&'.includes(character)) return 'There are no operators: write {{if and (eq .a 1) (lt .b 2)}}.';
  return '“”‘’'.includes(character) ? 'Put text in straight double quotes.' : undefined;
}
