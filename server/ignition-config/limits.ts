import { type Fault, fault, type Location } from '../source/diagnostic.js';
import { MAX_SOURCE_BYTES } from '../source/source-file.js';
import type { Span } from '../source/spans.js';

export const MIB = 1024 * 1024;
/** The text of a config once its aliases, template values and local files are put in. */
export const MAX_CONFIG_BYTES = 64 * MIB;
export const MAX_YAML_TOKENS = 500_000;
/** Values in a YAML document once its aliases are expanded. */
export const MAX_YAML_VALUES = 500_000;
export const MAX_TREE_ENTRIES = 50_000;
/** Of each severity. */
export const MAX_DIAGNOSTICS = 100;

export function tooLarge(at: Location | undefined, what: string, limit: number): Fault {
  return fault(at, `${what} is larger than ${limit / MIB} MiB`, 'Serve large contents from assets/ by URL.');
}

export function checkSize(spans: readonly Span[]): void {
  let length = 0;
  for (const span of spans) length += span.text.length;
  if (length > MAX_SOURCE_BYTES) throw tooLarge({ file: spans[0]?.file.name ?? '' }, 'the config', MAX_SOURCE_BYTES);
}
