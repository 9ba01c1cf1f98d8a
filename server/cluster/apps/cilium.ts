// Cilium carries pods' traffic and enforces their policies. Services stay with kube-proxy, in the spec's mode.
import { LOOPBACK } from '../certificate-plan.js';
import type { Cluster } from '../cluster.js';
import { imageOf } from '../images.js';
import {
  configMap,
  fromField,
  hostFolder,
  NETFILTER,
  ON_EVERY_NODE,
  tolerationsFor,
  workload,
} from '../manifests/pod-parts.js';
import { allow, READ, serviceAccount } from '../manifests/rbac.js';
import { NODE_PATHS } from '../node/paths.js';
import type { Container, KubeObject, Probe } from '../objects.js';
import { NODE_PREFIX } from '../spec/networks.js';

const HEALTH_PORTS = { agent: 9879, operator: 9234 };
const CONFIG_NAME = 'cilium-config';
const CONFIG = { name: 'config', mountPath: '/tmp/cilium/config-map', readOnly: true };
const CONFIG_VOLUME = { name: CONFIG.name, configMap: { name: CONFIG_NAME } };
const HOST_CNI_CONFIG = `/host${NODE_PATHS.cniConfig}`;
const RUN_FOLDER = '/var/run/cilium';
const WRITE = [...READ, 'create', 'update', 'patch', 'delete', 'deletecollection'];
const ENVIRONMENT = [
  fromField('K8S_NODE_NAME', 'spec.nodeName'),
  fromField('CILIUM_K8S_NAMESPACE', 'metadata.namespace'),
];

const SETTINGS = {
  ipam: 'cluster-pool',
  'cluster-pool-ipv4-mask-size': String(NODE_PREFIX),
  'identity-allocation-mode': 'crd',
  'enable-ipv4': 'true',
  'enable-ipv6': 'false',
  'enable-ipv4-masquerade': 'true',
  'routing-mode': 'tunnel',
  'tunnel-protocol': 'vxlan',
  'kube-proxy-replacement': 'false',
  'external-envoy-proxy': 'false',
  'bpf-map-dynamic-size-ratio': '0.0025',
  'agent-health-port': String(HEALTH_PORTS.agent),
  'operator-api-serve-addr': `${LOOPBACK}:${HEALTH_PORTS.operator}`,
  'write-cni-conf-when-ready': `${HOST_CNI_CONFIG}/05-cilium.conflist`,
  'cni-exclusive': 'true',
  // Without kube-proxy's replacement, hostPort needs this plugin.
  'cni-chaining-mode': 'portmap',
  'cni-log-file': `${RUN_FOLDER}/cilium-cni.log`,
};

const SHARED_RULES = [
  allow('', ['endpoints', 'namespaces', 'nodes', 'pods', 'services'], READ),
  allow('', ['nodes/status'], ['patch']),
  allow('discovery.k8s.io', ['endpointslices'], READ),
  allow('networking.k8s.io', ['networkpolicies'], READ),
  allow('apiextensions.k8s.io', ['customresourcedefinitions'], READ),
];

const AGENT_OWNS = ['ciliumendpoints', 'ciliumidentities', 'ciliumnodes', 'ciliuml2announcementpolicies'];
const AGENT_RULES = [
  ...SHARED_RULES,
  allow('cilium.io', ['*'], READ),
  allow(
    'cilium.io',
    AGENT_OWNS.flatMap((name) => [name, `${name}/status`]),
    WRITE,
  ),
];

const OPERATOR_RULES = [
  ...SHARED_RULES,
  allow('', ['pods'], ['delete']),
  allow('', ['nodes'], ['patch']),
  allow('', ['services/status'], ['update', 'patch']),
  { ...allow('', ['configmaps'], ['patch']), resourceNames: [CONFIG_NAME] },
  allow('apiextensions.k8s.io', ['customresourcedefinitions'], ['create', 'update']),
  allow('coordination.k8s.io', ['leases'], ['create', 'get', 'update']),
  allow('cilium.io', ['*'], WRITE),
];

function probes(port: number): Partial<Container> {
  const probe: Probe = { httpGet: { host: LOOPBACK, port, path: '/healthz' }, timeoutSeconds: 5 };
  return {
    startupProbe: { ...probe, periodSeconds: 2, failureThreshold: 300 },
    livenessProbe: { ...probe, periodSeconds: 30, failureThreshold: 10 },
    readinessProbe: probe,
  };
}

function agent(cluster: Cluster, config: KubeObject): KubeObject {
  const image = imageOf(cluster, 'cilium');
  return workload({
    name: 'cilium',
    config,
    pod: {
      ...ON_EVERY_NODE,
      initContainers: [
        {
          name: 'install-cni-plugin',
          image,
          command: ['/install-plugin.sh'],
          volumeMounts: [{ name: 'cni-plugins', mountPath: `/host${NODE_PATHS.cniPlugins}` }],
        },
      ],
      containers: [
        {
          name: 'cilium-agent',
          image,
          command: ['cilium-agent', `--config-dir=${CONFIG.mountPath}`],
          env: ENVIRONMENT,
          securityContext: { privileged: true },
          lifecycle: { preStop: { exec: { command: ['/cni-uninstall.sh'] } } },
          ...probes(HEALTH_PORTS.agent),
          volumeMounts: [
            CONFIG,
            { name: 'run', mountPath: RUN_FOLDER },
            { name: 'netns', mountPath: `${RUN_FOLDER}/netns`, mountPropagation: 'HostToContainer' },
            { name: 'bpf', mountPath: '/sys/fs/bpf', mountPropagation: 'Bidirectional' },
            { name: 'cni-config', mountPath: HOST_CNI_CONFIG },
            ...NETFILTER.mounts,
          ],
        },
      ],
      volumes: [
        CONFIG_VOLUME,
        hostFolder('run', RUN_FOLDER),
        hostFolder('netns', '/var/run/netns'),
        hostFolder('bpf', '/sys/fs/bpf'),
        hostFolder('cni-plugins', NODE_PATHS.cniPlugins),
        hostFolder('cni-config', NODE_PATHS.cniConfig),
        ...NETFILTER.volumes,
      ],
    },
  });
}

function operator(cluster: Cluster, config: KubeObject): KubeObject {
  return workload({
    name: 'cilium-operator',
    replicas: 1,
    config,
    pod: {
      hostNetwork: true,
      priorityClassName: 'system-cluster-critical',
      // No node is Ready before it has run, yet it must still be moved off a node that dies.
      tolerations: [{ operator: 'Exists', effect: 'NoSchedule' }, ...tolerationsFor(cluster)],
      containers: [
        {
          name: 'cilium-operator',
          image: imageOf(cluster, 'cilium-operator'),
          command: ['cilium-operator-generic', `--config-dir=${CONFIG.mountPath}`],
          env: ENVIRONMENT,
          ...probes(HEALTH_PORTS.operator),
          volumeMounts: [CONFIG],
        },
      ],
      volumes: [CONFIG_VOLUME],
    },
  });
}

export function cilium(cluster: Cluster): KubeObject[] {
  const config = configMap(CONFIG_NAME, { ...SETTINGS, 'cluster-pool-ipv4-cidr': cluster.podCidr });
  return [
    ...serviceAccount('cilium', AGENT_RULES),
    ...serviceAccount('cilium-operator', OPERATOR_RULES),
    config,
    agent(cluster, config),
    operator(cluster, config),
  ];
}
