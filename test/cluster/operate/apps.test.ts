import t from 'tap';
import { createApi } from '../../../server/cluster/operate/api.js';
import { writeFiles } from '../../support/data.js';
import { freePort } from '../../support/firesteel.js';
import { NO_SSH, needsApiServer, startApiServer, workplace } from './api-server.js';

const yaml = (...objects) => objects.map((object) => JSON.stringify(object)).join('\n---\n');
const namespace = (name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
const configMap = (name, namespace, data = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace },
  data,
});
const widget = (name) => ({ apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name } });
const WIDGETS = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'widgets.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
  },
};
const WORKERS = { kubeconfig: 'kubeconfig', workers: [{ name: 'w1', mac: '52:54:00:00:00:21', ip: '192.0.2.21' }] };

t.test('with a real API server', needsApiServer(), async (t) => {
  const { kubeconfig, access, api } = await startApiServer(t);
  const { folder, cluster, render } = workplace(t, { kubeconfig, ...NO_SSH });
  await render(WORKERS);
  const app = (name, objects, type = 'demo') =>
    writeFiles(folder, { [`apps/${name}/app.json`]: { name, type }, [`apps/${name}/all.yaml`]: yaml(...objects) });
  const apps = (verb, ...words) => cluster('apps', verb, 'out', ...words);
  const stateOf = async (name) =>
    JSON.parse((await apps('list', '--json')).stdout).find((each) => each.name === name)?.state;
  const mapPath = (name, namespace = 'default') => `/api/v1/namespaces/${namespace}/configmaps/${name}`;
  const widgetPath = (name) => `/apis/example.com/v1/namespaces/default/widgets/${name}`;

  await t.test('an app is installed in order, updated, and removed without what others made', async (t) => {
    const lasting = [widget('own'), WIDGETS, configMap('a', 'made'), namespace('made'), namespace('default')];
    app('one', [...lasting, configMap('dropped')]);
    t.match(await apps('install', 'one'), { status: 0, stdout: /applied 5 changes/ });
    t.match(await apps('install', 'one'), { status: 0, stdout: /up to date/ });
    t.equal(await stateOf('one'), 'installed');

    app('one', lasting);
    t.match(await apps('install', './apps/one'), { status: 0, stdout: /applied 1 change\./ });
    t.notOk(await api.get(mapPath('dropped')), 'what the new version lacks is gone');

    await api.apply(widgetPath('theirs'), widget('theirs'));
    t.match(await apps('remove', 'one'), {
      status: 0,
      stdout: /kept CustomResourceDefinition .* holds widgets theirs/,
    });
    t.notOk((await api.get(widgetPath('own'))) ?? (await api.get(mapPath('a', 'made'))));
    t.ok(await api.get(widgetPath('theirs')));
    t.ok((await api.get('/api/v1/namespaces/made')).metadata.deletionTimestamp, 'its own empty namespace goes');
    t.notOk((await api.get('/api/v1/namespaces/default')).metadata.deletionTimestamp, 'one that it only used stays');
    t.match(await apps('remove', 'one'), { status: 1, stderr: /one is not installed/ });
  });

  await t.test("another's object is neither taken over nor deleted", async (t) => {
    await api.apply(mapPath('theirs'), configMap('theirs', 'default', { by: 'them' }));
    app('two', [configMap('first'), configMap('theirs', 'default', { by: 'us' })]);
    t.match(await apps('install', 'two'), {
      status: 1,
      stderr: /ConfigMap default\/theirs exists, and this app did not/,
    });
    t.notOk(await api.get(mapPath('first')), 'nothing was applied');

    app('two', [configMap('first')]);
    await apps('install', 'two');
    await api.delete(mapPath('first'));
    await api.apply(mapPath('first'), configMap('first'));
    t.match(await apps('remove', 'two'), { status: 0, stdout: /deleted 0 objects/ }, 'one that was made anew by hand');
  });

  await t.test('an install that fails halfway says where, and can be removed', async (t) => {
    app('three', [configMap('half'), { ...configMap('bad'), dta: {} }]);
    t.match(await apps('install', 'three'), { status: 1, stderr: /three: ConfigMap bad: .*dta/ });
    t.equal(await stateOf('three'), 'incomplete');
    t.match(await apps('remove', 'three'), { status: 0, stdout: /deleted 1 object\./ });
    app('three', [{ ...configMap('odd'), kind: 'ConfigMapp' }]);
    t.match(await apps('install', 'three'), { status: 1, stderr: /ConfigMapp odd: the cluster has no such kind/ });
  });

  await t.test('a cni is refused', async (t) => {
    app('net', [configMap('net')], 'cni');
    for (const words of [
      ['install', 'cilium'],
      ['remove', 'flannel'],
      ['install', 'net'],
    ])
      t.match(await apps(...words), { status: 1, stderr: /of type cni, which only "networking"/ });
  });

  await t.test('bootstrap renders all before it applies any, and a node that is off holds up nothing', async (t) => {
    const resources = ['good.yaml', 'late.yaml'];
    writeFiles(folder, { 'good.yaml': yaml(configMap('good')), 'late.yaml': yaml(configMap('late')) });
    await render({ ...WORKERS, resources });
    writeFiles(folder, { 'late.yaml': yaml(configMap('{{ .values.unset }}')) });
    const bootstrap = (time) => cluster('bootstrap', 'out', '--ssh-config', 'no-ssh', '--timeout', time);
    t.match(await bootstrap('60'), { status: 1, stderr: /late\.yaml:1:\d+: .*unset/ });
    t.notOk(await api.get(mapPath('good')));

    writeFiles(folder, { 'late.yaml': yaml(configMap('late')) });
    do t.match(await bootstrap('3'), { status: 1, stderr: /gave up after 3 seconds/ });
    while (!(await api.get(mapPath('late'))));
    t.ok(await api.get('/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/firesteel:node-bootstrapper'));
    t.match(await cluster('status', 'out'), { status: 1, stdout: /^w1 +worker +NotJoined/m });
    t.match(await cluster('renew', 'out'), { status: 1, stderr: /only workers/ });
  });

  await t.test('nothing goes to the cluster of another context', async (t) => {
    const bootstrap = () => cluster('bootstrap', 'out', '--ssh-config', 'no-ssh', '--timeout', '60');
    writeFiles(folder, { kubeconfig: kubeconfig.replace('https://127.0.0.1', 'https://localhost') });
    const refusal = { status: 1, stderr: /its current context leads to https:\/\/localhost/ };
    t.match(await bootstrap(), refusal);
    t.match(await apps('install', 'metrics-server'), refusal);
    await t.rejects(render(WORKERS), /cluster\.json:\d+:\d+: it now leads to https:\/\/localhost/);
  });

  await t.test('the client goes to another server, and trusts no other CA or name', async (t) => {
    const { signal } = new AbortController();
    const dead = { ...access, server: `https://127.0.0.1:${await freePort()}` };
    t.equal(await createApi({ access: dead, fallbacks: [access.server], signal }).get('/readyz'), 'ok');
    for (const [change, message] of [
      [{ ca: undefined }, /certificate/],
      [{ serverName: 'other.example.com' }, /altnames/],
    ])
      await t.rejects(createApi({ access: { ...access, ...change }, signal }).get('/readyz'), {
        name: 'NotYet',
        message,
      });
    const stranger = { ...access, credentials: async () => ({ token: 'unknown' }) };
    await t.rejects(createApi({ access: stranger, signal }).list('/api/v1/nodes'), { status: 401 });
  });
});
