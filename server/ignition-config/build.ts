import { attempt, Fault, fault } from '../source/diagnostic.js';
import { type Json, joinAsJson, parseJson } from '../source/json.js';
import { SourceFile, type SourceText } from '../source/source-file.js';
import { type Span, wholeFile } from '../source/spans.js';
import { type BuiltConfig, buildIgnition } from './built.js';
import type { LocalFiles } from './butane/local-files.js';
import { readYaml } from './butane/skeleton.js';
import { buildButane } from './butane/translate.js';
import { checkSize } from './limits.js';
import { member } from './read-json.js';

export type Format = 'ignition' | 'butane';

export interface BuildOptions {
  /** `butane`, the default, also reads a JSON document that has `ignition` and no `variant`. */
  format?: Format | undefined;
  /** What Butane's `local` fields read. Without it they are errors. */
  files?: LocalFiles | undefined;
  /** Makes every warning an error. */
  strict?: boolean | undefined;
  /** What diagnostics call a source that is a string. */
  name?: string | undefined;
}

/** The spans as Ignition JSON, or undefined if they are Butane. Throws a Fault if they are broken JSON. */
function asIgnition(spans: readonly Span[], format: Format): { document: Json; source: SourceText } | undefined {
  const opening = spans.find((span) => /\S/.test(span.text));
  if (!opening) {
    throw fault(spans[0]?.file.locate(0), 'the file is empty', 'Write a config in it, or remove it from the profile.');
  }
  if (format === 'butane' && !/^\s*(?:\{|\/[/*])/.test(opening.text)) return undefined;
  const source = joinAsJson(spans);
  if (format === 'ignition') return { document: parseJson(source), source };
  // Butane may be written in braces too, as JSON or not.
  const document = attempt(() => parseJson(source));
  if (!(document instanceof Fault)) return member(document, 'variant') ? undefined : { document, source };
  if (/\bvariant["']?\s*:/.test(source.text)) return undefined;
  throw document;
}

/** Reads, translates and checks a config. Throws a Fault with all that is wrong. */
export function buildConfig(source: string | readonly Span[], options: BuildOptions = {}): BuiltConfig {
  const { format = 'butane', files, strict, name = 'config' } = options;
  const spans = typeof source === 'string' ? wholeFile(new SourceFile(name, source.replace(/^\ufeff/, ''))) : source;
  checkSize(spans);
  const json = asIgnition(spans, format);
  return json ? buildIgnition(json.document, json.source, strict) : buildButane(spans, files, strict);
}

/** Throws a Fault if a file that is no template is empty or does not parse, as a half-written one often is. */
export function checkSyntax(file: SourceFile, format: Format): void {
  const spans = wholeFile(file);
  if (!asIgnition(spans, format)) readYaml(spans);
}
