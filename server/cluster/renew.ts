import { type Cluster, controllersOf } from './cluster.js';
import { type CredentialOptions, ensureCredentials } from './credentials.js';
import { LAYOUT } from './directory.js';
import { formatKubeconfig } from './kubeconfig.js';
import { LOCAL_API } from './manifests/control-plane.js';
import { staticPods } from './manifests/static-pods.js';
import { toYaml } from './objects.js';
import { readPrivate, writePrivate } from './private-files.js';

/** Writes the certificates, and then all that holds them or their checksum. Throws a Fault. */
export async function writeControlPlane(
  directory: string,
  cluster: Cluster,
  options: CredentialOptions,
): Promise<void> {
  await ensureCredentials(directory, cluster, options);
  const read = (name: string) => readPrivate(directory, name);
  const writeKubeconfig = (path: string, user: string, server: string) => {
    const access = {
      server,
      ca: read(LAYOUT.certificate('ca')),
      cert: read(LAYOUT.certificate(user)),
      key: read(LAYOUT.key(user)),
    };
    return writePrivate(directory, path, formatKubeconfig(cluster.name, user, access));
  };
  await Promise.all([
    writeKubeconfig(LAYOUT.adminKubeconfig, 'admin', cluster.apiUrl),
    ...['controller-manager', 'scheduler'].map((user) => writeKubeconfig(LAYOUT.kubeconfig(user), user, LOCAL_API)),
  ]);
  // Only etcd's pod differs between controllers.
  const pods = new Map(
    controllersOf(cluster).flatMap((node) =>
      staticPods(directory, cluster, node).map(
        (pod) => [pod.metadata.name === 'etcd' ? `etcd-${node.name}` : pod.metadata.name, pod] as const,
      ),
    ),
  );
  await Promise.all(
    Array.from(pods, ([name, pod]) => writePrivate(directory, LAYOUT.staticManifest(name), toYaml(pod))),
  );
}

/** New leaves with new keys, under the same CAs. The nodes have the old ones until they are sent these. */
export function renewLeaves(directory: string, cluster: Cluster): Promise<void> {
  return writeControlPlane(directory, cluster, { renew: true });
}
