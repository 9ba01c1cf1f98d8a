import { join } from 'node:path';
import t from 'tap';
import { dataDirectory, macOf, newSshKey, writeFiles } from '../support/data.js';
import { eventually, serve } from '../support/firesteel.js';

const [own, team, mine, everyone] = ['own', 'team', 'mine', 'everyone'].map(newSshKey);
const PRIVATE = '-----BEGIN OPENSSH PRIVATE KEY-----\nc2VjcmV0\n-----END OPENSSH PRIVATE KEY-----';
const withKeys = (version, keys) => ({
  ignition: { version },
  passwd: { users: [{ name: 'core', sshAuthorizedKeys: keys }] },
});
const butane = (path, contents) =>
  `variant: flatcar\nversion: 1.0.0\nstorage:\n  files:\n    - path: ${path}\n      contents:\n        ${contents}\n`;

const cases = {
  keys: [{ ignition_id: 'keys.ign', ssh_authorized_keys: [team, own] }, { ssh_authorized_keys: [`${mine}\n`, team] }],
  secret: [{}, { ssh_authorized_keys: [PRIVATE] }],
  embedded: [{ ignition_id: 'secret.ign' }],
  newest: [{ ignition_id: 'newest.ign' }],
  unreadable: [{ ignition_id: 'legacy.ign', os: { name: 'fedora-coreos' } }],
  escape: [{ ignition_id: '../everyone.pub' }],
  snippets: [
    { ignition_id: 'base.bu', ignition_snippets: ['profile.bu.mustache'] },
    { ignition_snippets: ['sub/group.bu'], metadata: { who: 'a: b #c' } },
  ],
  whole: [{ ignition_id: 'whole.bu.mustache' }],
  script: [{ ignition_id: 'script.ign.mustache' }],
  variables: [
    { generic_id: 'variables.mustache', metadata: { net: { dns: 'default', ip: 'lost' }, rack: 'lost' } },
    { selector: { case: 'variables', mac: '52:54:*', Rack: ['r1', 'r2'] }, metadata: { net: { ip: 'own' } } },
  ],
};
const root = dataDirectory(t, {
  ...Object.fromEntries(
    Object.entries(cases).flatMap(([name, [profile, group]]) => [
      [`profiles/${name}.json`, profile],
      [`groups/${name}.json`, { profile: name, selector: { case: name }, ...group }],
    ]),
  ),
  'everyone.pub': `${everyone}\n`,
  'ignition/keys.ign': withKeys('3.1.0', [own]),
  'ignition/secret.ign': withKeys('3.3.0', [PRIVATE]),
  'ignition/newest.ign': { ignition: { version: '3.5.0' } },
  'ignition/legacy.ign': { ignition: { version: '2.3.0' } },
  'ignition/base.bu': butane('/a', 'inline: base'),
  'ignition/profile.bu.mustache': butane('/a', 'inline: {{who}}'),
  'ignition/sub/group.bu': butane('/b', 'local: motd'),
  'ignition/motd': 'hello',
  'ignition/whole.bu.mustache': butane('/a', 'inline: {{request.query.x}}'),
  'ignition/script.ign.mustache':
    '{"ignition":{"version":"3.3.0"},"systemd":{"units":[{"name":"a.service","contents":"[Service]\\nExecStart=/bin/echo {{request.query.x}}"}]}}',
  'generic/variables.mustache': '{{net.dns}} {{net.ip}} {{mac}} {{rack}} {{request.query.x}} {{request.raw_query}}',
});
const { get, log, logged } = await serve(t, root, ['--ssh-key', join(root, 'everyone.pub')]);
const config = async (query) => JSON.parse((await get(`/ignition?${query}`)).body);
const files = async (query) =>
  Promise.all((await config(query)).storage.files.map(async ({ contents }) => (await fetch(contents.source)).text()));

t.test("keys: the config's, the profile's, the group's and the flag's, once each", async (t) => {
  t.strictSame(await config('case=keys'), withKeys('3.1.0', [own, team, mine, everyone]));
});

