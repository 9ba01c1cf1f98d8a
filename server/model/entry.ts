import { posix } from 'node:path';
import { type Diagnostic, type Location, warning } from '../source/diagnostic.js';
import type { JsonObject, JsonPath, Locator } from '../source/json.js';
import { didYouMean } from '../source/suggest.js';
import type { UnknownField } from './document.js';
import { isPublicKey, keyDiagnostic } from './ssh-key.js';

/** A template that a group or profile names, and where it does so. */
export interface Reference {
  name: string;
  at(): Location;
}

/** What groups and profiles have in common. */
export interface Entry {
  id: string;
  /** As diagnostics call it, such as `groups/node1.json`. */
  file: string;
  locate: Locator;
  metadata: JsonObject;
  sshKeys: readonly string[];
  snippets: readonly Reference[];
  warnings: Diagnostic[];
  /** Errors that hold its boot script alone. */
  scriptErrors: Diagnostic[];
  /** Errors that hold its Ignition config alone. */
  ignitionErrors: Diagnostic[];
}

export interface EntryFields {
  id?: string | undefined;
  metadata?: Record<string, unknown> | undefined;
  ssh_authorized_keys?: string[] | undefined;
  ignition_snippets?: string[] | undefined;
}

export function idFromFileName(file: string): string {
  return posix.basename(file).slice(0, -'.json'.length);
}

export function reference(name: string, locate: Locator, path: JsonPath): Reference {
  return { name: posix.normalize(name).replace(/^\/+/, ''), at: () => locate(path) };
}

export function unknownFieldWarning({ path, name, known }: UnknownField, locate: Locator): Diagnostic {
  const hint = didYouMean(name, known) ?? `It is ignored. The fields here are ${known.join(', ')}.`;
  return warning(locate(path, 'key'), `unknown field "${name}"`, hint);
}

export function entryOf(file: string, fields: EntryFields, locate: Locator, warnings: Diagnostic[]): Entry {
  const sshKeys: string[] = [];
  const ignitionErrors: Diagnostic[] = [];
  for (const [index, written] of (fields.ssh_authorized_keys ?? []).entries()) {
    const key = written.trim();
    if (isPublicKey(key)) sshKeys.push(key);
    else ignitionErrors.push(keyDiagnostic(key, locate(['ssh_authorized_keys', index])));
  }
  return {
    id: fields.id || idFromFileName(file),
    file,
    locate,
    metadata: (fields.metadata ?? {}) as JsonObject,
    sshKeys,
    snippets: (fields.ignition_snippets ?? []).map((name, index) =>
      reference(name, locate, ['ignition_snippets', index]),
    ),
    warnings,
    scriptErrors: [],
    ignitionErrors,
  };
}
