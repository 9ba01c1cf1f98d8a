import { isIPv4, isIPv6 } from 'node:net';
import { Address4, Address6 } from 'ip-address';
import { fault, type Location } from '../source/diagnostic.js';
import type { Locator } from '../source/json.js';
import { editDistance } from '../source/suggest.js';
import { parseMac, parseMacPrefix } from './mac.js';
import { IDENTITY_LABELS, INVENTORY_PREFIX, labelName, labelOf, type Machine } from './machine.js';

/**
 * One way to look at a machine: a label, the first bytes of its MAC, the first bits of its address. Every test is
 * thereby an equality, which an index can look up.
 */
export interface Probe {
  id: string;
  read(machine: Machine): string;
}

/** One value that a condition accepts. */
export interface Choice {
  probe: Probe;
  value: string;
  /** As templates, messages and the order of groups see it. */
  text: string;
  exact: boolean;
  /** The labels or address of some machine that it accepts. */
  example: string;
}

export interface Condition {
  key: string;
  choices: readonly Choice[];
}

export interface Selector {
  conditions: readonly Condition[];
  exactConditions: number;
  /** The sorted `key=value,…` string. */
  text: string;
}

/** The labels by which a group can be about one machine: those that it sends, and the names that it is given. */
export const NAMING_LABELS = [...IDENTITY_LABELS, 'hostname', 'name', `${INVENTORY_PREFIX}name`];
const INVENTORY_KEY = /^machine\.(?:name|zone|labels\..+)$/;

function labelProbe(key: string): Probe {
  const read: Probe['read'] = key.startsWith(INVENTORY_PREFIX)
    ? ({ given }) => given?.get(key) ?? ''
    : (machine) => labelOf(machine, key);
  return { id: `=${key}`, read };
}

const MAC: Probe = { id: '=mac', read: ({ labels }) => labels.get('mac') ?? '' };
const UUID: Probe = { id: '=uuid', read: ({ labels }) => labels.get('uuid')?.toLowerCase() ?? '' };

function macChoice(written: string, at: () => Location): Choice {
  const mac = parseMac(written);
  if (mac) return { probe: MAC, value: mac, text: mac, exact: true, example: mac };
  const prefix = parseMacPrefix(written);
  if (prefix === undefined) {
    throw fault(
      at(),
      `"${written}" is not a MAC address`,
      'Write one like 52:54:00:a1:9c:ae, or a prefix like 52:54:00:*.',
    );
  }
  const read = ({ labels }: Machine) => labels.get('mac')?.slice(0, prefix.length) ?? '-';
  const example = `${prefix}${'00:'.repeat(20)}`.slice(0, prefix.length < 17 ? 17 : 59);
  return { probe: { id: `mac/${prefix.length}`, read }, value: prefix, text: `${prefix}*`, exact: false, example };
}

function parseAddress(text: string): Address4 | Address6 | undefined {
  const [host = ''] = text.split('/');
  if (isIPv4(host) && Address4.isValid(text)) return new Address4(text);
  return isIPv6(host) && Address6.isValid(text) ? new Address6(text) : undefined;
}

const addressBits = new WeakMap<Machine, string>();

/** The family, then the address in binary. */
const bitsOf = (address: Address4 | Address6) => `${address.v4 ? 4 : 6}${address.binaryZeroPad()}`;

function cidrChoice(written: string, at: () => Location): Choice {
  const network = parseAddress(written.trim());
  if (!network) throw fault(at(), `"${written}" is not a network`, 'Write one like 192.0.2.0/24.');
  const [host, start] = [network.correctForm(), network.startAddress().correctForm()];
  const length = network.subnetMask;
  if (host !== start) {
    const hint = `Write ${start}/${length} for the network, or ${host} for that one address.`;
    throw fault(at(), `"${written}" is a host's address with a mask`, hint);
  }
  const read = (machine: Machine) => {
    if (!addressBits.has(machine)) {
      const address = parseAddress(machine.address);
      addressBits.set(machine, address ? bitsOf(address) : '');
    }
    return addressBits.get(machine)?.slice(0, length + 1) ?? '';
  };
  const value = bitsOf(network).slice(0, length + 1);
  return { probe: { id: `cidr/${length}`, read }, value, text: written.trim(), exact: false, example: start };
}

function choice(key: string, written: string, at: () => Location): Choice {
  if (key === 'mac') return macChoice(written, at);
  if (key === 'cidr') return cidrChoice(written, at);
  if (key.startsWith(INVENTORY_PREFIX) && !INVENTORY_KEY.test(key)) {
    throw fault(at(), `the inventory has no "${key}"`, 'Write machine.name, machine.zone or machine.labels.KEY.');
  }
  const meant = misspeltLabel(key, written);
  if (meant) throw fault(at(), `no machine sends the label "${key}"`, `Did you mean "${meant}"?`);
  if (key !== 'uuid') return { probe: labelProbe(key), value: written, text: written, exact: true, example: written };
  const text = written.trim();
  return { probe: UUID, value: text.toLowerCase(), text, exact: true, example: text };
}

/** Any label may be selected on, but a slip in one that names a machine would send that machine to a catch-all. */
function misspeltLabel(key: string, value: string): string | undefined {
  const bare = key.toLowerCase().replace(/[-_ ]/g, '');
  const near = (label: string) => key !== label && editDistance(bare, label) <= 1;
  if ((near('mac') || /^(?:mac|hw)addr/.test(bare)) && (parseMac(value) ?? parseMacPrefix(value))) return 'mac';
  if (near('uuid') && /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(value)) return 'uuid';
  if (near('cidr') && parseAddress(value)) return 'cidr';
  return ['serial', 'hostname'].find(near);
}

const isExact = ({ choices }: Condition) => choices.every(({ exact }) => exact);

export const conditionText = ({ key, choices }: Condition) => `${key}=${choices.map(({ text }) => text).join('|')}`;

export function selectorOf(conditions: readonly Condition[]): Selector {
  const text = conditions.map(conditionText).sort().join(',');
  return { conditions, exactConditions: conditions.filter(isExact).length, text };
}

/** Throws a Fault. */
export function parseSelector(written: Record<string, string | string[]>, locate: Locator): Selector {
  const conditions: Condition[] = [];
  for (const [name, values] of Object.entries(written)) {
    const key = labelName(name);
    const at = () => locate(['selector', name], 'key');
    if (conditions.some((other) => other.key === key)) throw fault(at(), `"${key}" is given twice`, 'Use a list.');
    const choices = [values].flat().map((value, index) => choice(key, value, () => locate(['selector', name, index])));
    if (choices.length === 0) throw fault(at(), `the list of "${key}" is empty`, 'List a value, or remove the group.');
    conditions.push({ key, choices });
  }
  return selectorOf(conditions);
}

export function acceptedChoice({ choices }: Condition, machine: Machine): Choice | undefined {
  return choices.find(({ probe, value }) => probe.read(machine) === value);
}

export function matches({ conditions }: Selector, machine: Machine): boolean {
  return conditions.every((condition) => acceptedChoice(condition, machine));
}

/** Whether it picks out machines one by one, as a catch-all, a prefix or a network does not. */
export function namesMachines({ conditions }: Selector, by = IDENTITY_LABELS): boolean {
  return conditions.some((condition) => by.includes(condition.key) && isExact(condition));
}

/** Negative if `a` wins over `b`. The last step is matchbox's rule. */
export function compareSelectors(a: Selector, b: Selector): number {
  return (
    b.conditions.length - a.conditions.length ||
    b.exactConditions - a.exactConditions ||
    Number(b.text > a.text) - Number(b.text < a.text)
  );
}
