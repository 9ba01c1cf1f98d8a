import { isIPv4 } from 'node:net';
import {
  baseOf,
  formatNetwork,
  inNetwork,
  isDomainName,
  isHostAddress,
  isHostIn,
  type Network,
  netmaskOf,
  prefixLengthOf,
  toAddress,
  toNumber,
} from '../../dhcp/addresses.js';
import type { Cluster } from '../cluster.js';
import type { Place } from './place.js';
import type { ClusterFields } from './schema.js';

const POD_CIDR = '10.2.0.0/16';
const SERVICE_CIDR = '10.3.0.0/16';
const API_HOST_NUMBER = 1;
const DNS_HOST_NUMBER = 10;
export const NODE_PREFIX = 24;
/** The controller-manager hands out at most 2^16 nodes' ranges, and the API server keeps at most 2^20 addresses. */
const PREFIXES = { pod_cidr: [NODE_PREFIX - 16, NODE_PREFIX], service_cidr: [12, 28] } as const;

function networkOf(cidr: string): Network | undefined {
  const [, address = '', prefix] = /^(.*)\/([12]?\d|3[0-2])$/.exec(cidr.trim()) ?? [];
  return isIPv4(address) ? { address, netmask: netmaskOf(Number(prefix)) } : undefined;
}

const hostIn = (cidr: string, number: number) => toAddress(toNumber(cidr.replace(/\/.*/, '')) + number);

/** The address of the Service `kubernetes`. */
export const apiServiceIp = (serviceCidr: string) => hostIn(serviceCidr, API_HOST_NUMBER);

export function holds(cidr: string, address: string): boolean {
  const network = networkOf(cidr);
  return network !== undefined && isIPv4(address) && inNetwork(address, network);
}

/** A DNS name as Kubernetes spells it, if `text` is one. */
export function dnsName(text: string): string | undefined {
  const name = text.trim().toLowerCase().replace(/\.$/, '');
  return isDomainName(name) && !/(?:^|\.)\d+$/.test(name) ? name : undefined;
}

function readCidr(text: string, place: Place): Network | undefined {
  const network = networkOf(text);
  if (!network) {
    const why = text.includes(':') ? ' Clusters on IPv6 are not supported.' : '';
    return place.refuse(`"${text}" is not an IPv4 network`, `Write one like ${POD_CIDR}.${why}`);
  }
  if (baseOf(network) === network.address) return network;
  return place.refuse(`${text} is a host's address with a mask`, `Did you mean "${formatNetwork(network)}"?`);
}

function readRange(field: keyof typeof PREFIXES, text: string, spec: Place): Network | undefined {
  const network = readCidr(text, spec.at(field));
  if (!network) return undefined;
  const [least, most] = PREFIXES[field];
  const prefix = prefixLengthOf(network.netmask);
  if (prefix < least || prefix > most) {
    const message = `${field} is too ${prefix < least ? 'large' : 'small'}`;
    return spec.at(field).refuse(message, `Give it a prefix from /${least} to /${most}.`);
  }
  if (isHostAddress(network.address)) return network;
  return spec.at(field).refuse(`${text} cannot be routed`, 'Use a private range, such as one in 10.0.0.0/8.');
}

function readDnsAddress(fields: ClusterFields, services: Network, place: Place): string {
  const cidr = formatNetwork(services);
  const usual = hostIn(cidr, DNS_HOST_NUMBER);
  const address = fields.kube_dns_service_ip?.trim() ?? usual;
  const hint = `Leave it out for ${usual}, or choose another host of ${cidr}.`;
  if (!isIPv4(address)) place.refuse(`"${address}" is not an IPv4 address`, hint);
  else if (!inNetwork(address, services)) place.refuse(`kube_dns_service_ip ${address} is outside service_cidr`, hint);
  else if (!isHostIn(address, services)) place.refuse(`${address} is at the very edge of service_cidr`, hint);
  else if (address === apiServiceIp(cidr)) place.refuse(`${address} is the API's own address in service_cidr`, hint);
  return address;
}

type Networks = Pick<Cluster, 'podCidr' | 'serviceCidr' | 'dnsServiceIp' | 'domainSuffix' | 'subnets'>;

/** A range that was refused is given as empty text, which holds no address. */
export function networksOf(fields: ClusterFields, spec: Place): Networks {
  const pods = readRange('pod_cidr', fields.pod_cidr ?? POD_CIDR, spec);
  const services = readRange('service_cidr', fields.service_cidr ?? SERVICE_CIDR, spec);
  const [podCidr = '', serviceCidr = ''] = [pods, services].map((network) => network && formatNetwork(network));
  if (pods && services && (inNetwork(pods.address, services) || inNetwork(services.address, pods))) {
    spec
      .at(fields.service_cidr ? 'service_cidr' : 'pod_cidr')
      .refuse(`pod_cidr ${podCidr} and service_cidr ${serviceCidr} overlap`, 'Give each a range of its own.');
  }
  const suffix = fields.cluster_domain_suffix ?? 'cluster.local';
  const domainSuffix = dnsName(suffix) ?? '';
  if (!domainSuffix)
    spec.at('cluster_domain_suffix').refuse(`"${suffix}" is not a DNS name`, 'Write one like k8s.internal.');
  const subnets = Object.entries(fields.subnets ?? {}).map(([zone, cidrs]) => {
    const networks = [cidrs].flat().flatMap((cidr, index) => readCidr(cidr, spec.at('subnets', zone, index)) ?? []);
    return [zone, networks.map(formatNetwork)];
  });
  const dnsServiceIp = services ? readDnsAddress(fields, services, spec.at('kube_dns_service_ip')) : '';
  return { podCidr, serviceCidr, dnsServiceIp, domainSuffix, subnets: Object.fromEntries(subnets) };
}

/** An address of the LAN inside one of the cluster's ranges would be lost to every node. */
export function checkOutside(networks: Networks, address: string, place: Place): void {
  for (const [field, cidr] of Object.entries({ pod_cidr: networks.podCidr, service_cidr: networks.serviceCidr })) {
    if (holds(cidr, address))
      place.refuse(`${address} is inside ${field} ${cidr}`, `Set ${field} to a range that your LAN does not use.`);
  }
}

export function checkRoomForNodes({ podCidr }: Networks, count: number, place: Place): void {
  const room = 2 ** (NODE_PREFIX - Number(podCidr.replace(/.*\//, '')));
  if (!podCidr || count <= room) return;
  place.warn(
    `pod_cidr ${podCidr} has room for ${room} of the ${count} nodes, and the others will get no pods`,
    `Give it a prefix of /${NODE_PREFIX - Math.ceil(Math.log2(count))} or less, before the cluster is bootstrapped.`,
  );
}
