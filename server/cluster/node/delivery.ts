import { posix } from 'node:path';
import type { Cluster, ClusterNode } from '../cluster.js';
import { clusterAccess, formatKubeconfig } from '../kubeconfig.js';
import { LOCAL_API } from '../manifests/control-plane.js';
import { controlPlaneOf } from '../manifests/static-pods.js';
import { toYaml } from '../objects.js';
import { isBootstrapToken, type Token } from '../token.js';
import { installScript, KUBELET_UNIT, kubeletConfig, kubeletUnit, nodeFlags } from './kubelet.js';
import { NODE_PATHS } from './paths.js';

const SECRET = 0o600;
const PUBLIC = 0o644;

export interface NodeFile {
  path: string;
  mode: number;
  contents: string;
  /** The units to restart, after a daemon-reload, if the file changed. A static pod restarts by itself. */
  restarts?: string[];
}

/** All that a node is sent by SSH, in the order to write it: the last file starts the kubelet. Throws a Fault. */
export function nodeFiles(directory: string, cluster: Cluster, node: ClusterNode, token: Token): NodeFile[] {
  const { ca, serverName, token: given } = clusterAccess(directory, cluster);
  const kubeconfig = formatKubeconfig(cluster.name, 'kubelet', {
    // The operator's own kubeconfig may have been pointed at a tunnel.
    server: node.role === 'controller' ? LOCAL_API : cluster.apiUrl,
    serverName,
    ca,
    // Any other credential in the operator's kubeconfig stays with the operator.
    token: isBootstrapToken(given) ? given : `${token.id}.${token.secret}`,
  });
  const forKubelet = (path: string, contents: string) => ({ path, mode: PUBLIC, contents, restarts: [KUBELET_UNIT] });
  const pods = controlPlaneOf(directory, cluster, node);
  return [
    forKubelet(NODE_PATHS.installScript, installScript(cluster)),
    forKubelet(NODE_PATHS.kubeletConfig, kubeletConfig(cluster)),
    forKubelet(posix.join(NODE_PATHS.units, KUBELET_UNIT), kubeletUnit(nodeFlags(node))),
    forKubelet(NODE_PATHS.clientCa, ca),
    ...pods.flatMap(({ secrets }) => Array.from(secrets, ([path, contents]) => ({ path, mode: SECRET, contents }))),
    ...pods.map(({ pod }) => ({
      path: posix.join(NODE_PATHS.staticPods, `${pod.metadata.name}.yaml`),
      mode: SECRET,
      contents: toYaml(pod),
    })),
    { path: NODE_PATHS.bootstrapKubeconfig, mode: SECRET, contents: kubeconfig },
  ];
}
