import { isIPv4 } from 'node:net';
import { broadcastOf, isHostAddress, netmaskOf, prefixLengthOf, toNumber } from '../dhcp/addresses.js';
import { INFINITE_SECONDS, type Range } from '../dhcp/subnet.js';

/** One --dhcp-range. */
export interface RangeFlag extends Range {
  netmask?: string | undefined;
  router?: string | undefined;
  leaseSeconds?: number | undefined;
}

export interface DhcpFlags {
  dhcpRange?: RangeFlag[] | undefined;
  dhcpRouter?: string[] | undefined;
  dhcpDns?: string[] | undefined;
  dhcpDomain?: string | undefined;
  dhcpLeaseTime?: number | undefined;
  dhcpForce?: boolean | undefined;
}

const UNIT_SECONDS: Record<string, number> = { '': 1, s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };
/** The least that leaves a whole second each for renewal, rebinding and the end. */
const LEAST_LEASE_SECONDS = 4;
const PREFIX_LENGTH = { least: 8, most: 30 };

export const isHost = (text: string): boolean => isIPv4(text) && isHostAddress(text);

/** `3600`, `90s`, `45m`, `12h`, `7d`, `2w` or `infinite`, in seconds. */
export function parseLeaseTime(text: string): number | undefined {
  if (/^infinite$/i.test(text)) return INFINITE_SECONDS;
  const [, count, unit = ''] = /^(\d+)([smhdw]?)$/.exec(text.toLowerCase()) ?? [];
  const seconds = Number(count) * (UNIT_SECONDS[unit] ?? 1);
  return seconds >= LEAST_LEASE_SECONDS && seconds <= INFINITE_SECONDS ? seconds : undefined;
}

function parseNetmask(text: string): string | undefined {
  const length = isIPv4(text) ? prefixLengthOf(text) : Number(/^\d\d?$/.exec(text)?.[0]);
  if (!(length >= PREFIX_LENGTH.least && length <= PREFIX_LENGTH.most)) return undefined;
  return !isIPv4(text) || text === netmaskOf(length) ? netmaskOf(length) : undefined;
}

/** `FIRST-LAST[/PREFIX][,MASK][,ROUTER][,TIME]`, which covers dnsmasq's `FIRST,LAST[,MASK[,BROADCAST]][,TIME]`. */
export function parseRange(text: string): RangeFlag | undefined {
  const [, first = '', last = '', prefix, rest = ''] = /^([\d.]+)[-,]([\d.]+)(?:\/([\d.]+))?(,.*)?$/.exec(text) ?? [];
  if (!isIPv4(first) || !isIPv4(last) || toNumber(first) > toNumber(last)) return undefined;
  const range: RangeFlag = { first, last, netmask: prefix && parseNetmask(prefix) };
  if (prefix && !range.netmask) return undefined;
  for (const part of rest.split(',').slice(1)) {
    const router = part.replace(/^router=/, '');
    if (range.netmask && part === broadcastOf({ address: first, netmask: range.netmask })) continue;
    if (!range.router && isHost(router)) range.router = router;
    else if (!range.netmask && isIPv4(part) && parseNetmask(part)) range.netmask = part;
    else if (!range.leaseSeconds && parseLeaseTime(part)) range.leaseSeconds = parseLeaseTime(part);
    else return undefined;
  }
  return range;
}
