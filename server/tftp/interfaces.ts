import { readFile } from 'node:fs/promises';
import { BlockList, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';

const ETHERNET_MTU = 1500;
/** The IP, UDP and TFTP headers. */
const HEADER_BYTES = { ipv4: 32, ipv6: 52 };
/** Long enough to serve a storm of requests from one look at the system. */
const LINKS_FRESH_MS = 1000;

const familyOf = (address: string) => (isIPv6(address) ? 'ipv6' : 'ipv4');

/** The addresses of the interfaces that are up, link-local ones with their zone, as sockets name them. */
export function localAddresses(): { name: string; address: string; prefix: number; internal: boolean }[] {
  return Object.entries(networkInterfaces()).flatMap(([name, entries = []]) =>
    entries.map(({ address, cidr, internal, scopeid }) => ({
      name,
      address: scopeid ? `${address}%${name}` : address,
      prefix: Number(cidr?.split('/')[1] ?? 0),
      internal,
    })),
  );
}

async function readLinks() {
  return Promise.all(
    localAddresses().map(async ({ name, address, prefix, internal }) => {
      const subnet = new BlockList();
      subnet.addSubnet(address, prefix, familyOf(address));
      // Only Linux tells. An alias such as eth0:1 has the MTU of its interface.
      const mtu = await readFile(`/sys/class/net/${name.split(':')[0]}/mtu`, 'utf8').then(Number, () => ETHERNET_MTU);
      return { address, subnet, internal, mtu };
    }),
  );
}

/** Makes a function that gives the largest block to leave this host in one piece: firmware seldom joins fragments. */
export function createBlockSizeLimit(): (local: string, client: string) => Promise<number> {
  let links: ReturnType<typeof readLinks> | undefined;
  return async (local, client) => {
    if (!links) {
      links = readLinks();
      setTimeout(() => {
        links = undefined;
      }, LINKS_FRESH_MS).unref();
    }
    const family = familyOf(client);
    const all = await links;
    const towardsClient = all.filter(({ subnet }) => subnet.check(client, family));
    const link =
      towardsClient.find(({ address }) => address === local) ??
      towardsClient[0] ??
      // A service address on the loopback interface says nothing about the way out.
      all.find(({ address, internal }) => address === local && !internal);
    return (link?.mtu ?? ETHERNET_MTU) - HEADER_BYTES[family];
  };
}
