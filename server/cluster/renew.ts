import { type Cluster, controllersOf } from './cluster.js';
import { type CredentialOptions, ensureCredentials } from './credentials.js';
import { LAYOUT } from './directory.js';
import { formatKubeconfig } from './kubeconfig.js';
import { LOCAL_API } from './manifests/control-plane.js';
import { controlPlaneOf } from './manifests/static-pods.js';
import { toYaml } from './objects.js';
import { readPrivate, writeAllPrivate } from './private-files.js';

/** Writes the certificates, and then all that holds them or their checksum. Throws a Fault. */
export async function writeControlPlane(
  directory: string,
  cluster: Cluster,
  options: CredentialOptions,
): Promise<void> {
  await ensureCredentials(directory, cluster, options);
  const read = (name: string) => readPrivate(directory, name);
  const kubeconfig = (path: string, user: string, server: string) => {
    const access = {
      server,
      ca: read(LAYOUT.certificate('ca')),
      cert: read(LAYOUT.certificate(user)),
      key: read(LAYOUT.key(user)),
    };
    return [path, formatKubeconfig(cluster.name, user, access)] as const;
  };
  await writeAllPrivate(directory, [
    kubeconfig(LAYOUT.adminKubeconfig, 'admin', cluster.apiUrl),
    ...['controller-manager', 'scheduler'].map((user) => kubeconfig(LAYOUT.kubeconfig(user), user, LOCAL_API)),
  ]);
  const manifests = new Map<string, string>();
  for (const node of controllersOf(cluster)) {
    for (const { pod } of controlPlaneOf(directory, cluster, node)) {
      // Only etcd's pod differs between controllers.
      const path = LAYOUT.staticManifest(pod.metadata.name === 'etcd' ? `etcd-${node.name}` : pod.metadata.name);
      if (!manifests.has(path)) manifests.set(path, toYaml(pod));
    }
  }
  await writeAllPrivate(directory, manifests);
}

/** New leaves with new keys, under the same CAs. The nodes have the old ones until they are sent these. */
export function renewLeaves(directory: string, cluster: Cluster): Promise<void> {
  return writeControlPlane(directory, cluster, { renew: true });
}
