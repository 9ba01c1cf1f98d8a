// The real etcd and API server, on loopback, with the rendered flags and files.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { listApps } from '../../server/cluster/apps/catalog.js';
import { NOTHING_DISCOVERED } from '../../server/cluster/discovery.js';
import { controlPlaneOf } from '../../server/cluster/manifests/static-pods.js';
import { type PodSpec, toYaml } from '../../server/cluster/objects.js';
import { freshToken, tokenSecret } from '../../server/cluster/token.js';
import { writeFiles } from '../support/data.js';
import { eventually, freePort } from '../support/firesteel.js';
import { needs } from '../support/programs.js';
import { controller, workspace } from './setup.js';

const KUBERNETES = 'micromamba install -c conda-forge etcd kubernetes-server kubernetes-client';
const PROGRAMS = { etcd: KUBERNETES, 'kube-apiserver': KUBERNETES, kubectl: KUBERNETES };

async function startControlPlane(t, { root, out }, cluster) {
  const ports = {};
  for (const usual of [2379, 2380, 2381, 6443]) ports[usual] = await freePort();
  const local = (flag) =>
    flag
      .replace(/\b(?:2379|2380|2381|6443)$/, (usual) => ports[usual])
      .replace(/0\.0\.0\.0|c1\.example\.com/, '127.0.0.1')
      .replace('$(HOST_IP)', '192.0.2.1')
      .replace(/=\/(etc|var)\//, `=${root}/$1/`);
  let log = '';
  const children = controlPlaneOf(out, cluster, cluster.nodes[0])
    .slice(0, 2)
    .map(({ pod, secrets }) => {
      writeFiles(root, Object.fromEntries(secrets));
      const [program, ...flags] = (pod.spec as PodSpec).containers[0].command;
      const child = spawn(program, [...flags.map(local), ...(program === 'etcd' ? [] : ['--bind-address=127.0.0.1'])]);
      child.stderr.on('data', (text) => {
        log = (log + text).slice(-2000);
      });
      const closed = once(child, 'close');
      t.teardown(() => child.kill('SIGKILL') && closed);
      return child;
    });
  const server = [`--server=https://127.0.0.1:${ports[6443]}`, `--cache-dir=${root}/cache`];
  const as =
    (credentials) =>
    async (...args) =>
      (await promisify(execFile)('kubectl', [...server, ...credentials, ...args], { cwd: out })).stdout;
  const kubectl = as(['--kubeconfig=auth/kubeconfig']);
  await eventually(() => {
    if (children.some(({ exitCode }) => exitCode !== null)) throw new Error(log);
    return kubectl('get', '--raw=/readyz').catch(() => false);
  }, 120);
  return { kubectl, as };
}

t.test('the real API server', needs(PROGRAMS), async (t) => {
  const space = workspace(t);
  const { root, out } = space;
  const { cluster } = await space.render({ controllers: [controller(1)], cluster_domain_suffix: 'k8s.internal' });
  const { kubectl, as } = await startControlPlane(t, space, cluster);
  const holder = (...flags) => as(['--kubeconfig=/dev/null', '--certificate-authority=tls/ca.crt', ...flags]);
  const may = (client, ...question) =>
    client('auth', 'can-i', ...question).then(
      () => true,
      () => false,
    );

  const apps = (await Promise.all(listApps(cluster).map((app) => app.render(cluster, NOTHING_DISCOVERED)))).flat();

  await t.test('accepts every manifest in a dry run, with no unknown field and no warning', async (t) => {
    const digits = tokenSecret({ ...(await freshToken(out)), id: '012345' });
    writeFiles(root, { 'apps.yaml': toYaml(...apps, digits) });
    const dryRun = (path) =>
      kubectl('apply', '--dry-run=server', '--validate=strict', '--warnings-as-errors', '-f', path);
    t.equal((await dryRun(join(root, 'apps.yaml'))).match(/server dry run/g).length, apps.length + 1);
    t.match(await dryRun('manifests'), 'daemonset.apps/flannel created');
    await kubectl('create', 'serviceaccount', 'default', '--namespace=kube-system');
    t.equal((await dryRun('static-manifests')).match(/^pod/gm).length, 4);
  });

  await kubectl('apply', '-f', 'manifests');

  await t.test('has each role that a binding names', async (t) => {
    const bindings = apps.concat(space.objects('out/manifests/bootstrap-rbac.yaml'));
    const roles = await kubectl('get', 'clusterroles,roles', '--all-namespaces', '--output=name');
    const named = bindings
      .flatMap(({ roleRef }) => (roleRef as { name: string })?.name ?? [])
      .filter((name) => !name.startsWith('firesteel:'));
    t.same(
      named.filter((name) => !roles.includes(`/${name}\n`)),
      [],
    );
  });

  await t.test('gives each credential its own rights, and no more', async (t) => {
    const { id, secret } = await freshToken(out);
    const joiner = holder(`--token=${id}.${secret}`);
    await eventually(() => may(joiner, 'create', 'certificatesigningrequests'));
    t.notOk(await may(joiner, 'list', 'secrets'));
    const pair = (name) => holder(`--client-certificate=tls/${name}.crt`, `--client-key=tls/${name}.key`);
    t.ok(await may(pair('apiserver-kubelet-client'), 'get', 'nodes', '--subresource=proxy'));
    t.notOk(await may(pair('apiserver-kubelet-client'), 'list', 'secrets'));
    t.ok(await may(as(['--kubeconfig=auth/scheduler.conf']), 'create', 'pods', '--subresource=binding'));
    for (const name of ['apiserver', 'apiserver-etcd-client'])
      await t.rejects(pair(name)('get', '--raw=/api'), /logged in/, name);
  });

  await t.test("signs service accounts' tokens under the suffix", async (t) => {
    const token = (await kubectl('create', 'token', 'coredns', '--namespace=kube-system')).trim();
    t.equal(
      JSON.parse(Buffer.from(token.split('.')[1], 'base64url').toString()).iss,
      'https://kubernetes.default.svc.k8s.internal',
    );
    t.ok(await may(holder(`--token=${token}`), 'watch', 'endpointslices.discovery.k8s.io'));
  });
});
