// The public face of `firesteel/ignition-config`.
export { type Diagnostic, Fault, formatDiagnostic, type Location } from '../source/diagnostic.js';
export { type BuildOptions, buildConfig, type Format } from './build.js';
export { type BuiltConfig, emptyConfig, serializeConfig, type Variant } from './built.js';
export { type LocalFiles, localFiles } from './butane/local-files.js';
export { allowsLogin, type EmbeddedSshKey, embeddedSshKeys, withSshKeys } from './logins.js';
export { mergeConfigs } from './merge-configs.js';
export type * as Spec2 from './spec2/types.js';
export type * from './types.js';
export { canRead } from './versions.js';
