import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import t from 'tap';
import { formatKubeconfig } from '../../server/cluster/kubeconfig.js';
import { nodeFiles } from '../../server/cluster/node/delivery.js';
import { freshToken } from '../../server/cluster/token.js';
import { macOf, writeFiles } from '../support/data.js';
import { eventually, firesteel, serve } from '../support/firesteel.js';
import { needs } from '../support/programs.js';
import { contentsOf, controller, SSH_KEY, snapshot, specWith, worker, workspace } from './setup.js';

const SYSTEMS = [
  { name: 'flatcar', version: '4593.2.5', header: 'variant: flatcar\nversion: 1.0.0\n' },
  { name: 'fedora-coreos', version: '42.20250705.3.0', header: 'variant: fcos\nversion: 1.4.0\n' },
];
const writes = (path, contents, header = SYSTEMS[0].header) =>
  `${header}storage:\n  files:\n    - path: ${path}\n      contents:\n        ${contents}\n`;
const configOf = async (server, mac) => JSON.parse((await server.get(`/ignition?mac=${mac}`)).body);

/** All text in an answer, also what its data URLs hold, however deep. */
function unpacked(text) {
  const inner = text.startsWith('{"ignition"') ? Object.values(contentsOf(JSON.parse(text))) : [];
  return [text, ...inner.map(unpacked)].join('\n');
}

for (const { header, ...os } of SYSTEMS) {
  t.test(`${os.name}: every boot URL of every node answers, and holds no secret`, async (t) => {
    const space = workspace(t, { 'motd.bu': writes('/etc/motd', 'local: motd.txt', header), 'motd.txt': 'hello' });
    const own = { zone: 'a', labels: { disk: 'ssd' }, taints: ['gpu=yes:NoSchedule'], snippets: ['motd.bu'] };
    const workers = [
      worker(1, { ...own, install_disk: null, kernel_args: ['own=1'] }),
      worker(2, { install_disk: '/dev/disk/by-id/wwn-1' }),
    ];
    const { cluster } = await space.render({
      os,
      controllers: [1, 2, 3].map((n) => controller(n)),
      workers,
      kernel_args: ['all=1'],
    });
    t.has(await firesteel(['validate', '--strict', '--data-path', space.data]), { status: 0 });
    const server = await serve(t, space.data);
    const token = await freshToken(space.out);
    const keys = Object.entries(snapshot(space.out)).filter(([name]) => name.endsWith('.key'));
    const secrets = [
      'PRIVATE KEY',
      'client-key',
      token.secret,
      ...keys.flatMap(([, { text }]) => [text.split('\n')[2], btoa(text).slice(80, 160)]),
    ];

    const seen = Object.values(snapshot(join(space.data))).map(({ text }) => text);
    for (const { name, macs, installDisk } of cluster.nodes) {
      const paths = new Set(
        ['ipxe', 'grub', 'ignition', 'metadata', 'generic', 'cloud'].map((path) => `/${path}?mac=${macs[0]}`),
      );
      let all = '';
      for (const path of paths) {
        const { status, body } = await server.get(path);
        if (!/^\/(?:generic|cloud)/.test(path)) t.equal(status, 200, path);
        all += unpacked(body);
        for (const [url] of unpacked(body).matchAll(/\/ignition\?[\w=&:%.-]+/g)) if (paths.size < 20) paths.add(url);
      }
      t.match(all, `--hostname-override=${name}`);
      t.match(all, 'all=1');
      if (installDisk) t.match(all, installDisk);
      seen.push(all);
    }
    t.same(
      secrets.filter((secret) => seen.join().includes(secret)),
      [],
    );

    t.match((await server.get(`/ipxe?mac=${macOf(101)}`)).body, 'all=1 own=1');
    const config = await configOf(server, macOf(101));
    const contents = contentsOf(config);
    t.has(contents, {
      '/etc/hostname': 'w1.example.com\n',
      '/etc/firesteel/node': 'mercury/w1\n',
      '/etc/motd': 'hello',
    });
    t.match(
      contents['kubelet.service'],
      '--node-labels=disk=ssd,topology.kubernetes.io/zone=a --register-with-taints=gpu=yes:NoSchedule\n',
    );
    t.match(contents['kubelet.path'], 'PathExists=/etc/kubernetes/kubeconfig');
    t.same(config.passwd.users, [{ name: 'core', sshAuthorizedKeys: [SSH_KEY] }]);
    t.same(
      Object.keys(contents).filter((path) => path.startsWith('/usr')),
      [],
    );
    for (const { path, contents: sent } of nodeFiles(space.out, cluster, cluster.nodes[3], token).slice(0, 3)) {
      t.equal(contents[path.replace('/etc/systemd/system/', '')], sent, `${path} is the same by SSH`);
    }
  });
}

