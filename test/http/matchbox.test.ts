import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import t from 'tap';
import { dataDirectory, macOf, profileNamed, writeFiles } from '../support/data.js';
import { firesteel, serve } from '../support/firesteel.js';
import { needs } from '../support/programs.js';

const cloud = (name) => ({
  [`groups/${name}.json`]: { profile: name, selector: { case: name } },
  [`profiles/${name}.json`]: { cloud_id: name },
});
const root = dataDirectory(t, {
  'groups/node.json': `{ "profile": "node", "selector": { "mac": "${macOf(1)}" }, "metadata": {
    "etcd": { "name": "n1", "port": 2380 }, "id": 123456789012345678901, "on": true, "list": [1], "none": null,
    "motd": "two\\n$lines", "units": "- name: a.service\\n    - name: b.service" } }`,
  'profiles/node.json': profileNamed('node', { ignition_id: 'node.yaml', generic_id: 'node.tmpl', cloud_id: 'good' }),
  'ignition/node.yaml':
    'variant: fcos\nversion: 1.4.0\nsystemd:\n  units:\n    {{.units}}\npasswd:\n  users:\n    - name: {{or (index .request.query "user") "core"}}\n',
  'generic/node.tmpl': '{{.etcd.name}}:{{.etcd.port}}\r\n{{.id}}\n',
  'cloud/good': '#cloud-config\nhostname: {{.etcd.name}}\n',
  'cloud/headless': 'hostname: a\n',
  'cloud/invalid': '#cloud-config\na: [\n',
  'groups/quoted.json': { profile: 'quoted', selector: { case: 'quoted' } },
  'profiles/quoted.json': { ignition_id: 'quoted.yaml' },
  'ignition/quoted.yaml': `variant: fcos\nversion: 1.4.0\nsystemd:\n  units:\n    - name: a.service
      contents: {{printf "[Service]\\nExecStart=/bin/echo %s" .request.query.x | printf "%q"}}\n`,
  ...cloud('headless'),
  ...cloud('invalid'),
});
const node = `mac=${macOf(1)}`;

t.test("matchbox's endpoints", async (t) => {
  const { get, logged } = await serve(t, root);

  t.test('Go templates paste metadata, and keep a request text', async (t) => {
    const config = JSON.parse((await get(`/ignition?${node}&user=${encodeURIComponent('{a: b} #c')}`)).body);
    t.strictSame(config.systemd.units, [{ name: 'a.service' }, { name: 'b.service' }]);
    t.strictSame(config.passwd.users, [{ name: '{a: b} #c' }]);
    t.equal((await get(`/generic?${node}`)).body, 'n1:2380\r\n123456789012345678901\n');
  });

  t.test('a label that %q has escaped is judged as it was sent', async (t) => {
    t.match((await get('/ignition?case=quoted&x=node1')).body, 'echo node1');
    for (const text of ['a%0AUser=root', '%0A']) t.equal((await get(`/ignition?case=quoted&x=${text}`)).status, 400);
  });

  t.test('/cloud', async (t) => {
    t.equal((await get(`/cloud?${node}`)).body, '#cloud-config\nhostname: n1\n');
    for (const name of ['headless', 'invalid']) t.equal((await get(`/cloud?case=${name}`)).status, 503, name);
    t.ok(await logged(/cloud\/invalid:\d+:\d+: this is not valid YAML/));
  });

  t.test('/metadata', async (t) => {
    const { body } = await get(`/metadata?${node}`);
    const names = 'ETCD_NAME ETCD_PORT ID ON MOTD MAC REQUEST_QUERY_MAC REQUEST_RAW_QUERY LIST NONE'.split(' ');
    const read = execFileSync('sh', ['-c', `${body}\nprintf '%s|' ${names.map((name) => `"$${name}"`).join(' ')}`]);
    t.equal(String(read), `n1|2380|123456789012345678901|true|two\n$lines|${macOf(1)}|${macOf(1)}|${node}|||`);
    for (const query of ['x=a%0AEXTRA=1', 'a%0AEXTRA=1', 'x=$(reboot)', 'a%3Bb=1']) {
      t.equal((await get(`/metadata?${node}&${query}`)).status, 400, query);
    }
  });
});

t.test(
  'gpg accepts both forms of signature, for every endpoint',
  needs({ gpg: 'apt-get install gnupg' }),
  async (t) => {
    t.teardown(() => void spawnSync('gpgconf', ['--homedir', home, '--kill', 'gpg-agent']));
    const home = dataDirectory(t);
    const gpg = (...args) =>
      spawnSync('gpg', [
        '--homedir',
        home,
        '--batch',
        '--pinentry-mode',
        'loopback',
        '--passphrase',
        'secret',
        ...args,
      ]);
    gpg('--quick-generate-key', 'boot@example.com', 'rsa1024', 'sign');
    const [fingerprint] = /[0-9A-F]{40}/.exec(gpg('--list-keys').stdout);
    gpg('--quick-add-key', fingerprint, 'rsa1024', 'sign');
    writeFiles(home, {
      ring: gpg('--export-secret-keys').stdout,
      'ring.asc': gpg('--armor', '--export-secret-subkeys').stdout,
      public: gpg('--export').stdout,
    });
    const env = { MATCHBOX_PASSPHRASE: 'secret' };
    const { origin } = await serve(t, root, ['-key-ring-path', join(home, 'ring'), '--state-path', dataDirectory(t)], {
      env,
    });
    const download = async (path) => Buffer.from(await (await fetch(`${origin}/${path}?${node}`)).arrayBuffer());
    const verifies = () => gpg('--verify', join(home, 'signature'), join(home, 'body')).status === 0;

    for (const name of ['boot.ipxe', 'boot.ipxe.0', 'ipxe', 'grub', 'ignition', 'generic', 'cloud', 'metadata']) {
      for (const suffix of ['sig', 'asc']) {
        writeFiles(home, { body: await download(name), signature: await download(`${name}.${suffix}`) });
        t.ok(verifies(), `${name}.${suffix}`);
      }
    }
    writeFiles(home, { body: 'something else' });
    t.notOk(verifies());
    t.equal((await fetch(`${origin}/ipxe.sig?mac=${macOf(2)}`)).status, 404, 'a refusal is not signed');
    await t.resolves(
      serve(t, root, ['-key-ring-path', join(home, 'ring.asc'), '--state-path', dataDirectory(t)], { env }),
      'a subkey alone, armored',
    );

    const failure = (ring, MATCHBOX_PASSPHRASE) =>
      firesteel(['-address=127.0.0.1:0', `-data-path=${root}`, `-key-ring-path=${join(home, ring)}`], {
        env: { MATCHBOX_PASSPHRASE },
      });
    t.match(await failure('ring', ''), { status: 1, stderr: /has a passphrase\n.*MATCHBOX_PASSPHRASE/ });
    t.match(await failure('ring', 'wrong'), { status: 1, stderr: /stays locked/ });
    t.match(await failure('public', ''), { status: 1, stderr: /not a ring of secret keys/ });
  },
);
