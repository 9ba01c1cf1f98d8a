import { isDeepStrictEqual } from 'node:util';
import { applyEdits, findNodeAtLocation, modify, parseTree } from 'jsonc-parser';
import { isJsonObject, type Json, type JsonObject, type JsonPath } from '../source/json.js';

/** Each edit parses the text again, so past this many a changed object is written anew. */
const MAX_FIELD_EDITS = 64;

/** JSON.stringify cannot write a bigint, and writes null for a number that overflowed. */
export function scalarText(value: Json): string {
  if (typeof value === 'bigint') return String(value);
  if (value === Infinity || value === -Infinity) return value > 0 ? '1e999' : '-1e999';
  return JSON.stringify(value);
}

/** `newline` is a line break with the indentation that the value starts at. */
function indented(value: Json, step: string, newline: string): string {
  if (typeof value !== 'object' || value === null) return scalarText(value);
  const inner = newline + step;
  const [open, close] = Array.isArray(value) ? '[]' : '{}';
  const lines = Array.isArray(value)
    ? value.map((item) => indented(item, step, inner))
    : Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}: ${indented(item, step, inner)}`);
  return lines.length === 0 ? `${open}${close}` : `${open}${inner}${lines.join(`,${inner}`)}${newline}${close}`;
}

/** The text of a new file. */
export function jsonText(document: JsonObject): string {
  return `${indented(document, '  ', '\n')}\n`;
}

const fieldOf = (object: JsonObject, key: string) => (Object.hasOwn(object, key) ? object[key] : undefined);

/** Changes `text`, which parses as `before`, so that it parses as `after`. What is the same keeps its comments and layout. */
export function editJson(text: string, before: JsonObject, after: JsonObject): string {
  const step = /^[ \t]+/m.exec(text)?.[0] ?? '  ';
  const eol = text.includes('\r\n') ? '\r\n' : '\n';
  const formattingOptions = { eol, insertSpaces: !step.includes('\t'), tabSize: step.length };
  let edited = text;
  let editsLeft = MAX_FIELD_EDITS;

  function replace(path: JsonPath, value: Json): void {
    const tree = parseTree(edited);
    const node = tree && findNodeAtLocation(tree, [...path]);
    if (!node) throw new Error(`the text has no ${path.join('.')}`);
    const content = indented(value, step, eol + step.repeat(path.length));
    edited = applyEdits(edited, [{ offset: node.offset, length: node.length, content }]);
  }

  function change(path: JsonPath, old: Json | undefined, now: Json | undefined): void {
    if (old === undefined || now === undefined) {
      // A new field gets null first, since `modify` cannot write every value.
      edited = applyEdits(edited, modify(edited, [...path], now === undefined ? now : null, { formattingOptions }));
      if (now === undefined) return;
    }
    // `modify` leaves a trailing comma behind when it removes an only field, so no object is emptied field by field.
    if (isJsonObject(old) && isJsonObject(now) && Object.keys(now).length > 0) {
      const keys = [...new Set([...Object.keys(now), ...Object.keys(old)])];
      const changed = keys.filter((key) => !isDeepStrictEqual(fieldOf(old, key), fieldOf(now, key)));
      if (changed.length <= editsLeft) {
        editsLeft -= changed.length;
        for (const key of changed) change([...path, key], fieldOf(old, key), fieldOf(now, key));
        return;
      }
    }
    replace(path, now);
  }

  change([], before, after);
  return edited;
}
