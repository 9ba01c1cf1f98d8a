import {
  findNodeAtLocation,
  type Node,
  type ParseErrorCode,
  parseTree,
  printParseErrorCode,
  visit,
} from 'jsonc-parser';
import { type Fault, fault, type Location } from './diagnostic.js';
import type { SourceText } from './source-file.js';
import { joinSpans, type Span, staysText } from './spans.js';

/** A whole number that a double cannot hold is a bigint, so that it prints as it was typed. */
export type Json = string | number | bigint | boolean | null | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };
export type JsonPath = readonly (string | number)[];
export type Locator = (path: JsonPath, part?: 'key' | 'value') => Location;

export const MAX_NESTING = 100;

const SYNTAX: Record<string, [message: string, hint?: string]> = {
  InvalidSymbol: ['this is not JSON', 'Put names and text in straight double quotes.'],
  PropertyNameExpected: ['a field name is missing here', 'Put names in straight double quotes.'],
  ValueExpected: ['a value is missing here'],
  ColonExpected: ['a colon is missing here'],
  CommaExpected: ['a comma is missing before this'],
  CloseBraceExpected: ['a closing } is missing', 'Is the file cut short?'],
  CloseBracketExpected: ['a closing ] is missing', 'Is the file cut short?'],
  EndOfFileExpected: ['there is more after the end of the document', 'A file holds one JSON object.'],
  UnexpectedEndOfComment: ['this comment is never closed'],
  UnexpectedEndOfString: ['this text has no closing quote', 'Write a line break inside text as \\n.'],
  InvalidEscapeCharacter: ['this text has an unknown escape', 'Write a backslash as \\\\.'],
  InvalidCharacter: ['this text holds a control character', 'Write a tab as \\t.'],
};

/** What was typed or pasted where the parser gave up, which says more than the parser's own reason. */
const SLIPS: [pattern: RegExp, message: string, hint: string][] = [
  [/```/y, 'this is a Markdown fence', 'Remove the lines of backquotes.'],
  [/\u00a0/y, 'this is a no-break space, as web pages have', 'Type a plain space.'],
  [/(?<=[\s:,[]0)\d/y, 'a number cannot start with 0', 'JSON has no octal: the mode 0644 is 420. Put text in quotes.'],
  [/#/y, 'this is not a comment in JSON', 'Start a comment with //.'],
];

function syntaxFault(code: ParseErrorCode, offset: number, source: SourceText): Fault {
  for (const [pattern, message, hint] of SLIPS) {
    pattern.lastIndex = offset;
    if (pattern.test(source.text)) return fault(source.locate(offset), message, hint);
  }
  return fault(source.locate(offset), ...(SYNTAX[printParseErrorCode(code)] ?? ['this is not valid JSON']));
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Parses JSON that may have comments and trailing commas. A repeated key is ambiguous, and so a Fault. */
export function parseJson(source: SourceText): Json {
  if (source.text.trim() === '') throw fault(source.locate(0), 'the file is empty', 'Write a JSON object in it.');
  const root: Json[] = [];
  const open: (Json[] | JsonObject)[] = [root];
  let key = '';
  const add = (value: Json) => {
    const parent = open.at(-1) ?? root;
    if (Array.isArray(parent)) parent.push(value);
    else if (key !== '__proto__') parent[key] = value;
    else Object.defineProperty(parent, key, { value, enumerable: true });
  };
  const begin = (container: Json[] | JsonObject, offset: number) => {
    if (open.length > MAX_NESTING) throw fault(source.locate(offset), `nested more than ${MAX_NESTING} levels deep`);
    add(container);
    open.push(container);
  };
  visit(
    source.text,
    {
      onObjectBegin: (offset) => begin({}, offset),
      onArrayBegin: (offset) => begin([], offset),
      onObjectEnd: () => void open.pop(),
      onArrayEnd: () => void open.pop(),
      onObjectProperty(name, offset) {
        if (Object.hasOwn(open.at(-1) ?? root, name)) {
          throw fault(source.locate(offset), `"${name}" is given twice`, 'Keep one of them.');
        }
        key = name;
      },
      onLiteralValue(value, offset, length) {
        const typed = typeof value === 'number' && !Number.isSafeInteger(value) && source.text.substr(offset, length);
        add(typed && /^-?\d{1,100}$/.test(typed) ? BigInt(typed) : value);
      },
      onError(code: ParseErrorCode, offset) {
        throw syntaxFault(code, offset, source);
      },
    },
    { allowTrailingComma: true },
  );
  return root[0] ?? null;
}

/** Finds where a path's value or key is written; for a path that is not there, its nearest ancestor. */
export function jsonLocator(source: SourceText): Locator {
  let tree: Node | undefined;
  return (path, part = 'value') => {
    tree ??= parseTree(source.text, [], { allowTrailingComma: true });
    let node = tree;
    for (const step of path) {
      const child = node && (findNodeAtLocation(node, [step]) ?? inOtherCase(node, step));
      if (!child) return source.locate(node?.offset ?? 0);
      node = child;
    }
    return source.locate((part === 'key' && node?.parent?.type === 'property' ? node.parent : node)?.offset ?? 0);
  };
}

function inOtherCase(node: Node, step: string | number): Node | undefined {
  if (node.type !== 'object') return undefined;
  const wanted = String(step).toLowerCase();
  return node.children?.find((field) => field.children?.[0]?.value.toLowerCase() === wanted)?.children?.[1];
}

const NUMBER_OR_BOOLEAN = /^(?:true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?)$/;
const STATE_CHANGES = /\\.|"|\/\/|\/\*|\*\/|\n/gs;

/**
 * Joins a rendered template as JSON in which no value is syntax: inside quotes a value is escaped, and outside them it
 * is a number, a boolean or a string of its own.
 */
export function joinAsJson(spans: readonly Span[]): SourceText {
  let closer: string | undefined;
  let danglingBackslash = false;
  return joinSpans(spans, (span) => {
    if (!staysText(span)) {
      for (const [mark] of span.text.matchAll(STATE_CHANGES)) {
        if (closer === undefined) closer = { '"': '"', '//': '\n', '/*': '*/' }[mark];
        else if (mark === closer) closer = undefined;
      }
      if (span.text) danglingBackslash = span.text.replaceAll('\\\\', '').endsWith('\\');
      return span.text;
    }
    if (closer === undefined) return NUMBER_OR_BOOLEAN.test(span.text) ? span.text : JSON.stringify(span.text);
    if (closer !== '"') return ' ';
    if (danglingBackslash) {
      throw fault(span.file.locate(span.offset), 'a value follows a lone backslash', 'Write a backslash as \\\\.');
    }
    return JSON.stringify(span.text).slice(1, -1);
  });
}
