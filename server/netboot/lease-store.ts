import { isIPv4 } from 'node:net';
import { z } from 'zod';
import type { Lease } from '../dhcp/pool.js';
import { fault } from '../source/diagnostic.js';
import type { Change, Store } from '../store/store.js';

export const LEASE_PREFIX = 'leases/';

const storedLease = z.object({
  client: z.string(),
  kind: z.enum(['dynamic', 'fixed', 'declined']),
  expires: z.iso.datetime(),
});

export const addressIn = (key: string): string => key.slice(LEASE_PREFIX.length);

export function leaseIn(key: string, value: unknown): Lease | undefined {
  const [address, { data }] = [addressIn(key), storedLease.safeParse(value)];
  return data && isIPv4(address) ? { ...data, address, expires: Date.parse(data.expires) } : undefined;
}

/** Throws a Fault. */
export async function loadLeases(store: Store): Promise<Lease[]> {
  return (await store.list(LEASE_PREFIX)).map(({ key, value }) => {
    const lease = leaseIn(key, value);
    if (lease) return lease;
    throw fault(undefined, `the state folder's record "${key}" is not a lease`, 'Mend or remove it in store.json.');
  });
}

export function leaseChanges(saved: Lease, dropped: Lease | undefined): Change[] {
  const { address, client, kind, expires } = saved;
  const put = { key: LEASE_PREFIX + address, value: { client, kind, expires: new Date(expires).toISOString() } };
  return dropped ? [put, { key: LEASE_PREFIX + dropped.address, delete: true }] : [put];
}
