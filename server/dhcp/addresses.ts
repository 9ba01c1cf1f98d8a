/** An IPv4 network, by any address in it. */
export interface Network {
  address: string;
  netmask: string;
}

const ADDRESS_BITS = 32;
const FIRST_BYTE = { unspecified: 0, loopback: 127, multicast: 224 } as const;
const LABEL = '(?!-)[a-z0-9-]{1,63}(?<!-)';
const DOMAIN_NAME = new RegExp(`^(?=.{1,253}$)${LABEL}(?:\\.${LABEL})*$`, 'i');
/** What Linux can take for its own name. */
const MAX_HOST_NAME_LENGTH = 63;

export const toNumber = (address: string): number => address.split('.').reduce((sum, byte) => sum * 256 + +byte, 0);

export const toAddress = (n: number): string => `${n >>> 24}.${(n >>> 16) & 255}.${(n >>> 8) & 255}.${n & 255}`;

export const netmaskOf = (prefixLength: number): string =>
  toAddress(2 ** ADDRESS_BITS - 2 ** (ADDRESS_BITS - prefixLength));

export const prefixLengthOf = (netmask: string): number => Math.clz32(~toNumber(netmask));

export const baseOf = ({ address, netmask }: Network): string => toAddress(toNumber(address) & toNumber(netmask));

export const broadcastOf = ({ address, netmask }: Network): string => toAddress(toNumber(address) | ~toNumber(netmask));

export const formatNetwork = (network: Network): string => `${baseOf(network)}/${prefixLengthOf(network.netmask)}`;

export function inNetwork(address: string, network: Network): boolean {
  return ((toNumber(address) ^ toNumber(network.address)) & toNumber(network.netmask)) === 0;
}

/** Whether a machine on some LAN could have this address. */
export function isHostAddress(address: string): boolean {
  const first = Number.parseInt(address, 10);
  return first !== FIRST_BYTE.unspecified && first !== FIRST_BYTE.loopback && first < FIRST_BYTE.multicast;
}

export function isHostIn(address: string, network: Network): boolean {
  return inNetwork(address, network) && address !== baseOf(network) && address !== broadcastOf(network);
}

export const isDomainName = (text: string): boolean => DOMAIN_NAME.test(text);

export const isHostName = (text: string): boolean => text.length <= MAX_HOST_NAME_LENGTH && isDomainName(text);
