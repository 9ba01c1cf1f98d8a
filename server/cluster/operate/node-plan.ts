import { posix } from 'node:path';
import type { Cluster, ClusterNode } from '../cluster.js';
import { controlPlaneOf } from '../manifests/static-pods.js';
import { type NodeFile, nodeFiles } from '../node/delivery.js';
import { NODE_PATHS, nodeMark } from '../node/paths.js';
import type { PodSpec } from '../objects.js';
import type { Token } from '../token.js';

/** What a node should have. */
export interface NodePlan {
  node: ClusterNode;
  marker: string;
  /** The cluster's, in PEM. */
  ca: string;
  /** In the order to write them. */
  files: NodeFile[];
  pods: { name: string; path: string; healthUrl: string }[];
  /** What a kubelet that has no certificate needs besides. */
  joinFiles(token: Token): NodeFile[];
}

const NO_TOKEN: Token = { id: '', secret: '', expires: '' };

/** Throws a Fault. */
export function planNode(directory: string, cluster: Cluster, node: ClusterNode): NodePlan {
  const holdsToken = ({ path }: NodeFile) => path === NODE_PATHS.bootstrapKubeconfig;
  const files = nodeFiles(directory, cluster, node, NO_TOKEN).filter((file) => !holdsToken(file));
  const pods = controlPlaneOf(directory, cluster, node).map(({ pod: { metadata, spec } }) => {
    const { scheme = 'http', host, port, path } = (spec as PodSpec).containers[0]?.readinessProbe?.httpGet ?? {};
    return {
      name: metadata.name,
      path: posix.join(NODE_PATHS.staticPods, `${metadata.name}.yaml`),
      healthUrl: `${scheme.toLowerCase()}://${host}:${port}${path}`,
    };
  });
  return {
    node,
    marker: nodeMark(cluster.name, node.name).trim(),
    ca: files.find(({ path }) => path === NODE_PATHS.clientCa)?.contents ?? '',
    files,
    pods,
    joinFiles: (token) => nodeFiles(directory, cluster, node, token).filter(holdsToken),
  };
}
