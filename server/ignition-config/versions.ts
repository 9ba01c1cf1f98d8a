/** Oldest first. Every part has one digit, so these compare as text. */
export const SPECS: readonly string[] = [
  ...['2.0.0', '2.1.0', '2.2.0', '2.3.0', '2.4.0'],
  ...['3.0.0', '3.1.0', '3.2.0', '3.3.0', '3.4.0', '3.5.0', '3.6.0'],
];

export const SPEC_RANGE = '3.0.0 to 3.6.0, or 2.0.0 to 2.4.0 for Container Linux';

export function isSpec2(version: string): boolean {
  return version.startsWith('2.');
}

/** Whether a client whose newest spec is `newestSpec` reads a config of `version`. */
export function canRead(newestSpec: string, version: string): boolean {
  if (SPECS.includes(newestSpec)) return version <= newestSpec;
  return version.localeCompare(newestSpec, 'en', { numeric: true }) <= 0;
}
