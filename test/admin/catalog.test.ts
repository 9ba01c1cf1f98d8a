import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Catalog } from '../../server/catalog/catalog.js';
import { createEditor } from '../../server/catalog/editor.js';
import { dataDirectory, macOf, newSshKey, profileIn, profileNamed, writeFiles } from '../support/data.js';
import { eventually } from '../support/firesteel.js';
import { administered, PROFILES } from './setup.js';

const groupText = (profile, n = 1) =>
  `{\r\n  // Rack 7\r\n  "profile": "${profile}",\r\n  "selector": { "mac": "${macOf(n)}" },\r\n}\r\n`;

t.test('a file goes in and out as it was written, and a newer save is never overwritten', async (t) => {
  const { api, get, data } = await administered(t);
  const file = join(data, 'groups/one.json');
  const put = (profile, headers) => api('PUT', '/groups/one', { text: groupText(profile) }, headers);
  const made = await put('worker');
  t.match(made, { status: 200, body: { id: 'one', file: 'groups/one.json', etag: made.headers.etag } });
  t.equal(readFileSync(file, 'utf8'), groupText('worker'));
  t.same((await api('GET', '/groups/one')).body, made.body);
  t.equal(profileIn((await get(`/ipxe?mac=${macOf(1)}`)).body), 'worker', 'it is served at once');

  t.equal((await put('db')).status, 428);
  t.equal((await put('db', { 'if-none-match': '*' })).status, 412);
  t.equal((await api('DELETE', '/groups/one')).status, 428);
  const racers = await Promise.all(['a', 'b', 'c', 'd'].map((name) => put(name, { 'if-match': made.body.etag })));
  t.same(racers.map(({ status }) => status).sort(), [200, 412, 412, 412]);
  const { etag, text } = racers.find(({ status }) => status === 200).body;
  t.equal(readFileSync(file, 'utf8'), text);

  const broken = await api('PUT', '/groups/one', { text: '{\n"profile": }' }, { 'if-match': etag });
  t.match(broken, { status: 400, body: { diagnostics: [{ file: 'groups/one.json', line: 2, column: 12 }] } });
  writeFileSync(file, groupText('by-hand'));
  t.match(await put('db', { 'if-match': etag }), { status: 412, body: { message: /saved since/ } });
  t.equal((await api('DELETE', '/groups/one', undefined, { 'if-match': etag })).status, 412);
  const fresh = { 'if-match': (await api('GET', '/groups/one')).body.etag };
  t.equal((await api('DELETE', '/groups/one', undefined, fresh)).status, 204);
  t.match(await put('db', fresh), { status: 412, body: { message: /removed/ } });
  t.notOk(existsSync(file));
});

t.test('a save by hand while the new file is on its way to the disk stays', async (t) => {
  const data = dataDirectory(t, { 'groups/one.json': groupText('old') });
  const edit = () => {
    writeFiles(data, { 'groups/one.json': groupText('by-hand') });
    return groupText('new');
  };
  const isUnchanged = ({ source }) => {
    if (source.text !== groupText('old')) throw new Error('changed');
  };
  await t.rejects(createEditor(new Catalog(data)).groups.put('one', edit, isUnchanged), /changed/);
  t.equal(readFileSync(join(data, 'groups/one.json'), 'utf8'), groupText('by-hand'));
});

const TEMPLATED = {
  ...PROFILES,
  'assets/node/vmlinuz': '',
  'profiles/node.json': profileNamed('node', {
    ignition_id: 'node.bu.mustache',
    ssh_authorized_keys: [newSshKey('a')],
  }),
  'ignition/node.bu.mustache': 'variant: flatcar\nversion: 1.0.0\nstorage:\n  files:\n    - path: /etc/{{role}}\n',
  'groups/one.json': { profile: 'node', selector: { mac: macOf(1) }, metadata: { role: 'web' }, ip: '192.0.2.9' },
};

t.test('a check renders the text, and saves nothing', async (t) => {
  const { api, data, get } = await administered(t, TEMPLATED);
  const check = async (path, text) =>
    (await api('POST', `${path}/check`, { text: typeof text === 'string' ? text : JSON.stringify(text) })).body;
  const one = TEMPLATED['groups/one.json'];
  t.same(await check('/groups/one', one), { file: 'groups/one.json', savable: true, diagnostics: [] });
  t.match(await check('/groups/two', '{\n  "profile" "node"}'), {
    savable: false,
    diagnostics: [{ line: 2, column: 13 }],
  });
  t.match(await check('/groups/two', groupText('nod', 2)), {
    savable: true,
    diagnostics: [{ severity: 'error', file: 'groups/two.json', line: 3, column: 14, hint: 'Did you mean "node"?' }],
  });
  t.match((await check('/groups/two', groupText('node', 2))).diagnostics, [
    { severity: 'error', file: 'ignition/node.bu.mustache', line: 5, message: /role/ },
  ]);
  t.match((await check('/groups/two', one)).diagnostics, [{ message: /shadowed: groups\/one.json/ }]);
  t.match((await check('/groups/two', { ...one, selector: { mac: macOf(2) } })).diagnostics, [
    { message: 'groups/one.json gives 192.0.2.9 to another machine' },
  ]);

  const node = TEMPLATED['profiles/node.json'];
  t.same((await check('/profiles/node', node)).diagnostics, [], 'its own groups have the variable');
  t.match((await check('/profiles/copy', node)).diagnostics, [{ severity: 'warning', message: /role.*no metadata/ }]);
  t.same((await check('/profiles/copy', { ...node, metadata: { role: 'a' } })).diagnostics, []);
  t.match((await check('/profiles/node', { ...node, ignition_id: 'node.bu' })).diagnostics, [
    { severity: 'error', file: 'profiles/node.json', message: /no file "node.bu"/ },
  ]);
  t.notOk(existsSync(join(data, 'groups/two.json')));
  t.match((await get(`/ignition?mac=${macOf(1)}`)).body, '/etc/web');
});

t.test('lists and diagnostics show broken files, and explain agrees with the command', async (t) => {
  const { api, data, run } = await administered(t, { ...TEMPLATED, 'groups/near.json': groupText('db', 3) });
  const { body } = await api('POST', '/explain', { mac: '5254.0000.0001', labels: { rack: '7' } });
  t.match(body, {
    group: 'one',
    selector: `mac=${macOf(1)}`,
    rivals: [{ group: 'near', reason: /wants mac=/ }],
    files: { ipxe: { outcome: 'served', body: /node\/vmlinuz/ }, ignition: { body: /etc\/web/ } },
  });
  t.has(body, JSON.parse((await run('explain', macOf(1), 'rack=7', '--json')).stdout));
  t.match(await api('POST', '/explain', { mac: 'none' }), { status: 400, body: { message: /not a MAC/ } });

  writeFiles(data, { 'profiles/half.json': '{"boot":' });
  const status = await eventually(async () => {
    const { body } = await api('GET', '/catalog');
    return body.errors > 0 && body;
  });
  t.match(status, { groups: 2, profiles: 4, rendered: true, diagnostics: [{ file: 'profiles/half.json', line: 1 }] });
  t.match((await api('GET', '/profiles')).body.profiles, [
    { id: 'db', groups: 1, broken: false },
    { id: 'half', groups: 0, broken: true },
    { id: 'node', groups: 1, installs: false },
    { id: 'worker', groups: 0 },
  ]);
  t.match((await api('GET', '/groups')).body.groups, [{ id: 'near' }, { id: 'one', profile: 'node' }]);
  t.equal((await api('GET', '/profiles/half')).body.text, '{"boot":');
});
