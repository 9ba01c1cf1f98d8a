import { LRUCache } from 'lru-cache';
import { formatNetwork, inNetwork, isHostIn } from './addresses.js';
import { entitlementOf, type Refusal, type Scope } from './entitlement.js';
import type { LeaseRequest } from './lease-request.js';
import { NO_ADDRESS } from './message.js';
import { MESSAGE_TYPE } from './options.js';
import { isHeld, type Lease, Pool } from './pool.js';
import type { Assignments, DhcpSettings, Subnet } from './subnet.js';

export type Decision = (
  | { verb: 'offer'; address: string /** Nothing shows that no other machine has it. */; untried: boolean }
  | { verb: 'lease' | 'renew' | 'inform' | 'release' | 'decline'; address: string }
  | { verb: 'nak'; address: string; reason: string }
  | ({ verb: 'ignore' } & Refusal)
) & {
  /** What must be stored, for a lease before the reply is sent. */
  saved?: Lease;
  /** A lease that the client has left for the saved one. */
  dropped?: Lease | undefined;
};

export interface LeasingOptions {
  settings: DhcpSettings;
  assignments: Assignments;
  /** As they were stored. */
  leases: readonly Lease[];
  /** False on a LAN that has another server, whose clients must not be told that they are wrong. */
  isAlone(): boolean;
}

/** How long an address that was found in use is kept from clients. */
export const HOLD_BACK_MS = 600_000;
/** A client that declined this many within that time waits, so that it cannot put the whole pool out of use. */
export const MAX_DECLINES = 5;
const MAX_DECLINERS = 10_000;

const ignore = (reason: string, hint?: string): Decision => ({ verb: 'ignore', reason, hint });

function save(lease: Lease, { pool, now }: Scope): Pick<Decision, 'saved' | 'dropped'> {
  return { saved: lease, dropped: pool.record(lease, now) };
}

function chooseFor({ client, requested }: LeaseRequest, scope: Scope): Decision {
  const { pool, subnet, now } = scope;
  const entitlement = entitlementOf(client, scope);
  if (entitlement && 'reason' in entitlement) return { verb: 'ignore', ...entitlement };
  if (entitlement) return { verb: 'offer', address: entitlement.address, untried: false };
  const address = pool.choose(client, requested, now);
  if (!address) {
    const hint = 'Widen --dhcp-range, or shorten --dhcp-lease-time so that machines that have left free theirs sooner.';
    return ignore(`every address of the range in ${formatNetwork(subnet)} is in use`, hint);
  }
  const lastUse = pool.leaseAt(address);
  const untried = !(lastUse && isHeld(lastUse)) && pool.lastOfferTo(client) !== address;
  return { verb: 'offer', address, untried };
}

/** RFC 2131, section 4.3.1. */
function discover(request: LeaseRequest, scope: Scope): Decision {
  const { pool, now } = scope;
  const decision = chooseFor(request, scope);
  const offered = decision.verb === 'offer' ? decision.address : undefined;
  // A client that starts afresh has stopped using its address, for which another may be waiting.
  const own = pool.leaseOf(request.client);
  const ended = own && own.address !== offered && own.expires > now ? save({ ...own, expires: now }, scope) : {};
  if (offered) pool.offer(request.client, offered, now);
  return { ...decision, ...ended };
}

/** RFC 2131, section 4.3.2: the request of a client that is selecting, rebooting, renewing or rebinding. */
function confirm(request: LeaseRequest, scope: Scope, isAlone: boolean): Decision {
  const { client, requested, current, serverId, broadcast, message } = request;
  const { pool, subnet, assignments, now } = scope;
  const address = serverId ? (requested ?? current) : (current ?? requested);
  if (!address) return ignore('the request names no address');
  const entitlement = entitlementOf(client, scope);
  const own = pool.leaseOf(client);
  const asksUs = serverId !== undefined || (current !== undefined && !broadcast && message.giaddr === NO_ADDRESS);
  const isOurs = asksUs || own?.address === address;
  const nak = (reason: string): Decision => (isOurs || isAlone ? { verb: 'nak', address, reason } : ignore(reason));
  const ack = (kind: Lease['kind']): Decision => ({
    verb: current === address && own?.address === address ? 'renew' : 'lease',
    address,
    ...save({ address, client, kind, expires: now + subnet.leaseSeconds * 1000 }, scope),
  });

  if (!inNetwork(address, subnet)) return nak(`the machine is on ${formatNetwork(subnet)}`);
  if (entitlement && 'reason' in entitlement) return nak(entitlement.reason);
  if (entitlement) {
    return entitlement.address === address ? ack(entitlement.kind) : nak(`its address is ${entitlement.address}`);
  }
  if (assignments.isFixed(address)) return nak("it is another machine's fixed address");
  if (pool.obstacle(address, client, now)) return nak('another machine has it');
  const wasOffered = pool.lastOfferTo(client) === address;
  if (wasOffered ? pool.isOpenTo(client, address, now) : pool.isFreeFor(client, address, now)) {
    if (wasOffered || serverId || own?.address === address) return ack('dynamic');
    // It is using the address, and only the record is gone.
    if (current && !own) return ack('dynamic');
  }
  if (own && own.address !== address) return nak(`its address is ${own.address}`);
  return isOurs ? nak('it is not to be had from the range') : ignore('there is no record of the client');
}

