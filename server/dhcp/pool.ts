import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import { toAddress, toNumber } from './addresses.js';
import type { Range } from './subnet.js';

export interface Lease {
  address: string;
  /** A MAC, or `id:` and the identifier of a client that has no hardware address. */
  client: string;
  /** In milliseconds since 1970. A lease that has ended is kept, so that its client may get the address again. */
  expires: number;
  /**
   * `fixed` came from a group. Two only keep an address out of use: `client` has `declined` it because some other
   * machine was there, or was itself `seen` there without a lease.
   */
  kind: 'dynamic' | 'fixed' | 'declined' | 'seen';
}

/** Whether the address is, or was, its client's to use. */
export const isHeld = ({ kind }: Lease): boolean => kind === 'dynamic' || kind === 'fixed';

export interface PoolOptions {
  ranges: readonly Range[];
  /** Whether an address of the ranges is not for just any client. */
  isWithheld(address: string): boolean;
}

/** PXE firmware may gather offers for half a minute before it takes one. */
export const OFFER_MS = 60_000;
/** How often, at most, the ranges are searched for addresses that have come free with time. */
const SURVEY_MS = 1000;
/** Real clients wait longer than this before they ask again. */
const RETRY_MS = 500;
const REMEMBERED_CLIENTS = 100_000;

/** Who has, had or was offered each address of one subnet. It reads no clock, and touches neither disk nor network. */
export class Pool {
  readonly #options: PoolOptions;
  readonly #bounds: (readonly [number, number])[];
  readonly #leases = new Map<string, Lease>();
  readonly #byClient = new Map<string, Lease>();
  /** By address, the oldest first. */
  readonly #offers = new Map<string, { client: string; expires: number }>();
  /** Each client's last offer, even if the address has since been offered to another. */
  readonly #offered = new LRUCache<string, string>({ maxSize: REMEMBERED_CLIENTS, sizeCalculation: () => 1 });
  readonly #turnedAwayAt = new LRUCache<string, number>({ maxSize: REMEMBERED_CLIENTS, sizeCalculation: () => 1 });
  /** Addresses that were free when last seen, each list with the best at its end. */
  #neverLeased: string[] = [];
  #ended: string[] = [];
  #surveyedAt = -Infinity;

  constructor(options: PoolOptions) {
    this.#options = options;
    this.#bounds = options.ranges.map(({ first, last }) => [toNumber(first), toNumber(last)] as const);
  }

  covers(address: string): boolean {
    const number = toNumber(address);
    return this.#bounds.some(([first, last]) => number >= first && number <= last);
  }

  leaseAt(address: string): Lease | undefined {
    return this.#leases.get(address);
  }

  /** Its last lease, which may have ended. */
  leaseOf(client: string): Lease | undefined {
    return this.#byClient.get(client);
  }

  lastOfferTo(client: string): string | undefined {
    return this.#offered.get(client);
  }

  /** The lease that keeps this client from the address. */
  obstacle(address: string, client: string, now: number): Lease | undefined {
    const lease = this.#leases.get(address);
    return lease && lease.expires > now && (lease.client !== client || lease.kind === 'declined') ? lease : undefined;
  }

  /** Whether the client may have this address of the ranges, if offers to others are left aside. */
  isOpenTo(client: string, address: string, now: number): boolean {
    return this.covers(address) && !this.#options.isWithheld(address) && !this.obstacle(address, client, now);
  }

  isFreeFor(client: string, address: string, now: number): boolean {
    const offer = this.#offers.get(address);
    return (!offer || offer.client === client || offer.expires <= now) && this.isOpenTo(client, address, now);
  }

  /** An address to offer, in the order of RFC 2131, section 4.3.1. Undefined if the pool is full. */
  choose(client: string, wanted: string | undefined, now: number): string | undefined {
    const isFree = (address: string | undefined) => address !== undefined && this.isFreeFor(client, address, now);
    const unclaimed = wanted && !this.#leases.has(wanted) ? wanted : undefined;
    return (
      [this.leaseOf(client)?.address, this.lastOfferTo(client), unclaimed].find(isFree) ??
      this.#nextFree(client, now) ??
      this.#oldestOffer(client, now)
    );
  }

