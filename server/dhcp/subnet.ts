import type { Diagnostic } from '../source/diagnostic.js';
import { formatNetwork, inNetwork, isHostIn, type Network } from './addresses.js';

export interface Range {
  first: string;
  last: string;
}

/** A network on which addresses are handed out. */
export interface Subnet extends Network {
  /** Whether the server's own interface is on it. Any other is behind a relay. */
  local: boolean;
  ranges: Range[];
  routers: string[];
  leaseSeconds: number;
}

export interface DhcpSettings {
  /** The server's own. */
  address: string;
  subnets: Subnet[];
  dns: string[];
  domain: string | undefined;
  /** The addresses that are known to be in use, and by what. */
  taken: ReadonlyMap<string, string>;
}

/** What one machine is to be given. */
export interface Assignment {
  /** Its fixed address. More than one is a `problem`. */
  addresses: string[];
  hostname: string | undefined;
  /** While there is one, the machine keeps the lease that it has, and gets no new one. */
  problem: Diagnostic | undefined;
}

export interface Assignments {
  of(mac: string): Assignment;
  /** Whether it is some machine's fixed address. */
  isFixed(address: string): boolean;
}

/** RFC 2131, section 3.3. */
export const INFINITE_SECONDS = 0xffff_ffff;

/** Why no machine can be given this as its fixed address, if that is so. */
export function whyUnusable(address: string, { subnets, taken }: DhcpSettings): string | undefined {
  const subnet = subnets.find((subnet) => inNetwork(address, subnet));
  if (!subnet) return `${address} is on no subnet that has a DHCP range (${subnets.map(formatNetwork).join(', ')})`;
  if (!isHostIn(address, subnet)) return `${address} is the first or last address of ${formatNetwork(subnet)}`;
  return taken.has(address) ? `${address} is the address of ${taken.get(address)}` : undefined;
}