t.test('a private key is neither served nor logged', async (t) => {
  for (const name of ['secret', 'embedded']) t.equal((await get(`/ignition?case=${name}`)).status, 503, name);
  await logged(/group embedded \(503\): ignition\/secret.ign:\d+:\d+: this is a private key/);
  t.notMatch(JSON.stringify(log), /c2VjcmV0/);
});

t.test('a config that the client or the OS cannot read is held', async (t) => {
  const accept = (version) => ({ Accept: `application/vnd.coreos.ignition+json;version=${version}, */*;q=0.1` });
  t.equal((await get('/ignition?case=newest', accept('3.10.0'))).status, 200);
  t.equal((await get('/ignition?case=newest', accept('3.3.0'))).status, 503);
  t.match((await logged(/reads none newer than 3.3.0/)).hint, /in spec 3.3.0/);
  t.equal((await get('/ignition?case=unreadable')).status, 503);
  t.equal((await get('/ignition?case=escape')).status, 503);
});

t.test('snippets are merged in order, and a change to an embedded file is served', async (t) => {
  t.strictSame(await files('case=snippets'), ['a: b #c', 'hello']);
  writeFiles(root, { 'ignition/motd': 'changed' });
  await t.resolves(eventually(async () => (await files('case=snippets'))[1] === 'changed'));
});

t.test("a request's text stays text, or is refused", async (t) => {
  for (const text of ['node1', 'x" #', '{a: b}', '$(reboot)', 'null', '']) {
    t.strictSame(await files(`case=whole&x=${encodeURIComponent(text)}`), [text], text);
  }
  t.equal((await get('/ignition?case=whole&x=a%0Ab')).status, 400);
  t.match((await config('case=script&x=CZ+12/4')).systemd.units[0].contents, /echo CZ 12\/4$/);
  for (const text of ['a\nUser=root', '$(reboot)', 'a;b', '"']) {
    t.equal((await get(`/ignition?case=script&x=${encodeURIComponent(text)}`)).status, 400, text);
  }
  t.equal((await get('/ignition?case=script')).status, 503, 'a label that was not sent is a missing variable');
});

t.test("variables, and no machine gets another's cached answer", async (t) => {
  for (const [mac, rack] of [
    [macOf(1), 'r1'],
    [macOf(2), 'r2'],
  ]) {
    const query = `case=variables&mac=${mac}&Rack=${rack}&x=1&y=`;
    t.equal((await get(`/generic?${query}$('"`)).body, `default own ${mac} ${rack} 1 ${query}%24%28%27%22`);
  }
});

t.test("each form of a group's configs stays its own, however they are asked for in turn", async (t) => {
  const unit = { name: 'a.service', contents: '[Unit]\nDescription=naïve ☃' };
  const file = { path: '/etc/größe', contents: { source: 'data:,x' } };
  const { get } = await serve(
    t,
    dataDirectory(t, {
      'groups/all.json': { profile: 'p' },
      'profiles/p.json': { os: { name: 'flatcar' }, ignition_id: 'a.ign', generic_id: 'text' },
      'ignition/a.ign': { ignition: { version: '3.3.0' }, storage: { files: [file] }, systemd: { units: [unit] } },
      'generic/text': 'süß',
    }),
  );
  for (const n of [1, 2, 1]) {
    const { storage, systemd } = JSON.parse((await get(`/ignition?mac=${macOf(n)}&firesteel=live`)).body);
    t.strictSame([storage.files[0], systemd.units[0]], [file, unit]);
    const script = decodeURIComponent(storage.files[1].contents.source);
    t.match(script, new RegExp(`^url='http://[\\d.:]+/report/hardware\\?mac=${macOf(n).replaceAll(':', '-')}'$`, 'm'));
    t.strictSame(JSON.parse((await get(`/ignition?mac=${macOf(n)}`)).body).storage.files, [file]);
    t.equal((await get(`/generic?mac=${macOf(n)}`)).body, 'süß');
  }
});
