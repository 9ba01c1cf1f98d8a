import { isUtf8 } from 'node:buffer';
import { scalarText } from '../catalog/editor-json.js';
import { parseMac } from '../model/mac.js';
import { labelName } from '../model/machine.js';
import { fault } from '../source/diagnostic.js';
import { isJsonObject, type Json, type JsonObject } from '../source/json.js';
import { SourceFile } from '../source/source-file.js';
import { type Mapping, objectField, parseObject, textField, withFields } from './documents.js';

export interface GroupMessage {
  id: string;
  name: string;
  profile: string;
  selector: Record<string, string>;
  metadata: Buffer;
}

function sortedJson(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(sortedJson).join(',')}]`;
  if (!isJsonObject(value)) return scalarText(value);
  const fields = Object.entries(value).map(([key, item]) => ({ key, bytes: Buffer.from(key), item }));
  fields.sort((a, b) => a.bytes.compare(b.bytes));
  return `{${fields.map(({ key, item }) => `${JSON.stringify(key)}:${sortedJson(item)}`).join(',')}}`;
}

/** The bytes of Go's json.Marshal, for clients that compare them: no spaces, keys in order, and safe inside HTML. */
function metadataBytes(metadata: JsonObject | undefined): Buffer {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return Buffer.from(metadata ? sortedJson(metadata).replace(/[<>&\u2028\u2029]/g, escaped) : '');
}

function parseMetadata(bytes: Buffer): JsonObject | undefined {
  if (!isUtf8(bytes)) throw fault({ file: 'metadata' }, 'this is not UTF-8 text', 'Send a JSON object.');
  const text = new TextDecoder().decode(bytes);
  // Go writes a map that was never made as null.
  return ['', 'null'].includes(text.trim()) ? undefined : parseObject(new SourceFile('metadata', text));
}

/** A list is shown and not left out, so that no client takes its group for one that matches every machine. */
function selectorText(key: string, written: Json): string {
  const values = (Array.isArray(written) ? written : [written]).map(String);
  return values.map((value) => (labelName(key) === 'mac' && parseMac(value)) || value).join('|');
}

function selectorAfterPut(sent: Record<string, string>, present: JsonObject = {}): JsonObject {
  const conditions = Object.entries(sent).map(([key, value]) => {
    const text = selectorText(key, value);
    const written = Object.hasOwn(present, key) ? present[key] : undefined;
    return [key, written !== undefined && selectorText(key, written) === text ? written : text];
  });
  return Object.fromEntries(conditions);
}

export const groupMapping: Mapping<GroupMessage> = {
  read(id, document) {
    const conditions = Object.entries(objectField(document, 'selector') ?? {});
    return {
      id,
      name: textField(document, 'name'),
      profile: textField(document, 'profile'),
      selector: Object.fromEntries(conditions.map(([key, written]) => [key, selectorText(key, written)])),
      metadata: metadataBytes(objectField(document, 'metadata')),
    };
  },
  write: ({ name, profile, selector, metadata }, document) =>
    withFields(document, {
      name,
      profile,
      selector: selectorAfterPut(selector, objectField(document, 'selector')),
      metadata: parseMetadata(metadata),
    }),
};
