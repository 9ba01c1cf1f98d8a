import { dirname, join, resolve } from 'node:path';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { fault } from '../source/diagnostic.js';
import { readSourceFile } from '../source/source-file.js';
import type { Cluster } from './cluster.js';
import { LAYOUT } from './directory.js';
import { toYaml } from './objects.js';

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

const settings = z.record(z.string(), z.unknown()).optional().catch(undefined);
const entries = z
  .array(z.object({ name: z.string().optional(), cluster: settings, user: settings, context: settings }))
  .catch([]);
const kubeconfigSchema = z.object({
  clusters: entries,
  users: entries,
  contexts: entries,
  'current-context': z.string().catch(''),
});
const FLATTEN = 'Save the right context with: kubectl config view --minify --flatten --context NAME';

/** The current context, or the only one. Errors never quote the file, which holds secrets. Throws a Fault. */
export function readKubeconfig(file: string): ApiAccess {
  const source = readSourceFile(file);
  const document = parseDocument(source.text, { schema: 'failsafe' });
  const [problem] = document.errors;
  const config = problem ? undefined : kubeconfigSchema.safeParse(document.toJS()).data;
  if (!config) throw fault(source.locate(problem?.pos[0] ?? 0), 'this is not a kubeconfig', FLATTEN);
  const pick = (list: z.infer<typeof entries>, name: unknown) =>
    name ? list.find((each) => each.name === name) : list.length === 1 ? list[0] : undefined;
  const context = pick(config.contexts, config['current-context'])?.context;
  const cluster = pick(config.clusters, context?.cluster)?.cluster;
  const user = pick(config.users, context?.user)?.user;

  const text = (value: unknown) => (typeof value === 'string' && value !== '' ? value : undefined);
  const contents = (path: string | undefined) => path && readSourceFile(resolve(dirname(file), path)).text;
  function pem(section: typeof cluster, name: string): string | undefined {
    const data = text(section?.[`${name}-data`]);
    return data ? Buffer.from(data, 'base64').toString() : contents(text(section?.[name]));
  }

  const server = text(cluster?.server) ?? '';
  if (!server.startsWith('https://') || !URL.canParse(server))
    throw fault({ file }, 'no current context names an https server', FLATTEN);
  const ca = pem(cluster, 'certificate-authority');
  if (!ca) throw fault({ file }, "it lacks the cluster's CA, by which nodes know their API server", FLATTEN);
  return {
    server,
    ca,
    serverName: text(cluster?.['tls-server-name']),
    cert: pem(user, 'client-certificate'),
    key: pem(user, 'client-key'),
    token: text(user?.token) ?? contents(text(user?.tokenFile))?.trim(),
  };
}

/** The operator's way in. Throws a Fault. */
export function clusterAccess(directory: string, cluster: Cluster): ApiAccess {
  return readKubeconfig(cluster.kubeconfig ?? join(directory, LAYOUT.adminKubeconfig));
}
