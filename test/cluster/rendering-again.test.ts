import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { macOf, writeFiles } from '../support/data.js';
import { CLI, eventually, firesteel, plainEnv } from '../support/firesteel.js';
import { changedBetween, controller, snapshot, specWith, worker, workspace } from './setup.js';

const OWN_RECORDS = ['out/cluster.json', 'out/rendered.json', 'spec.json'];

/** Renders `first`, and gives a function that tells which files rendering a change then touches. */
async function rendered(t, first = {}, files = {}) {
  const space = workspace(t, files);
  await space.render(first);
  async function touched(change, options = {}) {
    const before = snapshot(space.root);
    await space.render({ ...first, ...change }, options);
    return changedBetween(before, snapshot(space.root)).filter((name) => !OWN_RECORDS.includes(name));
  }
  return { ...space, touched };
}

t.test('only what the spec changed is written', async (t) => {
  const { touched, root, render } = await rendered(
    t,
    {},
    { 'data/groups/own.json': { profile: 'x' }, 'out/known_hosts': 'x' },
  );
  const before = snapshot(root);
  await render();
  t.same(changedBetween(before, snapshot(root)), []);
  t.same(await touched({ workers: [worker(1), worker(2)] }), ['data/groups/mercury-w2.json']);
  t.same(await touched({ workers: [worker(2, { labels: { a: 'b' } })] }), [
    'data/groups/mercury-w1.json',
    'data/groups/mercury-w2.json',
  ]);
  await render();
  t.same(await touched({ apps: ['metrics-server'] }), ['out/manifests/app-metrics-server.yaml']);
  t.same(await touched({}), ['out/manifests/app-metrics-server.yaml']);
  t.same(await touched({ workers: [worker(1, { install_disk: null })] }), [
    'data/groups/mercury-w1.json',
    'data/profiles/mercury-live.json',
  ]);
  t.same(await touched({}), ['data/groups/mercury-w1.json', 'data/profiles/mercury-live.json']);
});

t.test('a certificate that needs another name keeps its key', async (t) => {
  const { touched } = await rendered(t, { controllers: [controller(1, { ip: '192.0.2.1' })] });
  const changed = await touched({ controllers: [controller(1, { ip: '192.0.2.1', domain: 'new.example.com' })] });
  t.same(
    changed.filter((name) => name.includes('/tls/')),
    ['out/tls/apiserver.crt', 'out/tls/etcd-peer-c1.crt', 'out/tls/etcd-server-c1.crt'],
  );
});

t.test('a lost leaf is made again, and a lost CA never', async (t) => {
  const { touched, refusal, out } = await rendered(t);
  writeFiles(out, { 'tls/admin.crt': 'half' });
  t.same(await touched({}), ['out/auth/kubeconfig', 'out/tls/admin.crt']);
  rmSync(join(out, 'tls/service-account.key'));
  t.match(await refusal(), /service-account.key: no such file\n.*backup/);
  rmSync(join(out, 'tls'), { recursive: true });
  t.match(await refusal(), /never made again/);
  t.notOk(existsSync(join(out, 'tls')));
});

t.test('what a running cluster cannot take is refused', async (t) => {
  const { refusal, touched, root, read } = await rendered(t);
  const before = snapshot(root);
  const changes = {
    pod_cidr: '10.8.0.0/16',
    service_cidr: '10.9.0.0/16',
    kube_dns_service_ip: '10.3.0.53',
    cluster_domain_suffix: 'k8s.internal',
    networking: 'cilium',
    k8s_domain_name: 'other.example.com',
    controllers: [controller(2), controller(3), controller(4)],
    kubernetes_version: 'v1.36.0',
  };
  for (const [field, value] of Object.entries(changes)) {
    t.match(await refusal({ [field]: value }), /^spec\.json:\d+:\d+: .*cannot.* in place.*\n {2}.*--rebuild\.$/, field);
  }
  t.match(await refusal({ cluster_name: 'venus' }, { rebuild: true }), /keys of the cluster "mercury"/);
  t.match(await refusal({ key_type: 'rsa' }, { rebuild: true }), /key_type cannot change/);
  t.same(changedBetween(before, snapshot(root)), ['spec.json']);

  const rebuilt = await touched({ ...changes, kube_dns_service_ip: undefined }, { rebuild: true });
  t.same(
    rebuilt.filter((name) => name.endsWith('.key') && !/etcd-(?:peer|server)/.test(name)),
    [],
  );
  t.same(
    Object.keys(snapshot(root)).filter((name) => /c1|flannel/.test(name)),
    [],
  );
  t.match(read('out/cluster.json'), 'v1.36.0');
});

t.test('the version stays unless the spec names another', async (t) => {
  const { render } = await rendered(t, { kubernetes_version: 'v1.33.5' });
  t.equal((await render()).cluster.kubernetesVersion, 'v1.33.5');
  t.equal((await render({ kubernetes_version: 'v1.34.1' })).cluster.kubernetesVersion, 'v1.34.1');
});

