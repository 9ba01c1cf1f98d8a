import { posix } from 'node:path';
import { type Cluster, type ClusterNode, SYSTEM_NAMESPACE } from '../cluster.js';
import { imageOf } from '../images.js';
import { NODE_PATHS } from '../node/paths.js';
import { CHECKSUM_ANNOTATION, checksum, type KubeObject, type PodSpec } from '../objects.js';
import { readPrivate } from '../private-files.js';
import { COMPONENTS, CONTROL_PLANE, type ComponentName } from './control-plane.js';
import { flags, fromField, hostFolder, USES_HOST_FILES } from './pod-parts.js';

/** The value of system-node-critical. A kubelet cannot look it up while there is no API. */
const NODE_CRITICAL = 2_000_001_000;
/** etcd hands over its leadership at once, and then waits for the API server's watches, which never end. */
const ETCD_GRACE_SECONDS = 5;
const PROBING = { periodSeconds: 10, timeoutSeconds: 15 };

export interface StaticPod {
  pod: KubeObject;
  /** The contents of the files that it reads, by their paths on the node. */
  secrets: Map<string, string>;
}

function staticPod(directory: string, cluster: Cluster, node: ClusterNode, name: ComponentName): StaticPod {
  // Each pod sees only its own keys.
  const folder = posix.join(NODE_PATHS.secrets, name);
  const secrets = new Map<string, string>();
  const component = CONTROL_PLANE[name](cluster, node, (file) => {
    const path = posix.join(folder, posix.basename(file));
    secrets.set(path, readPrivate(directory, file));
    return path;
  });
  const data = name === 'etcd' ? [NODE_PATHS.etcdData] : [];
  const spec: PodSpec = {
    hostNetwork: true,
    ...(name === 'etcd' && { terminationGracePeriodSeconds: ETCD_GRACE_SECONDS }),
    priorityClassName: 'system-node-critical',
    priority: NODE_CRITICAL,
    securityContext: { ...USES_HOST_FILES, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [
      {
        name,
        image: imageOf(cluster, name),
        command: [name, ...flags(component.flags)],
        ...(name === 'kube-apiserver' && { env: [fromField('HOST_IP', 'status.hostIP')] }),
        resources: { requests: { cpu: component.cpu } },
        startupProbe: { httpGet: component.live, ...PROBING, periodSeconds: 2, failureThreshold: 150 },
        livenessProbe: { httpGet: component.live, ...PROBING, failureThreshold: 8 },
        readinessProbe: { httpGet: component.ready, ...PROBING, periodSeconds: 2, failureThreshold: 3 },
        volumeMounts: [
          { name: 'secrets', mountPath: folder, readOnly: true },
          ...data.map((mountPath) => ({ name: 'data', mountPath })),
        ],
      },
    ],
    volumes: [
      { name: 'secrets', hostPath: { path: folder, type: 'Directory' } },
      ...data.map((path) => hostFolder('data', path)),
    ],
  };
  const metadata = {
    name,
    namespace: SYSTEM_NAMESPACE,
    labels: { component: name, tier: 'control-plane' },
    annotations: { [CHECKSUM_ANNOTATION]: checksum(JSON.stringify(spec), ...secrets.values()) },
  };
  return { pod: { apiVersion: 'v1', kind: 'Pod', metadata, spec }, secrets };
}

/** etcd first. A worker has none. Throws a Fault. */
export function controlPlaneOf(directory: string, cluster: Cluster, node: ClusterNode): StaticPod[] {
  return node.role === 'controller' ? COMPONENTS.map((name) => staticPod(directory, cluster, node, name)) : [];
}
