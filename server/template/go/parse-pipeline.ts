import type { Fault } from '../../source/diagnostic.js';
import { didYouMean } from '../../source/suggest.js';
import { MAX_DEPTH } from '../template.js';
import { BUILTINS } from './functions.js';
import { LITERAL_BRACES_HINT, unknownFunctionHint } from './hints.js';
import { parseCharacter, parseNumber, unquote } from './literals.js';
import type { Scanner, Token } from './scanner.js';
import type { Command, Name, Operand, Pipeline } from './syntax.js';
import { type Bytes, decode } from './text.js';

const CONSTANTS = new Map(Object.entries({ true: true, false: false, nil: null }));
const MAX_QUOTED_LENGTH = 40;

function shown({ text }: Token): string {
  return text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text;
}

export function unexpected(scanner: Scanner, token: Token, hint: string): Fault {
  return scanner.fault(
    token.offset,
    `${token.type === 'string' ? 'text' : `"${shown(token)}"`} cannot stand here`,
    hint,
  );
}

export function stringOf(scanner: Scanner, token: Token): Bytes {
  const bytes = unquote(token.text);
  if (bytes !== undefined) return bytes;
  throw scanner.fault(
    token.offset,
    'this text has an unknown escape',
    'Write a backslash as \\\\, or use `backquotes`.',
  );
}

function isLiteral({ type, fields }: Operand): boolean {
  return (type === 'constant' || type === 'bytes' || type === 'dot') && fields.length === 0;
}

/** Parses the pipelines of one template, and knows which variables are in scope. */
export class PipelineParser {
  readonly #scanner: Scanner;
  readonly #inScope = new Set(['$']);
  readonly #declared: string[] = [];

  constructor(scanner: Scanner) {
    this.#scanner = scanner;
  }

  /** Forgets afterwards the variables that `parse` declares. */
  scoped<T>(parse: () => T): T {
    const outer = this.#declared.length;
    const parsed = parse();
    for (const name of this.#declared.splice(outer)) this.#inScope.delete(name);
    return parsed;
  }

  /** Reads to the end of the action, or inside `depth` parentheses to the closing one. */
  pipeline(maxVariables = 1, depth = 0): Pipeline {
    const scanner = this.#scanner;
    const start = depth === 0 ? scanner.opening : scanner.peek().offset;
    const { variables, assigns } = this.#declaration(maxVariables);
    const commands: Command[] = [];
    while (!this.#atEnd()) {
      const command = this.#command(depth);
      if (commands.length > 0 && isLiteral(command[0])) {
        throw scanner.fault(command[0].offset, 'only a function can follow "|"', 'Write {{.name | printf "%q"}}.');
      }
      commands.push(command);
      scanner.accept('|');
    }
    const end = scanner.next();
    if (depth === 0 && end.type !== 'close') throw unexpected(scanner, end, 'No "(" is open: remove it.');
    if (depth > 0 && end.type === 'close') throw scanner.fault(end.offset, 'a ")" is missing here', 'Close each "(".');
    if (commands.length === 0) {
      throw scanner.fault(start, 'a value is missing here', `Name one, such as .name. ${LITERAL_BRACES_HINT}`);
    }
    return { variables, assigns, commands };
  }

  #atEnd(): boolean {
    const { type, text } = this.#scanner.peek();
    return type === 'close' || text === ')';
  }

  #declaration(maxVariables: number): Pick<Pipeline, 'variables' | 'assigns'> {
    const scanner = this.#scanner;
    const variables: Name[] = [];
    if (scanner.peek().type !== 'variable' || !scanner.isBeforeAssignment()) return { variables, assigns: false };
    const hint = 'Write $name := value. Only range sets two variables: range $index, $item := .list.';
    do {
      const token = scanner.next();
      if (token.type !== 'variable' || variables.length === maxVariables) throw unexpected(scanner, token, hint);
      variables.push({ name: token.text, offset: token.offset });
      if (!this.#inScope.has(token.text)) this.#declared.push(token.text);
      this.#inScope.add(token.text);
    } while (scanner.accept(','));
    const sign = scanner.next();
    if (sign.text !== '=' && sign.text !== ':=') throw unexpected(scanner, sign, hint);
    return { variables, assigns: sign.text === '=' };
  }

