// A rendered template as Kubernetes objects, in which no value is syntax.
import { isScalar, parseAllDocuments, type Tags, visit } from 'yaml';
import { slot, splitSlots } from '../../ignition-config/butane/slots.js';
import { fault, type Location } from '../../source/diagnostic.js';
import { isJsonObject } from '../../source/json.js';
import { joinSpans, type Span } from '../../source/spans.js';
import type { KubeObject } from '../objects.js';

const NUMBER_OR_BOOLEAN = /^(?:true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?)$/;

/** kubectl reads YAML 1.1, but leaves as text a date, and a MAC address that could be a number in base 60. */
const asKubectl = (tags: Tags) =>
  tags.filter((tag) => typeof tag === 'string' || !(tag.format === 'TIME' || tag.tag.endsWith(':timestamp')));

const isSyntax = ({ kind, text }: Span) => kind === 'source' || (kind !== 'request' && NUMBER_OR_BOOLEAN.test(text));

export interface PlacedObject {
  object: KubeObject;
  at: Location;
}

function objectsIn(value: unknown, at: Location): PlacedObject[] {
  if (!isJsonObject(value)) throw fault(at, 'this is not a Kubernetes object', 'Write apiVersion, kind and metadata.');
  if (value.kind === 'List' && Array.isArray(value.items)) return value.items.flatMap((item) => objectsIn(item, at));
  const name = isJsonObject(value.metadata) ? value.metadata.name : undefined;
  for (const [field, text] of Object.entries({
    apiVersion: value.apiVersion,
    kind: value.kind,
    'metadata.name': name,
  })) {
    if (typeof text !== 'string' || text === '')
      throw fault(at, `this object has no ${field}`, 'Give it one, as text.');
  }
  return [{ object: value as unknown as KubeObject, at }];
}

/** Throws a Fault. */
export function readObjects(spans: readonly Span[]): PlacedObject[] {
  const source = joinSpans(spans, (span, index) => (isSyntax(span) ? span.text : slot(index)));
  const fill = (text: string) =>
    splitSlots(text)
      ?.map((part) => (typeof part === 'number' ? spans[part]?.text : part))
      .join('') ?? text;
  const documents = parseAllDocuments(source.text, {
    version: '1.1',
    customTags: asKubectl,
    prettyErrors: false,
    uniqueKeys: false,
  });
  return documents.flatMap((document) => {
    const [problem] = document.errors;
    if (problem) {
      const hint = 'Check the indentation and the quotes here. Tags such as {{name}} need a file named *.mustache.';
      throw fault(source.locate(problem.pos[0]), `this is not valid YAML: ${fill(problem.message)}`, hint);
    }
    visit(document, {
      Scalar(_, node) {
        if (typeof node.value === 'string') node.value = fill(node.value);
      },
      Map(_, node) {
        const seen = new Set<string>();
        for (const { key } of node.items) {
          if (!isScalar(key))
            throw fault(
              source.locate(node.range?.[0] ?? 0),
              "a field's name must be text",
              'Put text that begins with { or [ in quotes.',
            );
          const name = fill(String(key.value));
          if (seen.has(name))
            throw fault(
              source.locate(key.range?.[0] ?? 0),
              `"${name}" is given twice`,
              'Is a "---" or a "- " missing above it?',
            );
          if (typeof key.value !== 'symbol') seen.add(name);
        }
      },
    });
    const at = () => source.locate(document.contents?.range[0] ?? 0);
    let value: unknown;
    try {
      value = document.toJS();
    } catch (thrown) {
      throw fault(at(), `this is not valid YAML: ${fill((thrown as Error).message)}`, 'Check its anchors and aliases.');
    }
    return value === null ? [] : objectsIn(value, at());
  });
}
