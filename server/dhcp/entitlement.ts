import { headline } from '../source/diagnostic.js';
import { inNetwork } from './addresses.js';
import type { Lease, Pool } from './pool.js';
import { type Assignments, type DhcpSettings, type Subnet, whyUnusable } from './subnet.js';

/** Why a client gets nothing. With a `hint`, someone has to act; the rest is routine. */
export interface Refusal {
  reason: string;
  hint?: string | undefined;
}

/** What decisions about one subnet are made from. */
export interface Scope {
  settings: DhcpSettings;
  assignments: Assignments;
  subnet: Subnet;
  pool: Pool;
  now: number;
}

/** The one address that a client may have, or why it may have none. */
export type Entitlement = Pick<Lease, 'address' | 'kind'> | Refusal;

/** Why the client's fixed address is not yet its own, if that is so. */
function whyOccupied(address: string, client: string, { pool, assignments, now }: Scope): Refusal | undefined {
  const lease = pool.obstacle(address, client, now);
  if (!lease) return undefined;
  const until = new Date(lease.expires).toISOString();
  if (lease.kind === 'declined') {
    return {
      reason: `its fixed address ${address} was found in use, and is held back until ${until}`,
      hint: `Find the other machine (arping ${address}), and give one of the two another address.`,
    };
  }
  // The group has been given another MAC, as when a board is replaced.
  if (lease.kind === 'fixed' && assignments.of(lease.client).addresses.length === 0) return undefined;
  return {
    reason: `its fixed address ${address} is still with ${lease.client}, until ${until} at the latest`,
    hint: 'That machine is moved to another address when it next asks: restart its DHCP client, or reboot it.',
  };
}

/** Undefined for a client that may have any address of the ranges. */
export function entitlementOf(client: string, scope: Scope): Entitlement | undefined {
  const { settings, assignments, subnet, pool, now } = scope;
  const { addresses, problem } = assignments.of(client);
  const [address] = addresses;
  const unusable = address && whyUnusable(address, settings);

  let refusal: Refusal | undefined;
  if (problem) refusal = { reason: headline(problem), hint: problem.hint };
  else if (unusable) refusal = { reason: `its "ip" ${unusable}`, hint: 'Correct its group, or --dhcp-range.' };
  else if (!address || !inNetwork(address, subnet)) return undefined;
  else refusal = whyOccupied(address, client, scope);
  if (!refusal) return address ? { address, kind: 'fixed' } : undefined;

  // A mistake in a file takes no machine off the network.
  const own = pool.leaseOf(client);
  const mayKeep = own && (addresses.includes(own.address) || (own.expires > now && !assignments.isFixed(own.address)));
  return mayKeep && !whyUnusable(own.address, settings) ? own : refusal;
}
