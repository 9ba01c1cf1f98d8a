import { type Diagnostic, fault, warning } from '../source/diagnostic.js';
import { type BuiltConfig, checked, schemaOf } from './built.js';
import { mergeRecords } from './merge.js';
import { changed, derived, locate } from './origin.js';
import { IGNITION_WORDING, Report } from './report.js';
import { SPECIAL_BITS, SPECIAL_BITS_SPEC } from './rules/modes.js';
import type { Config, Directory } from './types.js';
import { isSpec2 } from './versions.js';

function withoutSpecialBits(node: Directory): Directory {
  const { mode = 0 } = node;
  return mode & SPECIAL_BITS ? changed(node, { mode: mode & ~SPECIAL_BITS }) : node;
}

/** The config in a newer spec, meaning what it meant before: a setuid bit that was ignored must not come alive. */
function raised(built: BuiltConfig, version: string): Config {
  const config = built.config as Config;
  if (built.version === version) return config;
  const { ignition = {}, storage } = config;
  const result = { ...config, ignition: changed(ignition, { version }) };
  if (storage && version >= SPECIAL_BITS_SPEC && built.version < SPECIAL_BITS_SPEC) {
    const masked = { ...storage };
    for (const key of ['files', 'directories'] as const) {
      const nodes = storage[key];
      if (nodes) masked[key] = derived(nodes, nodes.map(withoutSpecialBits));
    }
    result.storage = derived(storage, masked);
  }
  return derived(config, result);
}

/** The warning due when something is added to a config that Ignition throws away for another. */
export function lostToReplacement({ ignition }: BuiltConfig['config'], what: string): Diagnostic[] {
  if (!ignition?.config?.replace?.source) return [];
  const message = `"replace" makes Ignition discard the rest of the config, and so ${what}`;
  return [warning(locate(ignition.config, 'replace'), message, 'List that config under "merge" ("append" in spec 2).')];
}

/** Merges `child` over `parent` as Ignition would. The result has the newer version. Throws a Fault. */
export function mergeConfigs(parent: BuiltConfig, child: BuiltConfig): BuiltConfig {
  if (isSpec2(parent.version) !== isSpec2(child.version)) {
    throw fault(
      locate(child.config.ignition ?? {}, 'version'),
      `a config of spec ${child.version} cannot be merged into one of spec ${parent.version}`,
      'Write both in spec 3, or both in spec 2.',
    );
  }
  const { version } = parent.version > child.version ? parent : child;
  const config: Config = mergeRecords(raised(parent, version), raised(child, version), schemaOf(version));
  const report = new Report(version, IGNITION_WORDING);
  for (const diagnostic of lostToReplacement(config, 'all that is merged with it')) report.add(diagnostic);
  const merged = checked(config, report, parent.variant ?? child.variant);
  // The parts have said their warnings in their own format's words, so only those at new places are news.
  const known = [...parent.warnings, ...child.warnings];
  const news = merged.warnings.filter(({ file, line, column }) => {
    return !known.some((old) => old.file === file && old.line === line && old.column === column);
  });
  return Object.freeze({ ...merged, warnings: Object.freeze([...known, ...news]) });
}
