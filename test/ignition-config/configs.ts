import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildConfig } from '../../server/ignition-config/index.js';
import { attempt, headline } from '../../server/source/diagnostic.js';
import { SourceFile } from '../../server/source/source-file.js';

export const ignition = (version, { ignition: settings, ...sections } = {}) =>
  JSON.stringify({ ignition: { version, ...settings }, ...sections });

/** The body begins on line 3. */
export const butane = (body, dialect = 'fcos 1.7.0') =>
  dialect.replace(/(.*) /, 'variant: $1\nversion: ').concat('\n', body);

/** The errors and warnings of some work, whether it fails or not. Each must have a remedy. */
export function diagnosticsOf(work) {
  const result = attempt(work);
  const all = result.diagnostics ?? result.warnings;
  for (const diagnostic of all) if (!diagnostic.hint) throw new Error(`no remedy for ${headline(diagnostic)}`);
  return all;
}

export const diagnose = (source, options = {}) => diagnosticsOf(() => buildConfig(source, { name: 'c', ...options }));
export const complaints = (source, options = {}) => diagnose(source, options).map(headline);

export function contentsOf({ source }) {
  const [, base64, data] = /^data:(;base64)?,(.*)$/s.exec(source);
  return base64 ? Buffer.from(data, 'base64').toString() : decodeURIComponent(data);
}

/** Renders {{name}} tags as spans of one kind. */
export function render(template, values, kind = 'value') {
  const file = new SourceFile('t', template);
  return Array.from(template.matchAll(/\{\{(\w+)\}\}|(?:(?!\{\{\w).)+/gs), ({ 0: text, 1: name, index: offset }) =>
    name ? { text: values[name], kind, file, offset } : { text, kind: 'source', file, offset },
  );
}

/** Fills a test's folder. `{ linkTo }` is a symbolic link, and a name that ends in .sh is executable. */
export function folderWith(t, entries) {
  const top = t.testdir();
  for (const [name, entry] of Object.entries(entries)) {
    const path = join(top, name);
    mkdirSync(dirname(path), { recursive: true });
    if (entry.linkTo) symlinkSync(entry.linkTo, path);
    else writeFileSync(path, entry, { mode: name.endsWith('.sh') ? 0o755 : 0o644 });
  }
  return top;
}
