import Mustache from 'mustache';
import { type Fault, fault } from '../source/diagnostic.js';
import type { SourceFile } from '../source/source-file.js';
import type { Span } from '../source/spans.js';
import { didYouMean, nearest } from '../source/suggest.js';
import { isMap, MAX_DEPTH, Output, RequestText, type Value, type Variables } from './template.js';

type Node =
  | { type: 'text'; offset: number; text: string }
  | { type: 'variable'; offset: number; path: string[] }
  | { type: 'section'; offset: number; path: string[]; inverted: boolean; body: Node[] }
  | { type: 'partial'; offset: number; name: string; indent: string | undefined };

export interface MustacheTemplate {
  file: SourceFile;
  nodes: Node[];
}

/** Finds a partial by its name, or gives undefined. */
export type Partials = (name: string) => MustacheTemplate | undefined;

const GO_ACTION = /^(?:-\s|\.\S|\$\w*\.|(?:if|range|with|define|template|block|index|printf) )|^else$/;

function pathOf(name: string, file: SourceFile, offset: number): string[] {
  if (GO_ACTION.test(name)) {
    const hint =
      'Mustache writes {{name}} and {{#list}}…{{/list}}. To keep these braces as text, change tags: {{=<% %>=}}.';
    throw fault(file.locate(offset), `{{${name}}} is Go template syntax`, hint);
  }
  if (name === '') throw fault(file.locate(offset), 'this tag has no name', 'Name a variable.');
  return name === '.' ? [] : name.split('.');
}

/** The white space before a tag, if that has its line to itself. */
function standaloneIndent(text: string, start: number, end: number): string | undefined {
  const before = text.slice(text.lastIndexOf('\n', start) + 1, start);
  const restOfLine = /[ \t]*(?:\r?\n|$)/y;
  restOfLine.lastIndex = end;
  return before.trim() === '' && restOfLine.test(text) ? before : undefined;
}

function nodesOf(tokens: Mustache.TemplateSpans, file: SourceFile, depth: number): Node[] {
  return tokens.flatMap(([type, value, offset, end, children]): Node | Node[] => {
    if (depth > MAX_DEPTH) throw fault(file.locate(offset), `sections are nested more than ${MAX_DEPTH} deep`);
    if (type === '!' || type === '=') return [];
    if (type === 'text') return { type, offset, text: value };
    if (type === '>') return { type: 'partial', offset, name: value, indent: standaloneIndent(file.text, offset, end) };
    const path = pathOf(value, file, offset);
    if (type !== '#' && type !== '^') return { type: 'variable', offset, path };
    const body = nodesOf(children as Mustache.TemplateSpans, file, depth + 1);
    return { type: 'section', offset, path, inverted: type === '^', body };
  });
}

/** The library says where it gave up, which for something left open is the end of the file. */
function syntaxFault(message: string, file: SourceFile): Fault {
  const [, problem, name, position = file.text.length] = /^(\w+ \w+)(?: "(.*)")? at (\d+)$/s.exec(message) ?? [];
  const lastBefore = (text: string) => file.locate(Math.max(0, file.text.lastIndexOf(text, Number(position))));
  if (problem === 'Unclosed tag') return fault(lastBefore('{{'), 'this tag is never closed', 'End it with }}.');
  if (problem === 'Unclosed section') {
    const opening = Math.max(...['#', '^'].map((sign) => file.text.lastIndexOf(`${sign}${name}`, Number(position))));
    return fault(
      file.locate(Math.max(0, opening - 2)),
      `section "${name}" is never closed`,
      `End it with {{/${name}}}.`,
    );
  }
  if (problem === undefined)
    return fault(lastBefore('{{='), 'these tags cannot be used', 'Write two, as in {{=<% %>=}}.');
  return fault(file.locate(Number(position)), `section "${name}" was never opened`, `Start it with {{#${name}}}.`);
}

/** Throws a Fault. */
export function parseMustache(file: SourceFile): MustacheTemplate {
  // The library ends lines only at LF, so it would indent no partial of such a file.
  if (file.text.includes('\r') && !file.text.includes('\n')) {
    throw fault(file.locate(0), 'lines end in CR alone', 'Save the file with LF or CRLF line ends.');
  }
  let tokens: Mustache.TemplateSpans;
  try {
    // A writer of its own, because the shared one remembers every template for ever.
    tokens = new Mustache.Writer().parse(file.text);
  } catch (thrown) {
    throw syntaxFault((thrown as Error).message, file);
  }
  return { file, nodes: nodesOf(tokens, file, 0) };
}

/** A value, or the first name of the path that is not set and the names that are set in its place. */
type Lookup = { value: Value } | { missing: string; known: string[] };