  #command(depth: number): Command {
    const scanner = this.#scanner;
    const command: Command = [this.#operand(depth)];
    while (!this.#atEnd() && scanner.peek().text !== '|') {
      const token = scanner.peek();
      if (!token.afterSpace) throw unexpected(scanner, token, 'Put spaces between arguments, as in: index .list 0');
      command.push(this.#operand(depth));
    }
    return command;
  }

  #operand(depth: number): Operand {
    const scanner = this.#scanner;
    const operand = this.#head(scanner.next(), depth);
    for (let token = scanner.peek(); token.type === 'field' && !token.afterSpace; token = scanner.peek()) {
      if (token.text === '.' || isLiteral(operand)) throw unexpected(scanner, token, 'Write keys as in .net.address.');
      operand.fields.push({ name: token.text.slice(1), offset: scanner.next().offset });
    }
    return operand;
  }

  #head(token: Token, depth: number): Operand {
    const scanner = this.#scanner;
    const { text, offset } = token;
    const place = { offset, fields: [] };
    switch (token.type) {
      case 'field':
        return { type: 'dot', offset, fields: text === '.' ? [] : [{ name: text.slice(1), offset }] };
      case 'variable':
        if (this.#inScope.has(text)) return { type: 'variable', name: text, ...place };
        throw scanner.fault(offset, `the variable ${shown(token)} is not declared`, declareHint(text, this.#inScope));
      case 'word':
        return this.#word(token);
      case 'string': {
        const bytes = stringOf(scanner, token);
        const value = decode(bytes);
        return value === undefined ? { type: 'bytes', bytes, ...place } : { type: 'constant', value, ...place };
      }
      case 'character': {
        const value = parseCharacter(text);
        if (value) return { type: 'constant', value, ...place };
        throw scanner.fault(offset, 'single quotes hold exactly one character', 'Put text in double quotes.');
      }
      case 'number': {
        const value = parseNumber(text);
        if (value) return { type: 'constant', value, ...place };
        const hint = /^[-+](?!\d)/.test(text)
          ? 'There is no arithmetic, and a trim marker needs its space: "{{- " and " -}}".'
          : 'Put text in double quotes. Read a key that starts with a digit with index: {{index . "1st"}}.';
        throw scanner.fault(offset, `"${shown(token)}" is not a number`, hint);
      }
      default:
        if (text !== '(') throw unexpected(scanner, token, 'There are no operators: write {{if or (eq .a 1) .b}}.');
        if (depth < MAX_DEPTH) return { type: 'group', pipeline: this.pipeline(1, depth + 1), ...place };
        throw scanner.fault(
          offset,
          `parentheses are nested more than ${MAX_DEPTH} deep`,
          'Use variables for the parts.',
        );
    }
  }

  #word(token: Token): Operand {
    const { text: name, offset } = token;
    const value = CONSTANTS.get(name);
    if (value !== undefined) return { type: 'constant', value, offset, fields: [] };
    const builtin = BUILTINS.get(name);
    if (builtin) return { type: 'function', name, builtin, offset, fields: [] };
    const hint = unknownFunctionHint(shown(token), this.#scanner.isLoneName());
    throw this.#scanner.fault(offset, `there is no function "${shown(token)}"`, hint);
  }
}

export function declareHint(name: string, known: Iterable<string>): string {
  return (
    didYouMean(
      name,
      [...known].filter((other) => other !== '$'),
    ) ?? 'Declare it with := first. It lasts until the {{end}} of its block.'
  );
}
