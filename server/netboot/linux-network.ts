// What Linux tells of the network under /proc/net, and Node does not. Other systems have none of it.
import { existsSync, readFileSync } from 'node:fs';
import { NO_ADDRESS } from '../dhcp/message.js';
import { decodeAddress } from '../dhcp/options.js';

function matchesIn(table: string, pattern: RegExp): string[][] {
  const path = `/proc/net/${table}`;
  return existsSync(path) ? [...readFileSync(path, 'utf8').matchAll(pattern)].map((match) => match.slice(1)) : [];
}

/** Every interface, up or down. */
export function interfaceNames(): string[] {
  return matchesIn('dev', /^ *([^\s:]+):/gm).flat();
}

/** The kernel's number for an interface that is up, with or without a link: each such is in a multicast group. */
export function indexIfUp(name: string): string | undefined {
  return matchesIn('igmp', /^(\d+)\t([^\s:]+) *:/gm).find((row) => row[1] === name)?.[0];
}

/** This host's IPv4 addresses, on whichever interface. */
export function localAddresses(): string[] {
  return [...new Set(matchesIn('fib_trie', /-- ([\d.]+)\n(?: +\/.*\n)*? +\/32 host LOCAL/g).flat())];
}

function routes(): { name: string; address: string; gateway: string; netmask: string }[] {
  const dotted = (hex: string) => decodeAddress(Buffer.from(hex, 'hex').reverse());
  return matchesIn('route', /^(\S+)\t(\w{8})\t(\w{8})(?:\t\S+){4}\t(\w{8})/gm).map(([name = '', ...columns]) => {
    const [address = '', gateway = '', netmask = ''] = columns.map(dotted);
    return { name, address, gateway, netmask };
  });
}

/** The subnets that each interface reaches without a router. */
export function attachedSubnets(): { name: string; address: string; netmask: string }[] {
  return routes()
    .filter(({ gateway, netmask }) => gateway === NO_ADDRESS && netmask !== NO_ADDRESS)
    .map(({ name, address, netmask }) => ({ name, address, netmask }));
}

/** An identifier for each IPv4 socket on a UDP port, whichever process holds it. */
export function socketsOnPort(port: number): string[] {
  return matchesIn('udp', /^ *\d+: \w{8}:(\w{4})(?: +\S+){7} +(\d+)/gm)
    .filter(([hex = '']) => Number.parseInt(hex, 16) === port)
    .map(([, inode = '']) => inode);
}

/** The networks that an interface reaches through a router. */
export function routedNetworks(name: string): { address: string; netmask: string }[] {
  return routes().filter((route) => route.name === name && route.gateway !== NO_ADDRESS);
}

/** The MAC of each machine that has answered ARP on an interface, by its address. */
export function neighbours(name: string): Map<string, string> {
  const rows = matchesIn('arp', /^([\d.]+) +\S+ +0x[26] +(\S+) +\S+ +(\S+)$/gm).filter((row) => row[2] === name);
  return new Map(rows.map(([address = '', mac = '']) => [address, mac]));
}

/** The TCP sockets that listen, and the UDP sockets that are not connected, of both families. */
export function listeningSockets(): { protocol: 'tcp' | 'udp'; port: number; inode: string }[] {
  return (['tcp', 'udp'] as const).flatMap((protocol) =>
    [protocol, `${protocol}6`]
      .flatMap((table) => matchesIn(table, /^ *\d+: \w+:(\w{4}) 0+:0000(?: +\S+){6} +(\d+)/gm))
      .map(([hex = '', inode = '']) => ({ protocol, port: Number.parseInt(hex, 16), inode })),
  );
}
