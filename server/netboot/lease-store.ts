import { isIPv4 } from 'node:net';
import { z } from 'zod';
import type { Lease } from '../dhcp/pool.js';
import { fault } from '../source/diagnostic.js';
import type { Store, WriteOptions } from '../store/store.js';

const PREFIX = 'leases/';

const storedLease = z.object({
  client: z.string(),
  kind: z.enum(['dynamic', 'fixed', 'declined']),
  expires: z.iso.datetime(),
});

/** Throws a Fault. */
export async function loadLeases(store: Store): Promise<Lease[]> {
  return (await store.list(PREFIX)).map(({ key, value }) => {
    const [address, { data }] = [key.slice(PREFIX.length), storedLease.safeParse(value)];
    if (data && isIPv4(address)) return { ...data, address, expires: Date.parse(data.expires) };
    throw fault(undefined, `the state folder's record "${key}" is not a lease`, 'Mend or remove it in store.json.');
  });
}

export function saveLease(
  store: Store,
  saved: Lease,
  dropped: Lease | undefined,
  options: WriteOptions,
): Promise<unknown> {
  const { address, client, kind, expires } = saved;
  const put = { key: PREFIX + address, value: { client, kind, expires: new Date(expires).toISOString() } };
  return store.commit(dropped ? [put, { key: PREFIX + dropped.address, delete: true }] : [put], options);
}
