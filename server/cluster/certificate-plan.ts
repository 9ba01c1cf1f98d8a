// Which certificates a cluster has. Each has one use, so that no server's key is also a credential.
import { type Cluster, type ClusterNode, controllersOf } from './cluster.js';
import { apiServiceIp } from './spec/networks.js';

export const AUTHORITIES = ['ca', 'etcd-ca', 'front-proxy-ca'] as const;
export const KUBELET_CLIENT = 'kube-apiserver-kubelet-client';
export const FRONT_PROXY_CLIENT = 'front-proxy-client';
export const LOOPBACK = '127.0.0.1';

export interface Leaf {
  name: string;
  authority: (typeof AUTHORITIES)[number];
  commonName: string;
  organizations?: string[];
  usages: ('server' | 'client')[];
  names?: string[];
}

const namesOf = ({ name, domain, ip }: ClusterNode) => [name, domain, ip].filter((each) => each !== undefined);

function client(name: string, authority: Leaf['authority'], commonName: string, organizations: string[] = []): Leaf {
  return { name, authority, commonName, organizations, usages: ['client'] };
}

function etcdLeaves(node: ClusterNode): Leaf[] {
  const member = { authority: 'etcd-ca' as const, commonName: node.name };
  const names = [...new Set(namesOf(node))];
  return [
    // etcd's own HTTP gateway dials it with the server's certificate, and a peer dials the others with its own.
    {
      ...member,
      name: `etcd-server-${node.name}`,
      usages: ['server', 'client'],
      names: [...names, 'localhost', LOOPBACK],
    },
    { ...member, name: `etcd-peer-${node.name}`, usages: ['server', 'client'], names },
  ];
}

export function leavesOf(cluster: Cluster): Leaf[] {
  const controllers = controllersOf(cluster);
  const service = [
    'kubernetes',
    'kubernetes.default',
    'kubernetes.default.svc',
    `kubernetes.default.svc.${cluster.domainSuffix}`,
  ];
  const names = [
    cluster.apiHost,
    ...service,
    apiServiceIp(cluster.serviceCidr),
    'localhost',
    LOOPBACK,
    ...controllers.flatMap(namesOf),
  ];
  return [
    {
      name: 'apiserver',
      authority: 'ca',
      commonName: 'kube-apiserver',
      usages: ['server'],
      names: [...new Set(names)],
    },
    client('apiserver-kubelet-client', 'ca', KUBELET_CLIENT),
    client('apiserver-etcd-client', 'etcd-ca', 'kube-apiserver-etcd-client'),
    client('front-proxy-client', 'front-proxy-ca', FRONT_PROXY_CLIENT),
    client('admin', 'ca', 'kubernetes-admin', ['system:masters']),
    client('controller-manager', 'ca', 'system:kube-controller-manager'),
    client('scheduler', 'ca', 'system:kube-scheduler'),
    ...controllers.flatMap(etcdLeaves),
  ];
}
