// How each program of the control plane is run.
import { FRONT_PROXY_CLIENT, LOOPBACK } from '../certificate-plan.js';
import { API_PORT, type Cluster, type ClusterNode, controllersOf, ETCD_PORTS, hostOf } from '../cluster.js';
import { LAYOUT } from '../directory.js';
import { NODE_PATHS } from '../node/paths.js';
import type { Probe } from '../objects.js';
import { NODE_PREFIX } from '../spec/networks.js';

export const COMPONENTS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;
export type ComponentName = (typeof COMPONENTS)[number];

/** A controller's own programs use its own API server, and so depend on no name or load balancer. */
export const LOCAL_API = `https://${LOOPBACK}:${API_PORT}`;
const HEALTH_PORTS = { controllerManager: 10257, scheduler: 10259 };

interface Component {
  flags: Record<string, string | number | boolean>;
  live: Probe['httpGet'];
  ready: Probe['httpGet'];
  cpu: string;
}

/** Takes a file of the rendered folder, has it delivered, and gives its path on the node. */
type Use = (file: string) => string;

const { certificate, key, kubeconfig } = LAYOUT;
const secure = (port: number, path: string) => ({ scheme: 'HTTPS' as const, host: LOOPBACK, port, path });

/** Only flags that etcd 3.4 to 3.6 share. */
function etcd(cluster: Cluster, node: ClusterNode, use: Use): Component {
  const peerUrl = (member: ClusterNode) => `https://${hostOf(member)}:${ETCD_PORTS.peer}`;
  const health = { host: LOOPBACK, port: ETCD_PORTS.metrics };
  return {
    flags: {
      name: node.name,
      'data-dir': NODE_PATHS.etcdData,
      'listen-client-urls': `https://0.0.0.0:${ETCD_PORTS.client}`,
      'advertise-client-urls': `https://${hostOf(node)}:${ETCD_PORTS.client}`,
      'listen-peer-urls': `https://0.0.0.0:${ETCD_PORTS.peer}`,
      'initial-advertise-peer-urls': peerUrl(node),
      'listen-metrics-urls': `http://${LOOPBACK}:${ETCD_PORTS.metrics}`,
      'initial-cluster': controllersOf(cluster)
        .map((member) => `${member.name}=${peerUrl(member)}`)
        .join(),
      'initial-cluster-token': cluster.name,
      'initial-cluster-state': 'new',
      'snapshot-count': 10_000,
      'client-cert-auth': true,
      'trusted-ca-file': use(certificate('etcd-ca')),
      'cert-file': use(certificate(`etcd-server-${node.name}`)),
      'key-file': use(key(`etcd-server-${node.name}`)),
      'peer-client-cert-auth': true,
      'peer-trusted-ca-file': use(certificate('etcd-ca')),
      'peer-cert-file': use(certificate(`etcd-peer-${node.name}`)),
      'peer-key-file': use(key(`etcd-peer-${node.name}`)),
      // A peer with two NICs may dial from an address that its name does not have. Its certificate is still checked.
      'experimental-peer-skip-client-san-verification': true,
    },
    // Without `serializable`, a member that lacks a quorum would be killed for it.
    live: { ...health, path: '/health?exclude=NOSPACE&serializable=true' },
    ready: { ...health, path: '/health' },
    cpu: '100m',
  };
}

function apiServer(cluster: Cluster, _node: ClusterNode, use: Use): Component {
  return {
    flags: {
      'advertise-address': '$(HOST_IP)',
      'secure-port': API_PORT,
      'allow-privileged': true,
      'authorization-mode': 'Node,RBAC',
      'enable-admission-plugins': 'NodeRestriction',
      'enable-bootstrap-token-auth': true,
      profiling: false,
      'service-cluster-ip-range': cluster.serviceCidr,
      'shutdown-watch-termination-grace-period': '2s',
      'client-ca-file': use(certificate('ca')),
      'tls-cert-file': use(certificate('apiserver')),
      'tls-private-key-file': use(key('apiserver')),
      'etcd-servers': `https://${LOOPBACK}:${ETCD_PORTS.client}`,
      'etcd-cafile': use(certificate('etcd-ca')),
      'etcd-certfile': use(certificate('apiserver-etcd-client')),
      'etcd-keyfile': use(key('apiserver-etcd-client')),
      'kubelet-client-certificate': use(certificate('apiserver-kubelet-client')),
      'kubelet-client-key': use(key('apiserver-kubelet-client')),
      'kubelet-preferred-address-types': 'InternalIP,ExternalIP,Hostname',
      'proxy-client-cert-file': use(certificate('front-proxy-client')),
      'proxy-client-key-file': use(key('front-proxy-client')),
      'requestheader-client-ca-file': use(certificate('front-proxy-ca')),
      'requestheader-allowed-names': FRONT_PROXY_CLIENT,
      'requestheader-username-headers': 'X-Remote-User',
      'requestheader-group-headers': 'X-Remote-Group',
      'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
      'service-account-issuer': `https://kubernetes.default.svc.${cluster.domainSuffix}`,
      'service-account-key-file': use(LAYOUT.serviceAccountPublicKey),
      'service-account-signing-key-file': use(key('service-account')),
    },
    live: secure(API_PORT, '/livez?exclude=etcd'),
    ready: secure(API_PORT, '/readyz'),
    cpu: '250m',
  };
}

function apiClient(config: string, port: number, own: Component['flags']): Component {
  const kubeconfigs = { kubeconfig: config, 'authentication-kubeconfig': config, 'authorization-kubeconfig': config };
  const health = secure(port, '/healthz');
  const shared = { ...kubeconfigs, 'bind-address': LOOPBACK, 'leader-elect': true, profiling: false };
  return { flags: { ...shared, ...own }, live: health, ready: health, cpu: '100m' };
}

function controllerManager(cluster: Cluster, _node: ClusterNode, use: Use): Component {
  return apiClient(use(kubeconfig('controller-manager')), HEALTH_PORTS.controllerManager, {
    'cluster-name': cluster.name,
    controllers: '*,tokencleaner',
    'allocate-node-cidrs': true,
    'cluster-cidr': cluster.podCidr,
    'node-cidr-mask-size': NODE_PREFIX,
    'service-cluster-ip-range': cluster.serviceCidr,
    'client-ca-file': use(certificate('ca')),
    'root-ca-file': use(certificate('ca')),
    'requestheader-client-ca-file': use(certificate('front-proxy-ca')),
    'cluster-signing-cert-file': use(certificate('ca')),
    'cluster-signing-key-file': use(key('ca')),
    'service-account-private-key-file': use(key('service-account')),
    'use-service-account-credentials': true,
    'flex-volume-plugin-dir': NODE_PATHS.volumePlugins,
  });
}

export const CONTROL_PLANE: Record<ComponentName, (cluster: Cluster, node: ClusterNode, use: Use) => Component> = {
  etcd,
  'kube-apiserver': apiServer,
  'kube-controller-manager': controllerManager,
  'kube-scheduler': (_cluster, _node, use) => apiClient(use(kubeconfig('scheduler')), HEALTH_PORTS.scheduler, {}),
};
