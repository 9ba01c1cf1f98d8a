import { join } from 'node:path';
import { fault } from '../source/diagnostic.js';
import type { Cluster } from './cluster.js';
import { LAYOUT } from './directory.js';
import { toYaml } from './objects.js';
import { type ApiLogin, openKubeconfig } from './operate/kubeconfig.js';

/** How to reach an API server. Certificates and keys are PEM text. */
interface ApiAccess {
  server: string;
  ca: string;
  serverName?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  token?: string | undefined;
}

const OWN_FILE_HINT = 'To give the spec a file of its own: kubectl config view --minify --flatten --context NAME';

const encoded = (text: string | undefined) => text && Buffer.from(text).toString('base64');

export function formatKubeconfig(clusterName: string, userName: string, access: ApiAccess): string {
  const { server, ca, serverName, cert, key, token } = access;
  // Names that differ between clusters, so that several kubeconfigs can be merged.
  const user = `${clusterName}-${userName}`;
  return toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [
      {
        name: clusterName,
        cluster: { server, 'tls-server-name': serverName, 'certificate-authority-data': encoded(ca) },
      },
    ],
    users: [{ name: user, user: { 'client-certificate-data': encoded(cert), 'client-key-data': encoded(key), token } }],
    contexts: [{ name: clusterName, context: { cluster: clusterName, user } }],
    'current-context': clusterName,
  });
}

/** A kubeconfig's current context, with the CA that nodes will need. Errors never quote the file. Throws a Fault. */
export function readKubeconfig(file: string): ApiLogin & { ca: string } {
  const login = openKubeconfig(file);
  if (login.ca) return { ...login, ca: login.ca };
  throw fault({ file }, "it lacks the cluster's CA, by which nodes know their API server", OWN_FILE_HINT);
}

export const kubeconfigOf = (directory: string, cluster: Cluster) =>
  cluster.kubeconfig ?? join(directory, LAYOUT.adminKubeconfig);

/** The operator's way in. Throws a Fault. */
export function clusterAccess(directory: string, cluster: Cluster): ApiLogin & { ca: string } {
  const login = readKubeconfig(kubeconfigOf(directory, cluster));
  // A file such as ~/.kube/config leads to another cluster after each `kubectl config use-context`.
  if (!cluster.kubeconfig || login.server === cluster.apiUrl) return login;
  const message = `its current context leads to ${login.server}, but ${cluster.name} was rendered for ${cluster.apiUrl}`;
  throw fault({ file: login.file }, message, `Switch back with: kubectl config use-context NAME. ${OWN_FILE_HINT}`);
}
