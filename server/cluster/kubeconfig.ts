import { join } from 'node:path';
import { fault } from '../source/diagnostic.js';
import type { Cluster } from './cluster.js';
import { LAYOUT } from './directory.js';
import { toYaml } from './objects.js';
import { openKubeconfig } from './operate/kubeconfig.js';

/** How to reach an API server. Certificates and keys are PEM text. */
export interface ApiAccess {
  server: string;
  ca: string;
  serverName?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  token?: string | undefined;
}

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

/** What nodes may be told of a kubeconfig's current context. Errors never quote the file. Throws a Fault. */
export function readKubeconfig(file: string): ApiAccess {
  const { server, serverName, ca, token } = openKubeconfig(file);
  if (ca) return { server, serverName, ca, token };
  const hint = 'Save the right context with: kubectl config view --minify --flatten --context NAME';
  throw fault({ file }, "it lacks the cluster's CA, by which nodes know their API server", hint);
}

/** The operator's way in. Throws a Fault. */
export function clusterAccess(directory: string, cluster: Cluster): ApiAccess {
  return readKubeconfig(cluster.kubeconfig ?? join(directory, LAYOUT.adminKubeconfig));
}