function lookUp(path: readonly string[], scopes: readonly Value[]): Lookup {
  const [first] = path;
  if (first === undefined) return { value: scopes.at(-1) ?? null };
  let value = scopes.findLast((scope) => isMap(scope) && Object.hasOwn(scope, first));
  if (value === undefined)
    return { missing: first, known: scopes.filter(isMap).flatMap((scope) => Object.keys(scope)) };
  for (const name of path) {
    const parent: Variables = isMap(value) || Array.isArray(value) ? (value as Variables) : {};
    value = Object.hasOwn(parent, name) ? parent[name] : undefined;
    if (value === undefined) return { missing: name, known: Object.keys(parent) };
  }
  return { value };
}

/** A section may ask whether a name is set, but one that is a slip away from a name that is set would hide a typo. */
function looksMisspelt(name: string, known: string[]): boolean {
  const meant = name.length > 3 ? nearest(name, known) : undefined;
  return meant !== undefined && meant.replace(/\d/g, '') !== name.replace(/\d/g, '');
}

function itemsOf(value: Value): Value[] {
  if (Array.isArray(value)) return value;
  return (value instanceof RequestText ? value.text : value) ? [value] : [];
}

/**
 * Renders strictly: a variable that is not set is a Fault. Nothing is escaped; the spans say what is a value.
 *
 * Mustache's spec drops the line break after a partial's tag, so a partial that was saved without a last one runs on
 * into the next line. `isYaml` supplies it, since there the two lines would become one value without a word.
 */
export function renderMustache(
  template: MustacheTemplate,
  variables: Variables,
  partials: Partials,
  { isYaml = false } = {},
): Span[] {
  const output = new Output();
  const scopes: Value[] = [variables];
  let atLineStart = true;

  function write(text: string, kind: Span['kind'], file: SourceFile, offset: number, indent: string): void {
    if (indent && atLineStart) output.write(indent, 'source', file, offset);
    output.write(text, kind, file, offset);
    atLineStart = kind === 'source' && text.endsWith('\n');
  }

  function resolve(node: Node & { path: string[] }, file: SourceFile): Value {
    const found = lookUp(node.path, scopes);
    if ('value' in found) return found.value;
    if (node.type === 'section' && !looksMisspelt(found.missing, found.known)) return false;
    const remedy =
      node.path[0] === 'request'
        ? 'The request did not send it.'
        : 'Set it in the metadata of the group or the profile.';
    const hint = didYouMean(found.missing, found.known) ?? remedy;
    throw fault(file.locate(node.offset), `"${node.path.join('.')}" is not set`, hint);
  }

  function writeVariable(node: Node & { path: string[] }, file: SourceFile, indent: string): void {
    const value = resolve(node, file);
    const name = node.path.join('.') || '.';
    if (value instanceof RequestText) write(value.text, 'request', file, node.offset, indent);
    else if (typeof value !== 'object') write(String(value), 'value', file, node.offset, indent);
    else if (value === null) throw fault(file.locate(node.offset), `"${name}" is null`, 'Give it a value.');
    else {
      const hint = `Go through it with a section: {{#${name}}}…{{/${name}}}.`;
      throw fault(file.locate(node.offset), `"${name}" is a list or an object, not text`, hint);
    }
  }

  function walk(nodes: readonly Node[], file: SourceFile, indent: string, depth: number): void {
    for (const node of nodes) {
      output.step(file, node.offset);
      if (node.type === 'text') {
        let offset = node.offset;
        for (const piece of indent ? node.text.split(/(?<=\n)/) : [node.text]) {
          write(piece, 'source', file, offset, indent);
          offset += piece.length;
        }
      } else if (node.type === 'variable') {
        writeVariable(node, file, indent);
      } else if (node.type === 'partial') {
        const partial = partials(node.name);
        if (!partial) {
          throw fault(
            file.locate(node.offset),
            `there is no partial "${node.name}"`,
            `Create partials/${node.name}.mustache.`,
          );
        }
        if (depth > MAX_DEPTH) {
          const hint = 'Does this partial include itself?';
          throw fault(file.locate(node.offset), `partials are nested more than ${MAX_DEPTH} deep`, hint);
        }
        walk(partial.nodes, partial.file, indent + (node.indent ?? ''), depth + 1);
        if (isYaml && node.indent !== undefined && !atLineStart) write('\n', 'source', file, node.offset, '');
      } else {
        const items = itemsOf(resolve(node, file));
        if (node.inverted && items.length === 0) walk(node.body, file, indent, depth + 1);
        for (const item of node.inverted ? [] : items) {
          output.step(file, node.offset);
          scopes.push(item);
          walk(node.body, file, indent, depth + 1);
          scopes.pop();
        }
      }
    }
  }

  walk(template.nodes, template.file, '', 0);
  return output.spans.length > 0 ? output.spans : [{ text: '', kind: 'source', file: template.file, offset: 0 }];
}
