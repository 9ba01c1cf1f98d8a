import { type Diagnostic, fault } from '../source/diagnostic.js';
import type { Json } from '../source/json.js';
import type { SourceText } from '../source/source-file.js';
import { generated } from './origin.js';
import { readJson, specOf } from './read-json.js';
import { IGNITION_WORDING, quote, Report } from './report.js';
import { config as spec3Schema } from './schema.js';
import type { RecordShape } from './shape.js';
import { config as spec2Schema } from './spec2/schema.js';
import type { Config as Spec2Config } from './spec2/types.js';
import type { Config } from './types.js';
import { validate } from './validate.js';
import { isSpec2, SPEC_RANGE, SPECS } from './versions.js';

export type Variant = 'flatcar' | 'fcos';

/** A config that Ignition accepts. It is frozen throughout. */
export interface BuiltConfig {
  readonly config: Config | Spec2Config;
  /** The Ignition spec, such as 3.4.0. */
  readonly version: string;
  /** The variant, if it was written in Butane. */
  readonly variant?: Variant | undefined;
  readonly warnings: readonly Diagnostic[];
}

export function schemaOf(version: string): RecordShape {
  return isSpec2(version) ? spec2Schema : spec3Schema;
}

/** Runs Ignition's rules, the last stage of each way to a config. Throws a Fault. */
export function checked(config: BuiltConfig['config'], report: Report, variant?: Variant, strict = false): BuiltConfig {
  validate(config, schemaOf(report.spec), report);
  return Object.freeze({ config, version: report.spec, variant, warnings: report.finish(strict) });
}

export function buildIgnition(document: Json, source: SourceText, strict = false): BuiltConfig {
  const report = new Report(specOf(document, source), IGNITION_WORDING);
  return checked(readJson(document, schemaOf(report.spec), source, report), report, undefined, strict);
}

export function emptyConfig(version: string): BuiltConfig {
  if (!SPECS.includes(version)) {
    throw fault(undefined, `${quote(version)} is not a version of the Ignition spec`, `Use one of ${SPEC_RANGE}.`);
  }
  return checked(generated({ ignition: { version } }, {}), new Report(version, IGNITION_WORDING));
}

/** Strict, compact JSON. */
export function serializeConfig(built: BuiltConfig): string {
  return JSON.stringify(built.config);
}
