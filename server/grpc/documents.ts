import { isDeepStrictEqual } from 'node:util';
import type { StoredEntry } from '../catalog/editor.js';
import { Refusal } from '../catalog/editor-files.js';
import { editJson, jsonText } from '../catalog/editor-json.js';
import { attempt, error, Fault, fault } from '../source/diagnostic.js';
import { isJsonObject, type Json, type JsonObject, parseJson } from '../source/json.js';
import type { SourceFile } from '../source/source-file.js';

/** How a message stands for the part of a file that matchbox knows. */
export interface Mapping<Message> {
  read(id: string, document: JsonObject): Message;
  /** The document with the message's fields in place of its own. Throws a Fault. */
  write(message: Message, document: JsonObject): JsonObject;
}

/** Field names match in any letter case. */
const spellingOf = (object: JsonObject, name: string) => Object.keys(object).find((key) => key.toLowerCase() === name);

export function field(object: JsonObject, name: string): Json | undefined {
  const key = spellingOf(object, name);
  return key === undefined ? undefined : object[key];
}

export function objectField(object: JsonObject, name: string): JsonObject | undefined {
  const value = field(object, name);
  return isJsonObject(value) ? value : undefined;
}

export function textField(object: JsonObject, name: string): string {
  const value = field(object, name);
  return typeof value === 'string' ? value : '';
}

/** One string may stand for a list of one. */
export function listField(object: JsonObject, name: string): string[] {
  return [field(object, name)].flat().filter((item) => typeof item === 'string');
}

export const isEmpty = (value: Json | undefined) =>
  !value || (typeof value === 'object' && Object.keys(value).length === 0);

/** Sets fields under the names that they have. An empty one is left out, unless it was there and empty already. */
export function withFields(object: JsonObject, fields: Record<string, Json | undefined>): JsonObject {
  const result = { ...object };
  for (const [name, value] of Object.entries(fields)) {
    const key = spellingOf(object, name) ?? name;
    if (value === undefined || isEmpty(value)) {
      if (!isEmpty(result[key])) delete result[key];
    } else if (!isDeepStrictEqual(value, [result[key]])) result[key] = value;
  }
  return result;
}

/** As `withFields`, for an object that counts even when it is empty. */
export function withObject(object: JsonObject, name: string, value: JsonObject | undefined): JsonObject {
  const key = spellingOf(object, name) ?? name;
  const { [key]: _, ...others } = object;
  return value ? { ...object, [key]: value } : others;
}

/** Throws a Fault. */
export function parseObject(source: SourceFile): JsonObject {
  const document = parseJson(source);
  if (!isJsonObject(document)) throw fault(source.locate(0), 'this is not a JSON object', 'Write an object in { }.');
  return document;
}

/** Throws a Refusal. */
export function messageOf<Message>(mapping: Mapping<Message>, { id, source }: StoredEntry): Message {
  const document = attempt(() => parseObject(source));
  if (document instanceof Fault) throw new Refusal('blocked', document.diagnostics);
  return mapping.read(id, document);
}

/** The file's text after a put. Text that is not JSON has no fields to keep, and is reported to `onLost`. */
export function textAfterPut<Message extends { id: string }>(
  mapping: Mapping<Message>,
  message: Message,
  present: StoredEntry | undefined,
  onLost: (cause: Fault) => void,
): string {
  const { id } = message;
  const before = present && attempt(() => parseObject(present.source));
  if (before instanceof Fault) onLost(before);
  if (!present || !before || before instanceof Fault) return jsonText(mapping.write(message, { id }));
  // A copied file may still hold its original's `id`, which a get did not show and so a put does not change.
  const named = id === present.id && textField(before, 'id') ? before : withFields(before, { id });
  return editJson(present.source.text, before, mapping.write(message, named));
}

export function required<T>(value: T | null, name: string): T {
  if (value === null) throw new Refusal('invalid', error(undefined, `the request has no ${name}`));
  return value;
}
