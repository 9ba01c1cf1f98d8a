// What the control plane's pods and the apps have in common.
import { type Cluster, CONTROLLER_TAINT, SYSTEM_NAMESPACE } from '../cluster.js';
import {
  CHECKSUM_ANNOTATION,
  type Container,
  checksum,
  type KubeObject,
  type PodSpec,
  type SecurityContext,
  type Volume,
} from '../objects.js';

/** Under SELinux, only this type may use the host's own files. */
export const USES_HOST_FILES = { seLinuxOptions: { type: 'spc_t' } };

/** A node without its network agents is of no use, whatever its taints. */
export const ON_EVERY_NODE = {
  hostNetwork: true,
  priorityClassName: 'system-node-critical',
  nodeSelector: { 'kubernetes.io/os': 'linux' },
  tolerations: [{ operator: 'Exists' }],
  securityContext: USES_HOST_FILES,
} satisfies Partial<PodSpec>;

export function unprivileged(runAsUser: number, add?: string[]): SecurityContext {
  return {
    runAsNonRoot: true,
    runAsUser,
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ['ALL'], ...(add && { add }) },
    seccompProfile: { type: 'RuntimeDefault' },
  };
}

export const flags = (values: Record<string, string | number | boolean>) =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

export const fromField = (name: string, fieldPath: string) => ({ name, valueFrom: { fieldRef: { fieldPath } } });

export function hostFolder(name: string, path: string): Volume {
  return { name, hostPath: { path, type: 'DirectoryOrCreate' } };
}

/** For a container that sets packet filters. */
export const NETFILTER = {
  volumes: [
    { name: 'xtables-lock', hostPath: { path: '/run/xtables.lock', type: 'FileOrCreate' } },
    { name: 'modules', hostPath: { path: '/lib/modules' } },
  ] satisfies Volume[],
  mounts: [
    { name: 'xtables-lock', mountPath: '/run/xtables.lock' },
    { name: 'modules', mountPath: '/lib/modules', readOnly: true },
  ] satisfies Container['volumeMounts'],
};

const appLabels = (app: string) => ({ 'k8s-app': app });

export function configMap(name: string, data: Record<string, string>): KubeObject {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: SYSTEM_NAMESPACE }, data };
}

interface WorkloadOptions {
  name: string;
  /** The value of its label, if that is not its name. */
  app?: string;
  /** Makes it a Deployment, and not a DaemonSet. */
  replicas?: number;
  /** A change to it replaces the pods. */
  config?: KubeObject;
  pod: PodSpec;
}

export function workload({ name, app = name, replicas, config, pod }: WorkloadOptions): KubeObject {
  const labels = appLabels(app);
  const annotations = config && { annotations: { [CHECKSUM_ANNOTATION]: checksum(JSON.stringify(config)) } };
  const apart = {
    weight: 100,
    podAffinityTerm: { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: labels } },
  };
  const spread = replicas && {
    affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [apart] } },
  };
  // A pod that holds a port of its host must leave before its successor can start there.
  const strategy = replicas && pod.hostNetwork && { strategy: { rollingUpdate: { maxUnavailable: 1 } } };
  return {
    apiVersion: 'apps/v1',
    kind: replicas ? 'Deployment' : 'DaemonSet',
    metadata: { name, namespace: SYSTEM_NAMESPACE, labels },
    spec: {
      ...(replicas && { replicas }),
      ...strategy,
      selector: { matchLabels: labels },
      template: { metadata: { labels, ...annotations }, spec: { serviceAccountName: name, ...spread, ...pod } },
    },
  };
}

/** Lets a Deployment run on controllers, and on tainted workers if the cluster has no other nodes. */
export function tolerationsFor({ nodes }: Cluster): NonNullable<PodSpec['tolerations']> {
  const obstacles = nodes.map(({ taints }) =>
    taints.filter(({ key, effect }) => key !== CONTROLLER_TAINT && effect !== 'PreferNoSchedule'),
  );
  const [fewest = []] = obstacles.sort((a, b) => a.length - b.length);
  return [{ key: CONTROLLER_TAINT, effect: 'NoSchedule' }, ...fewest].map(({ key, effect }) => ({
    key,
    operator: 'Exists',
    effect,
  }));
}

export function service(name: string, spec: { ports: object[]; clusterIP?: string }): KubeObject {
  const labels = appLabels(name);
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, namespace: SYSTEM_NAMESPACE, labels },
    spec: { selector: labels, ...spec },
  };
}
