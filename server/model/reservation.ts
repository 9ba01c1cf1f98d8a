import { isIPv4 } from 'node:net';
import { isHostAddress, isHostName } from '../dhcp/addresses.js';
import { type Diagnostic, error } from '../source/diagnostic.js';
import { isJsonObject, type JsonObject, type Locator } from '../source/json.js';
import type { Selector } from './selector.js';

/** The fields of a group that are about one machine. */
export const RESERVATION_FIELDS = ['ip', 'hostname'] as const;

/** What a group has the DHCP server give its machine. */
export interface Reservation {
  /** Undefined unless the group selects exactly one. */
  mac: string | undefined;
  ip: string | undefined;
  hostname: string | undefined;
  errors: Diagnostic[];
}

function onlyMac({ conditions }: Selector): string | undefined {
  const [first, ...others] = conditions.find(({ key }) => key === 'mac')?.choices ?? [];
  return first?.exact && others.every(({ value }) => value === first.value) ? first.value : undefined;
}

/** Reads the document itself, so that a mistake in another field does not set the address free. */
export function reservationOf(document: JsonObject, selector: Selector, locate: Locator): Reservation | undefined {
  const mac = onlyMac(selector);
  const errors: Diagnostic[] = [];
  function read(field: string, isUsable: (text: string) => boolean, kind: string, hint: string): string | undefined {
    const written = document[field];
    if (written === undefined || written === '') return undefined;
    if (!mac) {
      const message = `"${field}" is for a group that selects exactly one MAC`;
      errors.push(error(locate([field], 'key'), message, 'Give that machine a group of its own.'));
    }
    const text = typeof written === 'string' ? written.trim() : '';
    if (isUsable(text)) return text;
    errors.push(error(locate([field]), `${text ? `"${text}"` : 'this'} is not ${kind}`, hint));
    return undefined;
  }
  const ip = read(
    'ip',
    (text) => isIPv4(text) && isHostAddress(text),
    'an IPv4 address that a machine can have',
    'Write one like "192.0.2.21", with no mask and no leading zeros.',
  );
  const named = read('hostname', isHostName, 'a host name', 'Use letters, digits, hyphens and dots, 63 at most.');
  // Metadata is free in form, so a name there that DHCP cannot carry is no error.
  const variable = mac && isJsonObject(document.metadata) ? document.metadata.hostname : undefined;
  const hostname = named ?? (typeof variable === 'string' && isHostName(variable) ? variable : undefined);
  return ip || hostname || errors.length > 0 ? { mac, ip, hostname, errors } : undefined;
}
