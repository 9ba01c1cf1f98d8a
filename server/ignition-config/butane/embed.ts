// The sugar that puts inline text and local files into a single record.
import { attempt, Fault, headline } from '../../source/diagnostic.js';
import { parseJson } from '../../source/json.js';
import { SourceFile } from '../../source/source-file.js';
import { buildIgnition } from '../built.js';
import { derived, listOf, locate, picks } from '../origin.js';
import { forbid, isStrictJson } from '../rules/values.js';
import type { Dropin, Resource, User } from '../types.js';
import { toDataUrl } from '../url.js';
import type { Translation } from './translation.js';
import type { ResourceSugar, UnitSugar, UserSugar } from './types.js';

/** `compression` is written even when empty, or a merge would keep that of the contents beneath. */
export function withSource(resource: Resource, source: string): Resource {
  return { ...resource, source, compression: resource.compression ?? '' };
}

export function embedResource(resource: Resource & ResourceSugar, translation: Translation): Resource {
  if (resource.inline === undefined && resource.local === undefined) return resource;
  const { inline, local = '', ...rest } = resource;
  const from = inline === undefined ? 'local' : 'inline';
  if (rest.source !== undefined) forbid(resource, ['source'], `together with "${from}"`, translation.report);
  if (inline !== undefined && 'local' in resource)
    forbid(resource, ['local'], 'together with "inline"', translation.report);
  const source =
    inline === undefined ? translation.local(resource, from, (files) => files.dataUrl(local)) : toDataUrl(inline);
  return derived(resource, withSource(rest, source ?? ''), { source: from });
}

/** A config to merge, or to replace this one with, must be one that Ignition accepts as it stands. */
export function embedConfig(resource: Resource & ResourceSugar, translation: Translation): Resource {
  const { inline, local, compression } = resource;
  const result = embedResource(resource, translation);
  if (compression) return result;
  const from = inline === undefined ? 'local' : 'inline';
  const text =
    local === undefined ? inline?.toString() : translation.local(resource, from, (files) => files.text(local));
  if (text === undefined) return result;
  const file = new SourceFile(local ?? 'inline', text);
  const built = attempt(() => buildIgnition(parseJson(file), file));
  for (const diagnostic of built instanceof Fault ? built.diagnostics : built.warnings) {
    const message = local
      ? headline({ ...diagnostic, severity: 'error' })
      : `in the inline config, ${diagnostic.message}`;
    translation.report.add({ ...diagnostic, ...locate(resource, from, diagnostic.line), message });
  }
  if (!(built instanceof Fault) && !isStrictJson(text)) {
    const message = 'Ignition will read this config itself, and refuses comments and trailing commas';
    translation.report.error(resource, from, message, 'Remove them.');
  }
  // The text that was checked, which has lost any byte order mark.
  return derived(result, { ...result, source: toDataUrl(text) });
}

export function embedUnit(unit: Dropin & UnitSugar, translation: Translation): Dropin {
  if (unit.contentsLocal === undefined) return unit;
  const { contentsLocal, ...rest } = unit;
  if (rest.contents !== undefined) forbid(unit, ['contentsLocal'], 'together with "contents"', translation.report);
  const contents = contentsLocal
    ? translation.local(unit, 'contentsLocal', (files) => files.text(contentsLocal))
    : undefined;
  return derived(unit, contents === undefined ? rest : { ...rest, contents }, { contents: 'contentsLocal' });
}

export function embedKeys(user: User & UserSugar, translation: Translation): User {
  if (!user.sshAuthorizedKeysLocal) return user;
  const { sshAuthorizedKeysLocal: names, ...rest } = user;
  const keys = picks(rest.sshAuthorizedKeys);
  for (const [index, name] of names.entries()) {
    const lines = translation.local(names, index, (files) => files.text(name))?.split(/\r?\n/) ?? [];
    for (const line of lines) if (line) keys.push([line, names, index]);
  }
  return derived(user, { ...rest, sshAuthorizedKeys: listOf(keys) });
}
