// Text to a YAML document, within limits, and as forgiving as Butane is.
import { Composer, type CST, type Document, isScalar, Lexer, type ParsedNode, Parser } from 'yaml';
import { fault } from '../../source/diagnostic.js';
import { MAX_NESTING } from '../../source/json.js';
import type { SourceText } from '../../source/source-file.js';
import { MAX_YAML_TOKENS } from '../limits.js';
import { hasSlot } from './slots.js';
import { syntaxFault } from './yaml-errors.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: YAML 1.2, section 5.1, forbids them
const FORBIDDEN = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]/;

/**
 * Within quotes and brackets Butane lets a line be indented less than its field, and YAML 1.2 does not. The library
 * has no option for that, so the least indentation is lifted while its lexer is in either.
 */
function forgivingLexer(): Lexer {
  const lexer = new Lexer();
  for (const step of ['parseQuotedScalar', 'parseFlowCollection']) {
    const original: () => Generator<string> = Reflect.get(lexer, step);
    Reflect.set(lexer, step, function* () {
      const least = Reflect.get(lexer, 'indentNext');
      Reflect.set(lexer, 'indentNext', 0);
      const next = yield* original.call(lexer);
      Reflect.set(lexer, 'indentNext', least);
      return next;
    });
  }
  return lexer;
}

/** Feeds the parser a token at a time, to stop at the limits before anything recurses. */
function* tokensOf(source: SourceText, lexer: Lexer): Generator<CST.Token> {
  // A lone carriage return is a line break too, which the library does not know.
  const text = source.text.replace(/\r(?!\n)/g, '\n');
  const lexemes: string[] = [];
  for (const lexeme of lexer.lex(text)) {
    if (lexemes.push(lexeme) <= MAX_YAML_TOKENS) continue;
    throw fault(source.locate(0), `the YAML has more than ${MAX_YAML_TOKENS} tokens`, 'Embed many files with "trees".');
  }
  const parser = new Parser();
  for (const lexeme of lexemes) {
    for (const token of parser.next(lexeme)) {
      if (token.type === 'directive' && hasSlot(token.source)) {
        throw fault(source.locate(token.offset), 'a value is used in a YAML directive', 'Remove the directive.');
      }
      yield token;
    }
    if (parser.stack.length > MAX_NESTING) {
      const message = `nested more than ${MAX_NESTING} levels deep`;
      throw fault(source.locate(parser.offset), message, 'Look for a bracket that is never closed.');
    }
  }
  yield* parser.end();
}

/** The first document, and the next that is not blank. */
function compose(source: SourceText, lexer: Lexer): Document.Parsed[] {
  const composer = new Composer({ schema: 'failsafe', resolveKnownTags: false, uniqueKeys: false, merge: false });
  const documents: Document.Parsed[] = [];
  for (const document of composer.compose(tokensOf(source, lexer))) {
    const isBlank = isScalar(document.contents) && document.contents.source === '';
    if (documents.length && isBlank) continue;
    if (documents.push(document) > 1) break;
  }
  return documents;
}

/** The first document's contents, and where a second begins. Throws a Fault. */
export function parseSyntax(source: SourceText): { contents: ParsedNode; ignoredFrom: number | undefined } {
  const forbidden = source.text.search(FORBIDDEN);
  if (forbidden >= 0) {
    const hint = 'Remove it, or write it as an escape such as \\x1b between double quotes.';
    throw fault(source.locate(forbidden), 'there is a control character here', hint);
  }
  let [first, second] = compose(source, new Lexer());
  // The strict reading is the one that finds the line where a quote or a bracket was left open.
  const problem = first && syntaxFault(first, source);
  if (problem) {
    [first, second] = compose(source, forgivingLexer());
    if (!first || syntaxFault(first, source)) throw problem;
  }
  if (!first?.contents) throw fault(source.locate(0), 'the file is empty', 'Begin it with "variant" and "version".');
  return { contents: first.contents, ignoredFrom: second?.range[0] };
}