t.test(
  'systemd and shellcheck accept the units and the script',
  needs({ 'systemd-analyze': 'apt-get install systemd', shellcheck: 'apt-get install shellcheck' }),
  async (t) => {
    const { render, data, root } = workspace(t);
    await render({ install_disk: null });
    const contents = contentsOf(await configOf(await serve(t, data), macOf(1)));
    const units = ['kubelet.service', 'kubelet.path', 'kubelet-install.service'];
    // verify looks for each program on this host.
    writeFiles(
      root,
      Object.fromEntries(units.map((name) => [name, contents[name].replace('/opt/bin/kubelet', '/bin/true')])),
    );
    const run = (script, input = '') =>
      execFileSync('sh', ['-c', `${script} 2>&1`], { cwd: root, input, encoding: 'utf8' });
    t.notMatch(run(`systemd-analyze verify ${units.map((name) => `./${name}`).join(' ')}`), 'kubelet');
    t.equal(run('shellcheck -', contents['/etc/kubernetes/install-kubelet']), '');
  },
);

t.test('snippets', async (t) => {
  const key = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
  const { render, refusal, data } = workspace(t, {
    'a/x.bu': writes('/etc/a', 'inline: a'),
    'b/x.bu': writes('/etc/b', 'inline: b'),
    'name.bu.mustache': writes('/etc/name', 'inline: {{node_name}} of {{cluster_name}}'),
    'data/ignition/served.bu': writes('/etc/served', 'inline: yes'),
    'bad.bu': writes('relative', 'inline: x'),
    'unset.bu.mustache': writes('/etc/x', 'inline: {{node_nme}}'),
    'fedora.bu': writes('/etc/x', 'inline: x', SYSTEMS[1].header),
    'key.bu': writes('/etc/x', 'local: key.pem'),
    'asks.bu.mustache': writes('/etc/x', `inline: ${JSON.stringify(`{{request.raw_query}} ${key}`)}`),
    'key.pem': `${key}${'compresses well\n'.repeat(200)}`,
  });
  const using = (...snippets) => ({ install_disk: null, snippets: ['a/x.bu'], workers: [worker(1, { snippets })] });
  t.match(await refusal(using('gone.bu')), /^spec.json:\d+:\d+: there is no snippet "gone.bu"/);
  t.match(await refusal(using('bad.bu')), /^bad.bu:5:\d+: /);
  t.match(await refusal(using('unset.bu.mustache')), /^unset.bu.mustache:7:\d+: .*\n.*"node_name"/);
  t.match(await refusal(using('fedora.bu')), /variant: flatcar/);
  t.match(await refusal(using('key.bu')), /^key.bu: this snippet holds a private key/);
  t.match(await refusal(using('asks.bu.mustache')), /^asks.bu.mustache: this snippet holds a private key/);
  await render(using('b/x.bu', 'name.bu.mustache', 'served.bu'));
  const contents = contentsOf(await configOf(await serve(t, data), macOf(101)));
  t.has(contents, { '/etc/a': 'a', '/etc/b': 'b', '/etc/name': 'w1 of mercury', '/etc/served': 'yes' });
  const { removed } = await render(using());
  t.same(removed.map((name) => name.replace(/.*-/, '')).sort(), ['name.bu.mustache', 'x.bu.ign']);
});

t.test("workers are sent to the spec's API, wherever the operator's kubeconfig points", async (t) => {
  const { render, read, root, out } = workspace(t);
  const { cluster } = await render();
  writeFiles(root, { 'out/auth/kubeconfig': read('out/auth/kubeconfig').replace('api.example.com', '127.0.0.1') });
  const { contents } = nodeFiles(out, cluster, cluster.nodes[1], await freshToken(out)).at(-1);
  t.match(contents, 'server: https://api.example.com:6443');
});

