// YAML as a plain tree of texts: a scalar has no type until the schema gives it one.
import { type Alias, isAlias, isMap, isScalar, type ParsedNode, type Scalar } from 'yaml';
import { fault } from '../../source/diagnostic.js';
import type { SourceText } from '../../source/source-file.js';
import { MAX_YAML_VALUES } from '../limits.js';
import { quote } from '../report.js';
import { hasSlot, type Part, splitSlots } from './slots.js';
import { parseSyntax } from './yaml-syntax.js';

interface Located {
  offset: number;
  /** How many values it holds once aliases are expanded, itself included. */
  size: number;
}

export interface YamlScalar extends Located {
  kind: 'scalar';
  text: string;
  /** The text cut at its slots, if it has any. */
  parts: readonly Part[] | undefined;
  style: Scalar.Type | undefined;
  /** Such as !!str. */
  tag: string | undefined;
}

export interface YamlList extends Located {
  kind: 'list';
  items: readonly YamlNode[];
}

export interface YamlMap extends Located {
  kind: 'map';
  entries: ReadonlyMap<string, { keyOffset: number; value: YamlNode }>;
}

export type YamlNode = YamlScalar | YamlList | YamlMap;

export interface YamlTree {
  root: YamlNode;
  /** The slots in unquoted scalars of [ ] and { }, where a comma would be syntax. */
  flowSlots: ReadonlySet<number>;
  /** Where a second document begins. */
  ignoredFrom: number | undefined;
}

export function parseYaml(source: SourceText): YamlTree {
  const { contents, ignoredFrom } = parseSyntax(source);
  const flowSlots = new Set<number>();
  return { root: toTree(contents, source, flowSlots), flowSlots, ignoredFrom };
}

function scalarText(node: Scalar.Parsed, source: SourceText): string {
  const isBlock = node.type === 'BLOCK_LITERAL' || node.type === 'BLOCK_FOLDED';
  // Where a file's last line has no line break, the library adds one and Butane does not.
  const unended = isBlock && node.range[1] >= source.text.length && /[^\r\n ]/.test(lastLine(source.text));
  return unended ? node.source.replace(/\n$/, '') : node.source;
}

const lastLine = (text: string) => text.slice(Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r')) + 1);

function toTree(top: ParsedNode, source: SourceText, flowSlots: Set<number>): YamlNode {
  /** An anchor whose value is still being read is there as undefined. */
  const anchors = new Map<string, YamlNode | undefined>();
  const refuse = (offset: number, message: string, hint: string) => fault(source.locate(offset), message, hint);

  function convert(node: ParsedNode, inFlow: boolean): YamlNode {
    const [offset] = node.range;
    if (hasSlot(isAlias(node) ? node.source : `${node.anchor}${node.tag}`)) {
      throw refuse(offset, 'a value is used in an anchor, an alias or a tag', 'Put the whole in quotes.');
    }
    if (isAlias(node)) {
      const target = anchors.get(node.source);
      if (target) return target;
      const problem = anchors.has(node.source) ? 'is inside its own anchor' : 'has no anchor above it';
      throw refuse(offset, `the alias ${quote(node.source)} ${problem}`, 'If the * begins a text, put that in quotes.');
    }
    if (node.anchor) anchors.set(node.anchor, undefined);
    const result = convertValue(node, inFlow);
    if (result.size > MAX_YAML_VALUES) {
      throw refuse(offset, `aliases expand this to more than ${MAX_YAML_VALUES} values`, 'Nest fewer aliases.');
    }
    if (node.anchor && !anchors.get(node.anchor)) anchors.set(node.anchor, result);
    return result;
  }

  function convertValue(node: Exclude<ParsedNode, Alias.Parsed>, inFlow: boolean): YamlNode {
    const [offset] = node.range;
    if (isScalar(node)) {
      const text = scalarText(node, source);
      const parts = splitSlots(text);
      if (inFlow && node.type === 'PLAIN')
        for (const part of parts ?? []) if (typeof part === 'number') flowSlots.add(part);
      const tag = node.tag === '!' ? undefined : node.tag?.replace('tag:yaml.org,2002:', '!!');
      return { kind: 'scalar', offset, size: 1, text, parts, style: node.type, tag };
    }
    const flow = inFlow || node.flow === true;
    if (isMap(node)) return convertMap(node.items, offset, flow);
    const items = node.items.map((item) => convert(item, flow));
    return { kind: 'list', offset, size: items.reduce((sum, item) => sum + item.size, 1), items };
  }

  function convertMap(
    pairs: { key: ParsedNode; value: ParsedNode | null }[],
    offset: number,
    inFlow: boolean,
  ): YamlMap {
    const entries = new Map<string, { keyOffset: number; value: YamlNode }>();
    let size = 1;
    for (const pair of pairs) {
      const key = convert(pair.key, inFlow);
      const [keyOffset] = pair.key.range;
      if (key.kind !== 'scalar') {
        const hint = 'Put text that begins with { or [ in quotes. Tags such as {{name}} need a file named *.mustache.';
        throw refuse(keyOffset, "a field's name must be text", hint);
      }
      if (key.parts) {
        throw refuse(keyOffset, "a value is used as a field's name", 'Use a section to choose between fields.');
      }
      if (key.text.startsWith('\u00a0')) {
        throw refuse(keyOffset, 'this line is indented with no-break spaces, as web pages have', 'Type plain spaces.');
      }
      if (entries.has(key.text)) {
        throw refuse(
          keyOffset,
          `${quote(key.text)} is given twice`,
          'Join the two. Is a "- " missing before this one?',
        );
      }
      const value = pair.value
        ? convert(pair.value, inFlow)
        : { ...key, text: '', style: 'PLAIN' as const, tag: undefined };
      entries.set(key.text, { keyOffset, value });
      size += value.size;
    }
    // https://yaml.org/type/merge.html: the map's own fields win, then those of the earlier source.
    const merge = entries.get('<<');
    if (merge && size <= MAX_YAML_VALUES) {
      entries.delete('<<');
      for (const from of merge.value.kind === 'list' ? merge.value.items : [merge.value]) {
        if (from.kind !== 'map')
          throw refuse(merge.keyOffset, '"<<" takes a map or a list of maps', 'Write <<: *anchor.');
        for (const [name, entry] of from.entries) if (!entries.has(name)) entries.set(name, entry);
      }
    }
    return { kind: 'map', offset, size, entries };
  }

  return convert(top, false);
}
