import { error, fault, warning } from '../source/diagnostic.js';
import { isJsonObject, type Json, type JsonObject, type JsonPath, jsonLocator } from '../source/json.js';
import type { SourceText } from '../source/source-file.js';
import { type Origin, placed } from './origin.js';
import { quote, type Report } from './report.js';
import { existsIn, type Fields, type RecordShape, type Shape, unknownFieldHint } from './shape.js';
import { SPEC_RANGE, SPECS } from './versions.js';

/** Go matches field names by Unicode case folding, under which the long s is an s. */
const folded = (name: string) => name.toLowerCase().replaceAll('ſ', 's');

export function member(value: Json | undefined, name: string): Json | undefined {
  if (!isJsonObject(value)) return undefined;
  return Object.entries(value).find(([key]) => folded(key) === name)?.[1];
}

/** The spec that a document names. Throws a Fault if it is none that Ignition knows. */
export function specOf(document: Json, source: SourceText): string {
  const version = member(member(document, 'ignition'), 'version');
  if (typeof version === 'string' && SPECS.includes(version)) return version;
  const at = jsonLocator(source)(['ignition', 'version']);
  if (version !== undefined && version !== null) {
    const named = typeof version === 'string' ? quote(version) : 'this';
    throw fault(at, `${named} is not a version of the Ignition spec`, `Write one of ${SPEC_RANGE}, in quotes.`);
  }
  const hint = member(document, 'variant')
    ? 'This looks like Butane: give the file a name that ends in .bu.'
    : 'Begin it with {"ignition": {"version": "3.3.0"}.';
  throw fault(at, 'the config has no ignition.version', hint);
}

const EXPECTED: Record<string, [what: string, hint: string]> = {
  text: ['text', 'Put it in double quotes.'],
  integer: ['a whole number', 'Write it in decimal, with no quotes: the mode 0644 is 420.'],
  boolean: ['true or false', 'Write it with no quotes.'],
  list: ['a list', 'Put the entries in [ ].'],
  record: ['an object', 'Put its fields in { }.'],
};

/** Reads a document as Go's decoder would, leaving out what Ignition would ignore. */
export function readJson(document: Json, root: RecordShape, source: SourceText, report: Report): Fields {
  const find = jsonLocator(source);
  const originOf = (path: JsonPath): Origin => {
    return (key) => find(key === undefined ? path : [...path, key]);
  };

  function read(value: Json, shape: Shape, path: JsonPath): unknown {
    if (shape.kind === 'record' && isJsonObject(value)) return readRecord(value, shape, path);
    if (shape.kind === 'list' && Array.isArray(value)) {
      // Go reads a null in a list as an empty item.
      const empty = shape.of.kind === 'record' ? {} : '';
      const items = value.map((item, index) => read(item ?? empty, shape.of, [...path, index]));
      return placed(items, originOf(path));
    }
    if (shape.kind === 'text' && typeof value === 'string') return value;
    if (shape.kind === 'boolean' && typeof value === 'boolean') return value;
    if (shape.kind === 'integer' && Number.isSafeInteger(value)) return value;
    const name = path.findLast((step) => typeof step === 'string') ?? '';
    const subject = name === path.at(-1) ? quote(name) : `each entry of ${quote(name)}`;
    const [what, hint] = EXPECTED[shape.kind] ?? [];
    const huge = shape.kind === 'integer' && typeof value === 'bigint';
    report.add(error(find(path), `${subject} must be ${what}${huge ? ' below 2^53' : ''}`, hint));
    return undefined;
  }

  function readRecord(value: JsonObject, shape: RecordShape, path: JsonPath): Fields {
    const result: Record<string, unknown> = {};
    for (const [key, child] of Object.entries(value)) {
      const here = [...path, key];
      const name = shape.fields.has(key) ? key : [...shape.fields.keys()].find((name) => folded(name) === folded(key));
      const field = name === undefined ? undefined : shape.fields.get(name);
      if (name === undefined || !field || !existsIn(report.spec, field)) {
        if (!report.hasEnoughWarnings) report.add(warning(find(here, 'key'), ...ignored(key, field, shape, report)));
      } else if (name in result) {
        report.add(error(find(here, 'key'), `"${name}" is given twice, in different letter case`, 'Keep one of them.'));
      } else {
        if (name !== key && !report.hasEnoughWarnings) {
          report.add(warning(find(here, 'key'), `${quote(key)} is read as "${name}"`, `Write "${name}".`));
        }
        if (child !== null) result[name] = read(child, field, here);
      }
    }
    return placed(result, originOf(path));
  }

  const config = read(document, root, []) as Fields;
  report.stopOnErrors();
  return config;
}

function ignored(key: string, field: Shape | undefined, parent: RecordShape, report: Report): [string, string] {
  if (field?.since) return [`${quote(key)} is ignored in spec ${report.spec}`, report.wording.upgrade(field.since)];
  return [`unknown field ${quote(key)} is ignored`, unknownFieldHint(key, [...parent.fields.keys()])];
}