/** RFC 2131, section 4.3.4. */
function release({ client, current }: LeaseRequest, scope: Scope): Decision {
  const own = scope.pool.leaseOf(client);
  if (!own || own.address !== current || own.expires <= scope.now) return ignore('it releases no lease of its own');
  return { verb: 'release', address: own.address, ...save({ ...own, expires: scope.now }, scope) };
}

/** RFC 2131, section 4.3.3. */
function decline({ client, requested: address }: LeaseRequest, scope: Scope): Decision {
  const { pool, now } = scope;
  const wasGiven = address && [pool.leaseOf(client)?.address, pool.lastOfferTo(client)].includes(address);
  if (!wasGiven || pool.obstacle(address, client, now)) return ignore('it declines an address that it was not given');
  const lease: Lease = { address, client, kind: 'declined', expires: now + HOLD_BACK_MS };
  return { verb: 'decline', address, ...save(lease, scope) };
}

/** RFC 2131, section 4.3.5. Some clients leave `ciaddr` empty. */
function inform({ current, source, message }: LeaseRequest, { subnet }: Scope): Decision {
  const address = current ?? (message.giaddr === NO_ADDRESS ? source : NO_ADDRESS);
  return isHostIn(address, subnet) ? { verb: 'inform', address } : ignore('it informs from no address of the subnet');
}

/** The state machine of a DHCP server. It is told the time, and touches neither disk nor network. */
export function createLeasing({ settings, assignments, leases, isAlone }: LeasingOptions) {
  const isWithheld = (address: string) =>
    assignments.isFixed(address) || settings.taken.has(address) || settings.dns.includes(address);
  const pools = new Map<Subnet, Pool>();
  function poolOf(subnet: Subnet): Pool {
    const pool = pools.get(subnet) ?? new Pool({ ranges: subnet.ranges, isWithheld });
    pools.set(subnet, pool);
    return pool;
  }
  function poolAt(address: string): Pool | undefined {
    const subnet = settings.subnets.find((subnet) => isHostIn(address, subnet));
    return subnet && poolOf(subnet);
  }
  for (const lease of leases.toSorted((a, b) => a.expires - b.expires)) poolAt(lease.address)?.record(lease, -Infinity);

  const declinedAt = new LRUCache<string, number[]>({ max: MAX_DECLINERS });
  const recentDeclines = (client: string, now: number) =>
    (declinedAt.get(client) ?? []).filter((time) => now - time < HOLD_BACK_MS);

  return {
    decide(request: LeaseRequest, subnet: Subnet, now: number): Decision {
      const { type, client, serverId } = request;
      const scope = { settings, assignments, subnet, pool: poolOf(subnet), now };
      if (serverId && serverId !== settings.address && type !== MESSAGE_TYPE.discover) {
        if (type === MESSAGE_TYPE.request) scope.pool.withdrawOffer(client);
        return ignore(`the message is for the server at ${serverId}`);
      }
      if (type === MESSAGE_TYPE.inform) return inform(request, scope);
      if (type === MESSAGE_TYPE.release) return release(request, scope);
      const declines = recentDeclines(client, now);
      if (declines.length >= MAX_DECLINES) {
        const hint = 'Keep --dhcp-range clear of addresses that are set by hand, and look for a router with proxy ARP.';
        return ignore(`it has declined ${MAX_DECLINES} addresses within ${HOLD_BACK_MS / 60_000} minutes`, hint);
      }
      if (type === MESSAGE_TYPE.discover) return discover(request, scope);
      if (type === MESSAGE_TYPE.request) return confirm(request, scope, isAlone());
      const decision = decline(request, scope);
      if (decision.saved) declinedAt.set(client, [...declines, now]);
      return decision;
    },

    /** Takes what a shared store holds for an address, in place of what was decided here. */
    adopt(address: string, lease: Lease | undefined, now: number): void {
      poolAt(address)?.adopt(address, lease, now);
    },

    /** Keeps an address from all but the machine that turned out to be using it without a lease. */
    foundInUse(address: string, mac: string, subnet: Subnet, now: number): void {
      const pool = poolOf(subnet);
      if ((pool.leaseAt(address)?.expires ?? now) > now) return;
      pool.record({ address, client: mac, kind: 'seen', expires: now + HOLD_BACK_MS }, now);
    },
  };
}
