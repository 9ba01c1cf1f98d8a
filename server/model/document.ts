import { z } from 'zod';
import { type Diagnostic, error, Fault, fault } from '../source/diagnostic.js';
import { isJsonObject, type Json, type JsonObject, type JsonPath, type Locator } from '../source/json.js';
import { didYouMean } from '../source/suggest.js';

export interface UnknownField {
  path: JsonPath;
  name: string;
  value: Json;
  /** The fields that may stand in its place. */
  known: string[];
}

/**
 * Brings a document to the schema's own spelling. As in matchbox, field names match in any letter case and null is
 * the same as absent; one string may stand for a list of one. Unknown fields are moved to `unknown`.
 */
export function respell(
  schema: z.ZodType,
  value: Json,
  locate: Locator,
  unknown: UnknownField[],
  path: JsonPath = [],
): Json {
  const inner = schema instanceof z.ZodOptional ? schema.unwrap() : schema;
  if (inner instanceof z.ZodArray && typeof value === 'string') return [value];
  if (!(inner instanceof z.ZodObject && inner.def.catchall instanceof z.ZodNever && isJsonObject(value))) return value;
  const fields: JsonObject = {};
  for (const [name, child] of Object.entries(value)) {
    const key = name.toLowerCase();
    const here = [...path, name];
    if (!Object.hasOwn(inner.shape, key))
      unknown.push({ path: here, name, value: child, known: Object.keys(inner.shape) });
    else if (key in fields) throw fault(locate(here, 'key'), `"${key}" is given twice`, 'Keep one of them.');
    else if (child !== null) fields[key] = respell(inner.shape[key], child, locate, unknown, here);
  }
  return fields;
}

const EXPECTED: Record<string, string> = {
  string: 'text in double quotes',
  array: 'a list in [ ]',
  object: 'an object in { }',
  record: 'an object in { }',
};

function explainIssue(issue: z.core.$ZodIssue, locate: Locator): Diagnostic {
  const path = issue.path as JsonPath;
  const field = path.length > 0 ? `"${path.filter((step) => typeof step === 'string').join('.')}"` : 'the file';
  const at = locate(path);
  if (issue.input === undefined || issue.input === '')
    return error(at, `${field} is missing`, `Give ${field} a value.`);
  if (issue.code === 'invalid_value') {
    const values = issue.values.map(String);
    return error(at, `${field} must be one of ${values.join(', ')}`, didYouMean(String(issue.input), values));
  }
  if (issue.code !== 'invalid_type' && issue.code !== 'invalid_union') return error(at, `${field} ${issue.message}`);
  const expected = issue.code === 'invalid_type' ? EXPECTED[issue.expected] : `${EXPECTED.string}, or a list of such`;
  return error(at, `${field} has the wrong type`, `Write ${expected}.`);
}

/** Throws a Fault that lists all that does not fit the schema. */
export function conform<T>(schema: z.ZodType<T>, value: unknown, locate: Locator): T {
  const result = schema.safeParse(value, { reportInput: true });
  if (result.success) return result.data;
  throw new Fault(result.error.issues.map((issue) => explainIssue(issue, locate)));
}