t.test("others' files and machines are left alone", async (t) => {
  const { refusal, render, root, data, read } = await rendered(t);
  const two = { workers: [worker(1), worker(2)] };
  writeFiles(data, {
    'groups/mercury-w2.json': { profile: 'mine' },
    'groups/db.json': { profile: 'db', selector: { mac: [macOf(103).toUpperCase()] } },
  });
  const before = snapshot(root);
  t.match(await refusal(two), /^data\/groups\/mercury-w2.json: this file is in the way/);
  t.match(
    await refusal({ workers: [worker(3)] }),
    /^spec.json:\d+:\d+: groups\/db.json already names 52:54:00:00:00:67/,
  );
  const venus = { cluster_name: 'venus', controllers: [controller(9)] };
  t.match(await refusal(venus, { directory: join(root, 'venus') }), /groups\/mercury-w1.json already names/);
  t.same(changedBetween(before, snapshot(root)), ['spec.json']);

  await render({ ...venus, workers: [] }, { directory: join(root, 'venus') });
  t.same((await render({ workers: [] })).removed, ['groups/mercury-w1.json']);
  t.match(read('data/groups/mercury-w2.json'), 'mine');
  t.ok(existsSync(join(data, 'groups/venus-c9.json')));
});

t.test('an edit to a rendered file is never lost', async (t) => {
  const first = { workers: [worker(1, { install_disk: null })] };
  const { refusal, render, data, read } = await rendered(t, first);
  const name = 'groups/mercury-w1.json';
  writeFiles(data, { [name]: `\ufeff${read(`data/${name}`).replaceAll('\n', '\r\n')}` });
  t.same((await render(first)).written, [], 'line ends are no edit');
  writeFiles(data, { [name]: read(`data/${name}`).replace('"w1"', '"mine"') });
  t.match(await refusal(first), /was edited/);
  const { removed, warnings } = await render({ workers: [] });
  t.same(removed, [], 'nor is the profile that it names removed');
  t.match(warnings[0].message, /was edited and so stays/);
  rmSync(join(data, name));
  t.same((await render({ workers: [] })).removed, ['profiles/mercury-live.json']);
});

t.test("a folder with somebody's keys is not taken", async (t) => {
  const { refusal, read } = workspace(t, { 'out/tls/ca.key': 'mine' });
  t.match(await refusal(), /^out\/tls: this is in the way/);
  t.equal(read('out/tls/ca.key'), 'mine');
});

t.test('the folder is never one that is served', async (t) => {
  const { refusal, render, root, data } = workspace(t, { 'data/assets/a/b': '', 'big/x': '' });
  symlinkSync(join(data, 'assets'), join(root, 'way-in'));
  symlinkSync(join(root, 'big'), join(data, 'assets/a/way-out'));
  symlinkSync(join(root, 'later/tls/ca.key'), join(data, 'assets/dangling'));
  mkdirSync(join(root, 'linked'));
  symlinkSync(join(data, 'assets/a'), join(root, 'linked/auth'));
  for (const name of [
    'data/assets',
    'data/assets/x/y',
    'data/ignition/x',
    'data/generic/x',
    'way-in/x',
    'big/x2',
    'later',
    'linked',
  ]) {
    t.match(await refusal({}, { directory: join(root, name) }), /anyone on the LAN/, name);
  }
  t.match(await refusal({}, { assetsPath: root }), /anyone on the LAN/);
  t.same(readdirSync(join(data, 'assets')), ['a', 'dangling']);
  await t.resolves(render({}, { directory: join(data, 'assets-of-mercury') }));
});

t.test('killed at any point, it leaves no group without its profile, and can be run again', async (t) => {
  const { root, spec, out, data, read } = workspace(t);
  const args = ['cluster', 'render', spec, '--out', out, '--data-path', data];
  const names = (folder) =>
    existsSync(join(data, folder)) ? readdirSync(join(data, folder)).filter((name) => name.endsWith('.json')) : [];
  const fleet = (round) =>
    Array.from({ length: 200 }, (_, n) => worker(round * 100 + n, round % 2 ? { install_disk: null } : {}));
  const moments = [
    'out/rendered.json',
    'out/tls/ca.key',
    'out/tls/admin.crt',
    'data/groups/mercury-w330.json',
    'data/groups/mercury-w430.json',
  ];
  for (const [round, moment] of moments.entries()) {
    writeFiles(root, { 'spec.json': specWith({ workers: fleet(round) }) });
    const child = spawn(process.execPath, [CLI, ...args], { env: plainEnv(), stdio: 'ignore' });
    const closed = once(child, 'close');
    await eventually(() => existsSync(join(root, moment)), 60);
    child.kill('SIGKILL');
    await closed;
    t.ok(
      names('groups').every((name) =>
        names('profiles').includes(`${JSON.parse(read(`data/groups/${name}`)).profile}.json`),
      ),
      moment,
    );
  }
  const key = read('out/tls/ca.key');
  writeFiles(root, { 'spec.json': specWith() });
  t.has(await firesteel(args), { status: 0 });
  t.same(readdirSync(join(data, 'groups')), ['mercury-c1.json', 'mercury-w1.json']);
  t.same(names('profiles'), ['mercury-install.json']);
  t.equal(read('out/tls/ca.key'), key);
});

t.test('of two at once, neither mixes its keys with the other', async (t) => {
  const { root, spec, out, data, certificate } = workspace(t);
  writeFiles(root, { 'spec.json': specWith() });
  const runs = await Promise.all(
    [1, 2].map(() => firesteel(['cluster', 'render', spec, '--out', out, '--data-path', data])),
  );
  t.ok(runs.some(({ status }) => status === 0));
  t.ok(runs.every(({ status, stderr }) => status === 0 || /another firesteel/.test(stderr)));
  t.ok(certificate('admin').verify(certificate('ca').publicKey));
});