t.test('workers for a cluster that exists', async (t) => {
  const access = {
    server: 'https://old.example.com:443',
    ca: 'THE CA',
    cert: 'A CERT',
    key: 'THE KEY',
    token: randomBytes(20).toString('hex'),
  };
  const { render, refusal, root, out, data } = workspace(t, { admin: formatKubeconfig('old', 'admin', access) });
  const spec = {
    kubeconfig: 'admin',
    k8s_domain_name: undefined,
    controllers: undefined,
    workers: [worker(1), worker(2, { kernel_args: ['root=/dev/sda1'] }), worker(3, { kernel_args: ['root=/dev/sda'] })],
  };
  t.match(await refusal({ ...spec, kubeconfig: 'gone' }), /^spec.json:\d+:\d+: gone: no such file/);
  t.match(await refusal({ ...spec, controllers: [controller(1)] }), /cannot have controllers/);
  const { cluster } = await render(spec);
  t.same(cluster.apps, []);
  t.same(
    Object.keys(snapshot(out)).filter((name) => /^(?:tls|auth|static)/.test(name)),
    [],
  );
  t.same(Object.keys(snapshot(join(data, 'profiles'))), ['mercury-live.json'], 'no disk is written unless it is named');

  const server = await serve(t, data);
  t.match((await server.get(`/ipxe?mac=${macOf(102)}`)).body, ' root=/dev/sda1');
  const { storage } = await configOf(server, macOf(102));
  t.same(storage.filesystems, [{ device: '/dev/sda1', format: 'ext4', wipeFilesystem: false }]);
  t.ok(
    storage.files.every(({ overwrite }) => overwrite),
    'Ignition can run again on the same root',
  );
  t.notOk((await configOf(server, macOf(101))).storage.filesystems);
  t.notOk((await configOf(server, macOf(103))).storage.filesystems, 'a whole disk is never formatted');

  const token = await freshToken(out);
  const sent = () => nodeFiles(out, cluster, cluster.nodes[0], token).at(-1).contents;
  t.equal(
    sent(),
    formatKubeconfig('mercury', 'kubelet', {
      server: access.server,
      ca: access.ca,
      token: `${token.id}.${token.secret}`,
    }),
  );
  writeFiles(root, {
    admin: formatKubeconfig('old', 'kubelet', {
      server: access.server,
      ca: access.ca,
      token: 'abcdef.0123456789abcdef',
    }),
  });
  t.match(sent(), 'token: abcdef.0123456789abcdef', 'a bootstrap token is passed on');
});

t.test("a claim's machine boots as its node", async (t) => {
  const { root, spec, out, data } = workspace(t, { 'data/profiles/idle.json': { os: { name: 'flatcar' } } });
  writeFiles(root, { 'spec.json': specWith({ workers: [{ claim: 'batch-1', install_disk: null }] }) });
  const server = await serve(t, data);
  const run = (...args) => firesteel([...args, '--data-path', data]);
  await run('claims', 'create', 'batch-1', '--profile', 'idle');
  t.match(await run('cluster', 'render', spec, '--out', out), {
    status: 1,
    stderr: /spec.json:\d+:\d+: the claim "batch-1" is pending/,
  });
  writeFiles(root, { 'machines.csv': `mac,zone\n${macOf(50)},b\n` });
  await run('machines', 'import', join(root, 'machines.csv'));
  t.has(await run('cluster', 'render', spec, '--out', out), { status: 0 });
  const remote = await firesteel([
    'cluster',
    'render',
    spec,
    '--out',
    out,
    '--data-path',
    data,
    '--admin-address',
    server.ready.admin,
    '--json',
  ]);
  t.has(JSON.parse(remote.stdout), { isNew: false, written: [] }, 'the admin API tells the same as the state folder');
  await eventually(async () =>
    (await server.get(`/ignition?mac=${macOf(50)}`)).body.includes(
      '--hostname-override=batch-1 --node-labels=topology.kubernetes.io/zone=b',
    ),
  );
});
