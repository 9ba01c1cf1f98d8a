// What the templates of resources and apps see.
import { isJsonObject } from '../../source/json.js';
import { RequestText, type Value, type Variables } from '../../template/template.js';
import { type Cluster, type ClusterNode, formatTaint } from '../cluster.js';
import { type Discovery, type KnownMachine, machinesByMac } from '../discovery.js';
import { apiServiceIp, holds } from '../spec/networks.js';

/**
 * Marks each string, so that the YAML reader can tell the text "7" from the number 7. What is not known is null, which
 * a template may ask about and cannot print.
 */
function marked(value: unknown): Value {
  if (typeof value === 'string') return new RequestText(value);
  if (Array.isArray(value)) return value.map(marked);
  if (!isJsonObject(value)) return (value ?? null) as Value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, marked(each)]));
}

function hardwareOf({ hardware }: KnownMachine) {
  if (!hardware) return undefined;
  const { cpuModel, memoryBytes, ...others } = hardware;
  return { ...others, cpu_model: cpuModel, memory_bytes: memoryBytes };
}

function describe(node: ClusterNode, machine: KnownMachine | undefined, { subnets }: Cluster) {
  const address = node.ip ?? machine?.address;
  const zoneByAddress = () =>
    Object.keys(subnets).find((zone) => subnets[zone]?.some((cidr) => holds(cidr, address ?? '')));
  return {
    name: node.name,
    role: node.role,
    mac: node.macs[0],
    macs: [...new Set([...node.macs, ...(machine?.macs ?? [])])],
    domain: node.domain,
    address,
    zone: node.zone ?? machine?.zone ?? zoneByAddress(),
    labels: { ...machine?.labels, ...node.labels },
    taints: node.taints.map(formatTaint),
    architecture: machine?.architecture,
    hardware: machine && hardwareOf(machine),
  };
}

export function variablesOf(cluster: Cluster, discovery: Discovery): Variables {
  const machines = machinesByMac(discovery);
  const nodes = cluster.nodes.map((node) =>
    describe(node, node.macs.map((mac) => machines.get(mac)).find(Boolean), cluster),
  );
  const zoneNames = new Set([...Object.keys(cluster.subnets), ...nodes.flatMap(({ zone }) => zone ?? [])]);
  const subnets = new Map(Object.entries(cluster.subnets));
  const own = {
    cluster_name: cluster.name,
    k8s_domain_name: cluster.apiHost,
    api_url: cluster.apiUrl,
    http_endpoint: cluster.httpEndpoint,
    kubernetes_version: cluster.kubernetesVersion,
    pod_cidr: cluster.podCidr,
    service_cidr: cluster.serviceCidr,
    api_service_ip: apiServiceIp(cluster.serviceCidr),
    kube_dns_service_ip: cluster.dnsServiceIp,
    cluster_domain_suffix: cluster.domainSuffix,
    kube_proxy_mode: cluster.proxyMode,
    networking: cluster.networking,
    os: cluster.os,
  };
  const inZone = (name: string) => ({
    name,
    subnets: subnets.get(name) ?? [],
    nodes: nodes.filter(({ zone }) => zone === name),
  });
  return marked({
    ...own,
    values: cluster.values,
    subnets: cluster.subnets,
    zones: [...zoneNames].sort().map(inZone),
    nodes,
    controllers: nodes.filter(({ role }) => role === 'controller'),
    workers: nodes.filter(({ role }) => role === 'worker'),
  }) as Variables;
}
