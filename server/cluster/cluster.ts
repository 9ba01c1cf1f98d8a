// A cluster as its spec describes it, checked and with every default filled in. It is plain JSON.
import type { Os } from '../model/os.js';
import type { JsonObject } from '../source/json.js';

export const API_PORT = 6443;
export const ETCD_PORTS = { client: 2379, peer: 2380, metrics: 2381 };
export const SYSTEM_NAMESPACE = 'kube-system';

export const PROXY_MODES = ['iptables', 'ipvs', 'nftables'] as const;
export const NETWORKINGS = ['flannel', 'cilium', 'none'] as const;
export const TAINT_EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'] as const;
export const CONTROLLER_LABEL = 'node.kubernetes.io/controller';
export const CONTROLLER_TAINT = 'node-role.kubernetes.io/control-plane';

export interface Taint {
  key: string;
  value?: string;
  effect: (typeof TAINT_EFFECTS)[number];
}

export interface ClusterNode {
  /** Also its name in Kubernetes, and in etcd. */
  name: string;
  role: 'controller' | 'worker';
  /** At least one. */
  macs: string[];
  domain?: string | undefined;
  /** A controller has this or a domain. A worker with neither is found through the inventory. */
  ip?: string | undefined;
  claim?: string | undefined;
  zone?: string | undefined;
  /** All that its kubelet registers, its role's and its zone's among them. */
  labels: Record<string, string>;
  taints: Taint[];
  /** With neither this nor `root`, it runs from RAM. */
  installDisk?: string | undefined;
  /** What `root=` names among its kernel arguments. */
  root?: string | undefined;
  /** The cluster's, then its own. */
  kernelArgs: string[];
  snippets: string[];
}

export interface Cluster {
  name: string;
  /** The name or address by which workers and operators reach the API, and that as a URL. */
  apiHost: string;
  apiUrl: string;
  /** With no slash at its end. */
  httpEndpoint: string;
  os: Os;
  sshKeys: string[];
  /** Controllers first. */
  nodes: ClusterNode[];
  /** The absolute path of the kubeconfig of a cluster that exists. Such a spec has no controllers. */
  kubeconfig?: string | undefined;
  /** Both start with `v`. */
  kubernetesVersion: string;
  cniPluginsVersion: string;
  podCidr: string;
  serviceCidr: string;
  dnsServiceIp: string;
  domainSuffix: string;
  proxyMode: (typeof PROXY_MODES)[number];
  networking: (typeof NETWORKINGS)[number];
  keyType: 'ecdsa' | 'rsa';
  /** What bootstrap installs: the names of shipped apps and the absolute paths of users' folders. */
  apps: string[];
  /** Absolute paths. */
  resources: string[];
  /** The folder of the spec, which holds `partials/` and `apps/`. */
  specFolder: string;
  /** CIDRs by zone. */
  subnets: Record<string, string[]>;
  values: JsonObject;
  images: Record<string, string>;
  kubeletConfig: JsonObject;
  kubeProxyConfig: JsonObject;
}

export function controllersOf(cluster: Cluster): ClusterNode[] {
  return cluster.nodes.filter(({ role }) => role === 'controller');
}

/** Where other machines reach a node. */
export function hostOf(node: ClusterNode): string {
  return node.ip ?? node.domain ?? node.name;
}

export function formatTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ''}:${effect}`;
}
