import { LRUCache } from 'lru-cache';
import type { LeaseRequest } from '../dhcp/lease-request.js';
import { createLeasing, type Decision, HOLD_BACK_MS, type LeasingOptions } from '../dhcp/leasing.js';
import { type Lease, OFFER_MS } from '../dhcp/pool.js';
import type { Subnet } from '../dhcp/subnet.js';
import { Fault } from '../source/diagnostic.js';
import type { SharedStore } from '../store/shared-store.js';
import { ABSENT, Conflict, type Store } from '../store/store.js';
import { LEASE_PREFIX, leaseChanges, leaseIn } from './lease-store.js';

/** Leasing, with what it decides kept in a store. */
export interface LeaseBook extends Pick<ReturnType<typeof createLeasing>, 'foundInUse'> {
  /** Resolves once the decision is stored. */
  decide(request: LeaseRequest, subnet: Subnet): Promise<Decision>;
}

const MAX_HOLDS = 20_000;

/** For a store that no other process writes. */
export function ownBook(store: Store, options: LeasingOptions): LeaseBook {
  const leasing = createLeasing(options);
  return {
    foundInUse: leasing.foundInUse,
    async decide(request, subnet) {
      const decision = leasing.decide(request, subnet, Date.now());
      // A power cut that loses a release only keeps the address out of use for longer.
      const lazy = decision.verb === 'release';
      if (decision.saved) await store.commit(leaseChanges(decision.saved, decision.dropped), { lazy });
      return decision;
    },
  };
}

/**
 * A lease is stored on condition that its address is as this replica knew it, so no two replicas give one address
 * away. The pools are made anew once another replica has written, or a write has failed.
 */
export async function sharedBook(store: SharedStore, options: Omit<LeasingOptions, 'leases'>): Promise<LeaseBook> {
  const stored = new Map<string, Lease>();
  const revisions = new Map<string, number>();
  /** What each key that this replica is writing will hold. */
  const expected = new Map<string, string | undefined>();
  /** By client: the offers, and the addresses found in use, that new pools must go on keeping from others. */
  const holds = new LRUCache<string, Lease>({ max: MAX_HOLDS });
  let leasing: ReturnType<typeof createLeasing> | undefined;

  await store.watch(LEASE_PREFIX, (records) => {
    for (const { key, value, revision } of records) {
      const lease = leaseIn(key, value);
      if (lease) stored.set(lease.address, lease);
      else stored.delete(key.slice(LEASE_PREFIX.length));
      if (value === undefined) revisions.delete(key);
      else revisions.set(key, revision);
      if (lease) holds.delete(lease.client);
      if (!expected.has(key) || expected.get(key) !== JSON.stringify(value)) leasing = undefined;
    }
  });

  function current(now: number) {
    const stillHolds = ({ address, client, expires }: Lease) => {
      const lease = stored.get(address);
      return expires > now && (!lease || (lease.expires <= now && lease.client !== client));
    };
    leasing ??= createLeasing({ ...options, leases: [...stored.values(), ...[...holds.values()].filter(stillHolds)] });
    return leasing;
  }

  async function save(saved: Lease, dropped: Lease | undefined): Promise<void> {
    const changes = leaseChanges(saved, dropped);
    for (const change of changes) {
      change.ifRevision = revisions.get(change.key) ?? ABSENT;
      expected.set(change.key, 'value' in change ? JSON.stringify(change.value) : undefined);
    }
    try {
      await store.commit(changes);
    } catch (thrown) {
      leasing = undefined;
      throw thrown;
    } finally {
      for (const { key } of changes) expected.delete(key);
    }
  }

  /** Its group keeps a fixed address from all others, so a replica that is cut off may give it to its machine again. */
  function isOwnFixed({ address, client, kind }: Lease): boolean {
    const lease = stored.get(address);
    return kind === 'fixed' && lease?.kind === 'fixed' && lease.client === client;
  }

  async function decide(request: LeaseRequest, subnet: Subnet): Promise<Decision> {
    const [{ client }, now] = [request, Date.now()];
    const decision = current(now).decide(request, subnet, now);
    const { saved, dropped } = decision;
    if (decision.verb === 'offer')
      holds.set(client, { address: decision.address, client, kind: 'seen', expires: now + OFFER_MS });
    if (!saved) return decision;
    try {
      await save(saved, dropped);
    } catch (thrown) {
      if (thrown instanceof Conflict) return decide(request, subnet);
      if (!(thrown instanceof Fault && isOwnFixed(saved))) throw thrown;
    }
    return decision;
  }

  return {
    decide,
    foundInUse(address, client, subnet, now) {
      current(now).foundInUse(address, client, subnet, now);
      holds.set(client, { address, client, kind: 'seen', expires: now + HOLD_BACK_MS });
    },
  };
}
