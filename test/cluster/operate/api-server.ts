import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createApi } from '../../../server/cluster/operate/api.js';
import { openKubeconfig } from '../../../server/cluster/operate/kubeconfig.js';
import { dataDirectory, newSshKey, writeFiles } from '../../support/data.js';
import { eventually, firesteel, freePort } from '../../support/firesteel.js';
import { findProgram, needs } from '../../support/programs.js';

const CONDA = 'micromamba install -c conda-forge kubernetes-server etcd';
export const needsApiServer = () =>
  needs({ 'kube-apiserver': CONDA, etcd: CONDA, setpriv: 'apt-get install util-linux' });

const BASE = {
  cluster_name: 'test',
  http_endpoint: 'http://192.0.2.1:8080',
  os: { name: 'flatcar', channel: 'stable', version: '4230.2.1' },
  ssh_authorized_keys: [newSshKey('test')],
};

/** A folder with these files, in which `render(spec)` makes `out`, and `cluster(…)` runs the built command. */
export function workplace(t, files = {}) {
  const folder = dataDirectory(t, files);
  const cluster = (...words) => firesteel(['cluster', ...words], { cwd: folder });
  async function render(spec) {
    writeFiles(folder, { 'cluster.json': { ...BASE, ...spec } });
    const { status, stderr } = await cluster('render', 'cluster.json', '--out', 'out', '--data-path', 'data');
    if (status !== 0) throw new Error(stderr);
  }
  return { folder, cluster, render };
}

/** A controller's spec whose SSH leads nowhere: the config `no-ssh` fails before any connection is made. */
export const ONE_CONTROLLER = {
  k8s_domain_name: '192.0.2.11',
  controllers: [{ name: 'c1', mac: '52:54:00:00:00:11', ip: '192.0.2.11' }],
};
export const NO_SSH = { 'no-ssh': 'ProxyCommand false\n' };

/** A real API server and etcd on loopback, with no nodes and no controllers. Gives a kubeconfig's text, and a client. */
export async function startApiServer(t) {
  const { folder, render } = workplace(t);
  await render(ONE_CONTROLLER);
  const [client, peer, port] = [await freePort(), await freePort(), await freePort()];
  function start(name, flags) {
    const words = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const child = spawn('setpriv', ['--pdeathsig', 'KILL', findProgram(name), ...words], {
      cwd: join(folder, 'out/tls'),
      stdio: 'ignore',
    });
    const ended = once(child, 'close');
    t.teardown(() => child.kill('SIGKILL') && ended);
  }
  const etcd = `http://127.0.0.1:${client}`;
  start('etcd', {
    'data-dir': join(folder, 'etcd'),
    'listen-client-urls': etcd,
    'advertise-client-urls': etcd,
    'listen-peer-urls': `http://127.0.0.1:${peer}`,
  });
  start('kube-apiserver', {
    'etcd-servers': etcd,
    'bind-address': '127.0.0.1',
    'secure-port': port,
    'advertise-address': '192.0.2.11',
    'authorization-mode': 'RBAC',
    'enable-bootstrap-token-auth': true,
    'service-cluster-ip-range': '10.3.0.0/16',
    'client-ca-file': 'ca.crt',
    'tls-cert-file': 'apiserver.crt',
    'tls-private-key-file': 'apiserver.key',
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-account-key-file': 'service-account.pub',
    'service-account-signing-key-file': 'service-account.key',
  });
  const kubeconfig = readFileSync(join(folder, 'out/auth/kubeconfig'), 'utf8').replace(
    '192.0.2.11:6443',
    `127.0.0.1:${port}`,
  );
  writeFiles(folder, { kubeconfig });
  const access = openKubeconfig(join(folder, 'kubeconfig'));
  const api = createApi({ access, signal: new AbortController().signal });
  await eventually(() => api.get('/readyz').catch(() => new Promise((resolve) => setTimeout(resolve, 200))), 200);
  return { kubeconfig, access, api };
}
