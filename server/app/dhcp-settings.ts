import { networkInterfaces } from 'node:os';
import type { Catalog } from '../catalog/catalog.js';
import { baseOf, formatNetwork, inNetwork, isHostIn, toNumber } from '../dhcp/addresses.js';
import { type DhcpSettings, type Range, type Subnet, whyUnusable } from '../dhcp/subnet.js';
import { localAddresses } from '../netboot/linux-network.js';
import type { Nic } from '../netboot/nic.js';
import { type Diagnostic, error, fault } from '../source/diagnostic.js';
import type { DhcpFlags, RangeFlag } from './dhcp-flags.js';

const USUAL_LEASE_SECONDS = 3600;
const MAX_ADDRESSES_IN_SUBNET = 65_536;
const RELAYED_FORM = 'FIRST-LAST/PREFIX,ROUTER, such as 198.51.100.100-198.51.100.199/24,198.51.100.1';

const refuse = (message: string, hint: string) => fault(undefined, message, hint);
const nameOf = ({ first, last }: Range) => `the range ${first}-${last}`;
const sizeOf = ({ first, last }: Range) => toNumber(last) - toNumber(first) + 1;
const startsIn = ({ first }: Range, other: Range) =>
  toNumber(first) >= toNumber(other.first) && toNumber(first) <= toNumber(other.last);

function subnetOf(range: RangeFlag, nic: Nic, { dhcpRouter = [], dhcpLeaseTime }: DhcpFlags): Subnet {
  const { first, last, router } = range;
  const local = inNetwork(first, nic);
  const own = `${nic.name}'s subnet, ${formatNetwork(nic)}`;
  const netmask = range.netmask ?? (local ? nic.netmask : undefined);
  if (!netmask) {
    throw refuse(
      `${nameOf(range)} is not in ${own}`,
      `Correct it or, for a subnet behind a relay, write ${RELAYED_FORM}.`,
    );
  }
  const network = { address: baseOf({ address: first, netmask }), netmask };
  if (local ? netmask !== nic.netmask : inNetwork(nic.address, network)) {
    throw refuse(`the mask of ${nameOf(range)} does not fit ${own}`, 'Correct the mask, or leave it out.');
  }
  const outside = [first, last, ...(router ? [router] : [])].find((address) => !isHostIn(address, network));
  if (outside) {
    const message = `${outside}, in ${nameOf(range)}, is not a host's address in ${formatNetwork(network)}`;
    throw refuse(message, 'Keep the range and its router inside the subnet, and off its first and last address.');
  }
  return {
    ...network,
    local,
    ranges: [{ first, last }],
    routers: router ? [router] : dhcpRouter.filter((address) => isHostIn(address, network)),
    leaseSeconds: range.leaseSeconds ?? dhcpLeaseTime ?? USUAL_LEASE_SECONDS,
  };
}

/** Adds the range of `addition` to the subnet that holds it, or makes a new one of it. */
function merge(subnets: Subnet[], addition: Subnet): Subnet[] {
  const same = subnets.find((other) => inNetwork(addition.address, other) || inNetwork(other.address, addition));
  if (!same) return [...subnets, addition];
  const name = formatNetwork(same);
  if (same.netmask !== addition.netmask || same.leaseSeconds !== addition.leaseSeconds) {
    throw refuse(`the ranges in ${name} differ in their mask or lease time`, 'Give them the same.');
  }
  for (const range of addition.ranges) {
    const other = same.ranges.find((other) => startsIn(range, other) || startsIn(other, range));
    if (other) throw refuse(`${nameOf(range)} overlaps ${nameOf(other)}`, 'Make one range of them.');
    same.ranges.push(range);
  }
  same.routers = [...new Set([...same.routers, ...addition.routers])];
  return subnets;
}

function checkSubnet(subnet: Subnet): void {
  const name = formatNetwork(subnet);
  if (!subnet.local && subnet.routers.length === 0) {
    throw refuse(`${name} is behind a relay, and its machines need a router to get here`, `Write ${RELAYED_FORM}.`);
  }
  if (subnet.ranges.reduce((sum, range) => sum + sizeOf(range), 0) > MAX_ADDRESSES_IN_SUBNET) {
    throw refuse(`the ranges in ${name} hold more than ${MAX_ADDRESSES_IN_SUBNET} addresses`, 'Make them smaller.');
  }
}

/** Undefined unless addresses are to be handed out. Throws a Fault. */
export function dhcpSettings(flags: DhcpFlags, nic: Nic | undefined): DhcpSettings | undefined {
  const { dhcpRange = [], dhcpRouter = [], dhcpDns = [], dhcpDomain, dhcpLeaseTime, dhcpForce } = flags;
  if (dhcpRange.length === 0) {
    if (!(dhcpRouter[0] || dhcpDns[0] || dhcpDomain || dhcpLeaseTime || dhcpForce)) return undefined;
    throw refuse(
      "the --dhcp flags are for firesteel's own DHCP server, which runs only with --dhcp-range",
      'Add --dhcp-range FIRST-LAST on a LAN that has no DHCP server, or else leave them out.',
    );
  }
  if (!nic) throw refuse('--dhcp-range needs an interface to answer on', 'Add --interface NAME.');
  const subnets = dhcpRange.map((range) => subnetOf(range, nic, flags)).reduce(merge, []);
  const stray = dhcpRouter.find((router) => !subnets.some((subnet) => isHostIn(router, subnet)));
  if (stray) {
    const hint = `Name one in ${subnets.map(formatNetwork).join(' or ')}.`;
    throw refuse(`the router ${stray} is on no subnet that has a DHCP range`, hint);
  }
  subnets.forEach(checkSubnet);

  const linked = Object.values(networkInterfaces()).flatMap((all = []) => all.map(({ address }) => address));
  const usedBy = (user: string, addresses: string[]) => addresses.map((address) => [address, user] as const);
  const routers = subnets.flatMap(({ routers }) => routers);
  const taken = new Map([
    ...usedBy('the router', routers),
    ...usedBy('this host', [nic.address, ...linked, ...localAddresses()]),
  ]);
  return { address: nic.address, subnets, dns: dhcpDns, domain: dhcpDomain, taken };
}

/** The groups whose `ip` cannot be handed out with these settings. */
export function unusableAddresses(catalog: Catalog, settings: DhcpSettings): Diagnostic[] {
  return catalog.allGroups().flatMap(({ reservation, locate }) => {
    const reason = reservation?.ip && whyUnusable(reservation.ip, settings);
    return reason ? error(locate(['ip']), reason, 'Correct "ip" or --dhcp-range.') : [];
  });
}
