// Reads a YAML tree by the schema, into records with Ignition's field names.
import { error, type Location, warning } from '../../source/diagnostic.js';
import { staysText } from '../../source/spans.js';
import { placed } from '../origin.js';
import { quote } from '../report.js';
import { type ScalarShape, unknownFieldHint } from '../shape.js';
import { snakeCase, switchHint } from './dialects.js';
import { holdsSpan, isNull, textOf, toBoolean, toNumber } from './scalars.js';
import { BUTANE, type Form, type RecordForm } from './schema.js';
import type { YamlDocument } from './skeleton.js';
import type { Translation } from './translation.js';
import type { Butane } from './types.js';
import type { YamlList, YamlMap, YamlNode, YamlScalar } from './yaml-tree.js';

const TEXT: [string, string] = ['text', 'Put it in quotes if it holds ": " or begins with "- ", { or [.'];
const EXPECTED: Record<Form['kind'], [what: string, hint: string]> = {
  text: TEXT,
  bytes: TEXT,
  filename: TEXT,
  integer: ['a whole number', 'Write digits, with no quotes and no unit.'],
  boolean: ['true or false', 'Write it with no quotes.'],
  list: ['a list', 'Begin each entry with "- ", on a line of its own.'],
  record: ['a map of fields', 'Write each field as "name: value", indented on a line of its own.'],
};
const STANDARD_TAG = /^!!(?:str|int|float|bool|null|binary|timestamp)$/;
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;

/** Each method gives undefined for a null, and for a value that it has reported. */
class Decoder {
  readonly #document: YamlDocument;
  readonly #translation: Translation;

  constructor(document: YamlDocument, translation: Translation) {
    this.#document = document;
    this.#translation = translation;
  }

  /** `key` is that of the field, or of the list that the node is an entry of. */
  read(node: YamlNode, form: Form, key: string, isEntry = false): unknown {
    if (node.kind === 'map' && form.kind === 'record') return this.#record(node, form);
    if (node.kind === 'list' && form.kind === 'list') return this.#list(node, form.of, key);
    const { spans } = this.#document;
    let [what, hint] = EXPECTED[form.kind];
    if (node.kind === 'scalar') {
      const text = textOf(node, spans);
      if (isNull(node, text, spans)) return undefined;
      if (form.kind !== 'list' && form.kind !== 'record') {
        const value = this.#scalar(node, text, form);
        if (value !== undefined) return value;
        if (node.tag === '!!binary') [what, hint] = ['base64 after !!binary', 'Encode it with base64.'];
      } else if (holdsSpan(node, spans, staysText)) {
        hint = "A template's value stays text: write the structure in the template, with a section for a list.";
      }
    }
    const message = `${isEntry ? 'each entry of ' : ''}"${key}" must be ${what}`;
    this.#translation.report.add(error(this.#locate(node), message, hint));
    return undefined;
  }

  #scalar(node: YamlScalar, text: string, { kind }: ScalarShape): unknown {
    const { report } = this.#translation;
    if (kind === 'boolean') return toBoolean(node, text);
    if (kind === 'integer') {
      const number = toNumber(node, text) ?? Number.NaN;
      const whole = Math.trunc(number) + 0;
      if (!Number.isSafeInteger(whole)) return undefined;
      if (whole !== number)
        report.add(warning(this.#locate(node), `${number} is cut to ${whole}`, 'Write a whole number.'));
      return whole;
    }
    this.#translation.count(text);
    if (kind === 'filename' && holdsSpan(node, this.#document.spans, (span) => span.kind === 'request')) {
      const hint = "Take the name from the group's metadata, which a client cannot set.";
      report.add(error(this.#locate(node), 'text from a request cannot choose a local file', hint));
      report.stopOnErrors();
    }
    if (node.tag && !STANDARD_TAG.test(node.tag)) {
      const hint = 'If the ! belongs to the text, put that in quotes.';
      report.add(warning(this.#locate(node), 'the YAML tag before this is ignored', hint));
    }
    if (node.tag !== '!!binary') return text;
    const base64 = text.replace(/[\r\n]/g, '');
    if (base64.length % 4 || !BASE64.test(base64)) return undefined;
    const bytes = Buffer.from(base64, 'base64');
    return kind === 'bytes' ? bytes : bytes.toString();
  }

  #list(node: YamlList, form: Form, key: string): readonly unknown[] {
    const items: unknown[] = [];
    const kept: YamlNode[] = [];
    for (const child of node.items) {
      const item = this.read(child, form, key, true);
      if (item === undefined) continue;
      items.push(item);
      kept.push(child);
    }
    return placed(items, (index) => this.#locate(kept[Number(index)] ?? node));
  }

  #record(node: YamlMap, form: RecordForm): object {
    const result: Record<string, unknown> = {};
    for (const [key, entry] of node.entries) {
      const field = form.fields.get(key);
      if (field?.existsIn(this.#translation.dialect)) {
        const value = this.read(entry.value, field.form, key);
        if (value !== undefined) result[field.name] = value;
      } else {
        this.#ignore(key, entry.keyOffset, form);
      }
    }
    placed(result, (name, line) => {
      const entry = name === undefined ? undefined : node.entries.get(snakeCase(String(name)));
      // A map or a list begins on the line after its key.
      if (entry && entry.value.kind !== 'scalar') return this.#document.source.locate(entry.keyOffset);
      return this.#locate(entry?.value ?? node, line);
    });
    return form.expand?.(result, this.#translation) ?? result;
  }

  #ignore(key: string, offset: number, { fields }: RecordForm): void {
    const { report, dialect } = this.#translation;
    if (report.hasEnoughWarnings) return;
    const at = this.#document.source.locate(offset);
    const field = fields.get(key);
    if (field) {
      const message = `"${key}" is ignored in ${dialect.variant} ${dialect.version}`;
      report.add(warning(at, message, switchHint(dialect, field.existsIn)));
    } else {
      const known = [...fields].filter(([, other]) => other.existsIn(dialect)).map(([name]) => name);
      report.add(warning(at, `unknown field ${quote(key)} is ignored`, unknownFieldHint(key, known)));
    }
  }

  /** A line of a | scalar is a line of the file, unless a value has brought more lines. */
  #locate(node: YamlNode, line?: number): Location {
    const { source, spans } = this.#document;
    if (!line || node.kind !== 'scalar' || node.style !== 'BLOCK_LITERAL') return source.locate(node.offset);
    if (holdsSpan(node, spans, (span) => span.text.includes('\n'))) return source.locate(node.offset);
    const nextLine = /(?:\r\n?|\n) */g;
    nextLine.lastIndex = node.offset;
    for (let passed = 0; passed < line; passed++) if (!nextLine.test(source.text)) return source.locate(node.offset);
    return source.locate(nextLine.lastIndex);
  }
}

export function decode(document: YamlDocument, translation: Translation): Butane {
  const butane = new Decoder(document, translation).read(document.tree.root, BUTANE, '') as Butane;
  translation.report.stopOnErrors();
  return butane;
}
