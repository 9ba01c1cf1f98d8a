import type { Architecture } from './os.js';

/** What is known of a machine that asks for something. */
export interface Machine {
  /** What it says of itself. `mac` is in canonical form. */
  labels: ReadonlyMap<string, string>;
  /** Where the request came from; empty if that is not known. */
  address: string;
  /** The labels that operators gave it, which come before its own. */
  given?: ReadonlyMap<string, string> | undefined;
}

/** The labels that the first script sends. */
export const SCRIPT_LABELS = ['mac', 'uuid', 'hostname', 'domain', 'serial', 'arch'];

/** The labels that tell one machine from all others. */
export const IDENTITY_LABELS = ['mac', 'uuid', 'serial'];

/** A selector's key that starts so is tested against the inventory alone, whatever a request says. */
export const INVENTORY_PREFIX = 'machine.';

/** Whether operators may give a machine a label of this name. */
export function isOperatorsLabel(key: string): boolean {
  return !/^(?:(?:mac|uuid|serial|arch|cidr|name|zone|firesteel)$|machine\.)/i.test(key);
}

export const LOCAL_BOOT_METHODS = ['auto', 'sanboot', 'exit'] as const;
export type LocalBootMethod = (typeof LOCAL_BOOT_METHODS)[number];

/** Labels keep their letter case, as in matchbox, but for those that firesteel reads itself. */
export function labelName(key: string): string {
  return /^(?:mac|uuid|cidr)$/i.test(key) ? key.toLowerCase() : key;
}

/** A label as selectors see it. */
export function labelOf({ labels, given }: Machine, key: string): string {
  return given?.get(key) ?? labels.get(key) ?? '';
}

export function architectureOf({ labels }: Machine): Architecture {
  const arch = labels.get('arch');
  return arch === 'arm64' || arch === 'aarch64' ? 'arm64' : 'x86_64';
}