  offer(client: string, address: string, now: number): void {
    if (this.lastOfferTo(client) !== address) this.withdrawOffer(client);
    this.#offers.delete(address);
    this.#offers.set(address, { client, expires: now + OFFER_MS });
    this.#offered.set(client, address);
  }

  withdrawOffer(client: string): void {
    const address = this.lastOfferTo(client);
    this.#offered.delete(client);
    if (!address || this.#offers.get(address)?.client !== client) return;
    this.#offers.delete(address);
    this.#cameFree(address);
  }

  /** Replaces what is known of the lease's address. The client's lease of another address, if any, is given back. */
  record(lease: Lease, now: number): Lease | undefined {
    this.#put(lease, now);
    if (!isHeld(lease)) return undefined;
    const left = this.leaseOf(lease.client);
    if (left) this.#remove(left);
    this.#byClient.set(lease.client, lease);
    return left;
  }

  /** Takes what a shared store holds for an address. No other address comes free: the store tells of that too. */
  adopt(address: string, lease: Lease | undefined, now: number): void {
    const known = this.leaseAt(address);
    if (isDeepStrictEqual(known, lease)) return;
    if (lease) this.#put(lease, now);
    else if (known) this.#remove(known);
    if (lease && isHeld(lease) && (lease.expires > now || !this.leaseOf(lease.client))) {
      this.#byClient.set(lease.client, lease);
    }
  }

  #put(lease: Lease, now: number): void {
    const { address, client } = lease;
    this.#disown(this.leaseAt(address));
    this.#leases.set(address, lease);
    this.#offers.delete(address);
    this.withdrawOffer(client);
    if (isHeld(lease) && lease.expires <= now) this.#cameFree(address);
  }

  #remove(lease: Lease): void {
    this.#disown(lease);
    this.#leases.delete(lease.address);
    this.#cameFree(lease.address);
  }

  #disown(lease: Lease | undefined): void {
    if (lease && this.leaseOf(lease.client) === lease) this.#byClient.delete(lease.client);
  }

  #cameFree(address: string): void {
    // The next survey finds it anyway, so the lists need not grow without end at a client's whim.
    if (!this.covers(address) || this.#neverLeased.length + this.#ended.length > REMEMBERED_CLIENTS) return;
    if (this.#leases.has(address)) this.#ended.unshift(address);
    else this.#neverLeased.push(address);
  }

  #nextFree(client: string, now: number): string | undefined {
    const take = (list: string[], wasLeased: boolean) => {
      for (let address = list.pop(); address; address = list.pop()) {
        if (this.#leases.has(address) === wasLeased && this.isFreeFor(client, address, now)) return address;
      }
      return undefined;
    };
    const unused = take(this.#neverLeased, false);
    if (unused) return unused;
    if (Math.abs(now - this.#surveyedAt) >= SURVEY_MS) this.#survey(now);
    return take(this.#neverLeased, false) ?? take(this.#ended, true);
  }

  #survey(now: number): void {
    const ended: Lease[] = [];
    this.#neverLeased = [];
    for (const [first, last] of this.#bounds.toReversed()) {
      for (let number = last; number >= first; number--) {
        const address = toAddress(number);
        const lease = this.#leases.get(address);
        if (!lease) this.#neverLeased.push(address);
        else if (lease.expires <= now) ended.push(lease);
      }
    }
    this.#ended = ended.sort((a, b) => b.expires - a.expires).map(({ address }) => address);
    this.#surveyedAt = now;
  }

  /**
   * A flood of made-up clients could keep every address on offer. So a client that was turned away and asks again
   * is offered one of those too, and the first of the two to request it gets it.
   */
  #oldestOffer(client: string, now: number): string | undefined {
    const since = this.#turnedAwayAt.get(client);
    if (since === undefined) this.#turnedAwayAt.set(client, now);
    if (since === undefined || now - since < RETRY_MS) return undefined;
    for (const address of this.#offers.keys()) if (this.isOpenTo(client, address, now)) return address;
    return undefined;
  }
}
