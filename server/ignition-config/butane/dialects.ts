import type { Variant } from '../built.js';
import type { Wording } from '../report.js';

/** One version of one variant of Butane, and the Ignition spec that it gives. */
export interface Dialect {
  variant: Variant;
  version: string;
  spec: string;
}

/** Each variant's oldest first. */
export const DIALECTS: readonly Dialect[] = [
  { variant: 'flatcar', version: '1.0.0', spec: '3.3.0' },
  { variant: 'flatcar', version: '1.1.0', spec: '3.4.0' },
  { variant: 'fcos', version: '1.0.0', spec: '3.0.0' },
  { variant: 'fcos', version: '1.1.0', spec: '3.1.0' },
  { variant: 'fcos', version: '1.2.0', spec: '3.2.0' },
  { variant: 'fcos', version: '1.3.0', spec: '3.2.0' },
  { variant: 'fcos', version: '1.4.0', spec: '3.3.0' },
  { variant: 'fcos', version: '1.5.0', spec: '3.4.0' },
  { variant: 'fcos', version: '1.6.0', spec: '3.5.0' },
  { variant: 'fcos', version: '1.7.0', spec: '3.6.0' },
];

/** Ignition's sizeMiB is Butane's size_mib. */
export function snakeCase(name: string): string {
  return name.replace(/MiB|[A-Z]/g, (word) => `_${word.toLowerCase()}`);
}

/** The remedy for something that only other dialects have. */
export function switchHint({ variant }: Dialect, hasIt: (dialect: Dialect) => boolean): string {
  const first = DIALECTS.find((dialect) => dialect.variant === variant && hasIt(dialect));
  return first ? `Write version ${first.version} or later.` : `No version of the ${variant} variant has that.`;
}

export function wordingOf(dialect: Dialect): Wording {
  return {
    field: snakeCase,
    upgrade: (needed) => switchHint(dialect, ({ spec }) => spec >= needed),
    mode: (mode) => `Write 0${mode.toString(8)}, with a leading zero.`,
  };
}
