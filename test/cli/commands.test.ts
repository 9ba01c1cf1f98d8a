import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dataDirectory, macOf, newSshKey, profileNamed, writeFiles } from '../support/data.js';
import { firesteel } from '../support/firesteel.js';

const key = newSshKey('ops');

t.test('init makes a directory that validates, and overwrites nothing', async (t) => {
  const parent = dataDirectory(t, { 'id.pub': key });
  const root = join(parent, 'new/data');
  t.equal((await firesteel(['init', root])).status, 0);
  const validate = (...args) => firesteel(['validate', '--data-path', root, ...args]);
  t.match(await validate('--ssh-key', join(parent, 'id.pub'), '--strict'), {
    status: 0,
    stdout: /^2 groups, 2 profiles: 0 errors, 0 warnings\n$/,
  });
  t.match(await validate(), { status: 0, stdout: /nobody could log in/ });
  t.match(
    await firesteel(['explain', macOf(1), '--data-path', root]),
    { status: 1, stdout: /group +none/ },
    'there is no catch-all',
  );

  const hostnameOf = async (mac) => {
    const { files } = JSON.parse((await firesteel(['explain', mac, '--json', '--data-path', root])).stdout);
    return JSON.parse(files.ignition.body).storage?.files?.[0].contents.source;
  };
  t.equal(await hostnameOf('00:00:5e:00:53:01'), 'data:,node1');
  writeFiles(root, { 'groups/bare.json': { profile: 'flatcar', selector: { mac: macOf(1) } } });
  t.equal(await hostnameOf(macOf(1)), undefined, 'a group with no metadata, as a claim is, gets a config too');

  writeFiles(root, { 'profiles/flatcar.json': 'mine' });
  t.match(await firesteel(['init', root]), { status: 1, stderr: /nothing was written/ });
  t.equal(readFileSync(join(root, 'profiles/flatcar.json'), 'utf8'), 'mine');
});

t.test('validate gives file, line, cause and remedy for each fault', async (t) => {
  const group = (n, profile, more) => ({ [`groups/g${n}.json`]: { profile, selector: { mac: macOf(n) }, ...more } });
  const root = dataDirectory(t, {
    ...group(1, 'templated', { metadata: { unit: 'a' } }),
    ...group(2, 'templated'),
    ...group(3, 'templted'),
    ...group(4, 'query', { selector: { mac: macOf(1) } }),
    ...group(5, 'old'),
    ...group(6, 'dropping', { selector: { serial: 'S', mac: macOf(6) } }),
    'groups/broken.json': '{"profile": }',
    'groups/rack/hidden.json': { profile: 'query' },
    'profiles/templated.json': profileNamed('t', { ignition_id: 't.bu.mustache', ssh_authorized_keys: [key] }),
    'profiles/query.json': { generic_id: 'q.mustache' },
    'profiles/old.json': { os: { name: 'container-linux' }, ignition_id: 'new.ign' },
    'profiles/dropping.json': {
      boot: { kernel: 'http://h/k', args: ['ignition.config.url=http://h/ignition?mac=${mac}'] },
    },
    'profiles/unused.json': { ignition_id: 'absent.ign' },
    'ignition/t.bu.mustache': 'variant: flatcar\nversion: 1.0.0\nsystemd:\n  units:\n    - name: {{unit}}.service\n',
    'ignition/new.ign': { ignition: { version: '3.3.0' } },
    'generic/q.mustache': '{{request.query.anything}}\n{{typo}}',
  });
  const { status, stdout } = await firesteel(['validate', '--data-path', root]);
  t.equal(status, 1);
  for (const line of [
    /^groups\/broken.json:1:13: a value is missing/m,
    /^groups\/g3.json:2:14: there is no profile "templted"\n {2}Did you mean "templated"/m,
    /^ignition\/t.bu.mustache:5:13: "unit" is not set \(for group g2\)\n {2}\S/m,
    /^generic\/q.mustache:2:1: "typo" is not set/m,
    /^profiles\/old.json:5:18: container-linux cannot read new.ign/m,
    /^profiles\/unused.json:2:18: there is no file "absent.ign" in ignition/m,
    /^profiles\/templated.json:3:15: warning: assets\/t\/vmlinuz is missing/m,
    /^profiles\/dropping.json:\S+ warning: the Ignition URL does not send "serial"/m,
    /^groups\/g4.json:3:15: warning: this group ties with groups\/g1.json/m,
    /^groups\/rack: warning: files in a subfolder are not read/m,
    /^7 groups, 5 profiles: 6 errors, /m,
  ]) {
    t.match(stdout, line);
  }
  const report = JSON.parse((await firesteel(['validate', '--json', '--data-path', root])).stdout);
  t.has(report.diagnostics[0], { severity: 'error', file: 'groups/broken.json', line: 1, column: 13 });
});

t.test('explain', async (t) => {
  const root = dataDirectory(t, {
    'groups/all.json': { profile: 'p' },
    'groups/node.json': { profile: 'p', selector: { mac: macOf(1) }, ssh_authorized_keys: [key] },
    'groups/installed.json': { profile: 'gone', selector: { mac: macOf(1), os: 'installed' } },
    'groups/lan.json': { profile: 'p', selector: { cidr: '192.0.2.0/24' } },
    'profiles/p.json': profileNamed('p'),
  });
  const explain = (...args) => firesteel(['explain', ...args, '--data-path', root]);
  const { status, stdout } = await explain('525400000001');
  t.equal(status, 0);
  for (const text of [
    'group    node (groups/node.json)',
    'all: matches too, but has fewer selectors',
    'installed: wants os=installed, and no os was sent',
    'kernel /assets/p/vmlinuz',
    key,
  ]) {
    t.match(stdout, text);
  }
  t.match(await explain(macOf(1), 'os=installed'), { status: 1, stdout: /there is no profile "gone"/ });
  t.has(JSON.parse((await explain(macOf(2), '--from', '192.0.2.9', '--json')).stdout), {
    group: 'lan',
    files: { ipxe: { outcome: 'served' }, ignition: { outcome: 'absent' } },
  });
  t.match(await explain(''), { status: 0, stdout: /^group +all/m });
  t.match(await explain('52:54'), { status: 2, stderr: /Write a MAC address/ });
  t.match(await explain(macOf(1), 'installed'), { status: 2, stderr: /key=value/ });
});

t.test('ordinary slips are named', async (t) => {
  const cwd = dataDirectory(t, { 't.bu.mustache': 'variant: fcos\nversion: 1.4.0\nstorage:\n  {{> files}}\n' });
  const run = (line) => firesteel(line.split(' '), { cwd });
  t.match(await run(`explain ${macOf(1)}`), { status: 1, stderr: /there are no groups\n.*--data-path/ });
  t.match(await run('--data-path . validate'), { status: 2, stderr: /flags after its name/ });
  t.match(await run('ignition build t.bu.mustache'), { status: 1, stderr: /a template.*\n.*firesteel explain/ });
  t.match(await run('machines add node1'), { status: 2, stderr: /Write a MAC address/ });
  t.match(await run('machines list --label rack'), { status: 2, stderr: /Write key=value/ });
});
