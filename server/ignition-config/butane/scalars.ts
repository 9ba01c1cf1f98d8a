// What a scalar means in a field of each type, as Butane's YAML library (go-yaml 3) has it.
import { type Span, staysText } from '../../source/spans.js';
import type { YamlScalar } from './yaml-tree.js';

const NULL = /^(?:|~|null|Null|NULL)$/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0o[0-7]+|0b[01]+|0[0-7]*|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;

const spellings = (word: string) => [word, word.toUpperCase(), word.replace(/./, (first) => first.toUpperCase())];
const meaning = (value: boolean, ...words: string[]) => words.flatMap(spellings).map((word) => [word, value] as const);
const BOOLEANS = new Map([...meaning(true, 'true'), ...meaning(false, 'false')]);
/** YAML 1.1's words count even in quotes, where "true" does not. */
const OLD_BOOLEANS = new Map([...meaning(true, 'y', 'yes', 'on'), ...meaning(false, 'n', 'no', 'off')]);

export function textOf({ text, parts }: YamlScalar, spans: readonly Span[]): string {
  if (!parts) return text;
  let filled = '';
  for (const part of parts) filled += typeof part === 'string' ? part : spans[part]?.text;
  return filled;
}

export function holdsSpan(node: YamlScalar, spans: readonly Span[], test: (span: Span) => boolean): boolean {
  return node.parts?.some((part) => typeof part === 'number' && spans[part] && test(spans[part])) ?? false;
}

function mayBe(node: YamlScalar, ...tags: string[]): boolean {
  return node.tag ? tags.includes(node.tag) : node.style === 'PLAIN';
}

export function isNull(node: YamlScalar, text: string, spans: readonly Span[]): boolean {
  return text.length <= 'null'.length && NULL.test(text) && mayBe(node, '!!null') && !holdsSpan(node, spans, staysText);
}

export function toBoolean(node: YamlScalar, text: string): boolean | undefined {
  return OLD_BOOLEANS.get(text) ?? (mayBe(node, '!!bool') ? BOOLEANS.get(text) : undefined);
}

/** A leading 0 means octal, and underscores do not count. The result may have a fraction. */
export function toNumber(node: YamlScalar, text: string): number | undefined {
  if (!mayBe(node, '!!int', '!!float') || text.startsWith('_')) return undefined;
  const digits = text.replaceAll('_', '');
  const [, sign, magnitude] = INTEGER.exec(digits) ?? [];
  if (magnitude) return (sign === '-' ? -1 : 1) * Number(magnitude.replace(/^0(?=\d)/, '0o'));
  return FLOAT.test(digits) ? Number(digits) : undefined;
}
