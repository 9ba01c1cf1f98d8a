import type { LeaseRequest } from '../dhcp/lease-request.js';
import { createLeasing, type Decision, type LeasingOptions } from '../dhcp/leasing.js';
import { isHeld, type Lease } from '../dhcp/pool.js';
import type { Subnet } from '../dhcp/subnet.js';
import { Fault } from '../source/diagnostic.js';
import type { SharedStore } from '../store/shared-store.js';
import { ABSENT, Conflict, type Store } from '../store/store.js';
import { addressIn, LEASE_PREFIX, leaseChanges, leaseIn } from './lease-store.js';

/** Leasing, with what it decides kept in a store. */
export interface LeaseBook extends Pick<ReturnType<typeof createLeasing>, 'foundInUse'> {
  /** Resolves once the decision is stored. `seconds` stands in for the subnet's lease time. */
  decide(request: LeaseRequest, subnet: Subnet): Promise<Decision & { seconds?: number }>;
}

/** Firmware does not renew, so a shorter lease would end while it still fetches its loader. */
const LEAST_REST_SECONDS = 60;

const CUT_OFF: Decision = {
  verb: 'ignore',
  reason: 'this replica is cut off from etcd, and knows of no fixed address or running lease that fits the request',
  hint: 'Another replica may answer it. Otherwise it gets an address once etcd is back.',
};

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

/** A lease is stored on condition that its address is as this replica knew it, so no two give one address away. */
export async function sharedBook(store: SharedStore, options: Omit<LeasingOptions, 'leases'>): Promise<LeaseBook> {
  const leasing = createLeasing({ ...options, leases: [] });
  /** By address. */
  const stored = new Map<string, { lease: Lease | undefined; revision: number }>();
  const goByStore = (address: string) => leasing.adopt(address, stored.get(address)?.lease, Date.now());

  await store.watch(LEASE_PREFIX, (records) => {
    for (const { key, value, revision } of records.toSorted((a, b) => a.revision - b.revision)) {
      if (value === undefined) stored.delete(addressIn(key));
      else stored.set(addressIn(key), { lease: leaseIn(key, value), revision });
      goByStore(addressIn(key));
    }
  });

  async function save(saved: Lease, dropped: Lease | undefined): Promise<void> {
    const changes = leaseChanges(saved, dropped);
    for (const change of changes) change.ifRevision = stored.get(addressIn(change.key))?.revision ?? ABSENT;
    try {
      await store.commit(changes);
    } catch (thrown) {
      for (const { key } of changes) goByStore(addressIn(key));
      throw thrown;
    }
  }

  /** Waits out an election. */
  const isCutOff = async () => !store.isCurrent() && (await store.sync().catch(() => true)) === true;

  /**
   * For how long a client may have an address though nothing is written, if at all. Every replica keeps a fixed address
   * from other clients, and a stored lease until it ends.
   */
  function secondsUnwritten(client: string, address: string, { leaseSeconds }: Subnet): number | undefined {
    if (options.assignments.of(client).addresses.includes(address)) return leaseSeconds;
    const lease = stored.get(address)?.lease;
    if (lease?.client !== client || !isHeld(lease)) return undefined;
    const rest = (lease.expires - Date.now()) / 1000;
    return rest >= LEAST_REST_SECONDS ? Math.min(rest, leaseSeconds) : undefined;
  }

  const decide: LeaseBook['decide'] = async (request, subnet) => {
    const decision = leasing.decide(request, subnet, Date.now());
    const unwritten = () => 'address' in decision && secondsUnwritten(request.client, decision.address, subnet);
    // A client takes the first offer or NAK that it hears, and another replica may have a better answer.
    const mayMislead = decision.verb === 'offer' ? !unwritten() : decision.verb === 'nak' && !request.serverId;
    try {
      if (decision.saved) await save(decision.saved, decision.dropped);
    } catch (thrown) {
      if (thrown instanceof Conflict) return decide(request, subnet);
      const seconds = (decision.verb === 'lease' || decision.verb === 'renew') && unwritten();
      if (thrown instanceof Fault && seconds) return { ...decision, seconds };
      throw thrown;
    }
    if (mayMislead && (await isCutOff())) return CUT_OFF;
    // The client may have given its address back meanwhile, and another have been given it.
    return decision.verb === 'offer' && !store.isCurrent() ? { ...decision, untried: true } : decision;
  };

  return {
    decide,
    foundInUse(address, mac, subnet, now) {
      if (!store.isCurrent()) leasing.adopt(address, undefined, now);
      leasing.foundInUse(address, mac, subnet, now);
    },
  };
}
