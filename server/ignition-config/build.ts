import { fault } from '../source/diagnostic.js';
import { joinAsJson, parseJson } from '../source/json.js';
import { SourceFile } from '../source/source-file.js';
import { type Span, wholeFile } from '../source/spans.js';
import { type BuiltConfig, buildIgnition } from './built.js';
import type { LocalFiles } from './butane/local-files.js';
import { checkSize } from './limits.js';

export type Format = 'ignition' | 'butane';

export interface BuildOptions {
  format?: Format | undefined;
  files?: LocalFiles | undefined;
  strict?: boolean | undefined;
  name?: string | undefined;
}

export function buildConfig(source: string | readonly Span[], options: BuildOptions = {}): BuiltConfig {
  const spans = typeof source === 'string' ? wholeFile(new SourceFile(options.name ?? 'config', source)) : source;
  checkSize(spans);
  const json = joinAsJson(spans);
  if (options.format === 'butane' && !json.text.trimStart().startsWith('{'))
    throw fault(json.locate(0), 'Butane is not read yet');
  return buildIgnition(parseJson(json), json, options.strict);
}

export function checkSyntax(file: SourceFile, format: Format): void {
  if (format === 'ignition') parseJson(file);
}
