import { deepStrictEqual } from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { status } from '@grpc/grpc-js';
import fc from 'fast-check';
import t from 'tap';
import { holds } from '../support/property.js';
import { write } from './setup.js';
import { serve } from './world.js';

const MAC = '52:54:00:a1:9c:ae';
const IGNITION = '{"ignition":{"version":"3.3.0"}}';
const bytes = (text) => Buffer.from(text);

t.test("the Terraform provider's order: a group, its profile, then the config", async (t) => {
  const { call, answer, read, lines } = await serve(t);
  const outcome = () => answer('ignition', { mac: MAC }).outcome;
  const selector = { mac: '52-54-00-A1-9C-AE' };
  await call('GroupPut', { group: { id: 'g', profile: 'p', selector, metadata: bytes('{}') } });
  t.equal(outcome(), 'held');
  await call('ProfilePut', { profile: { id: 'p', ignition_id: 'p.ign', boot: {} } });
  t.equal(outcome(), 'held');
  await call('IgnitionPut', { name: 'p.ign', config: bytes(IGNITION) });
  t.equal(outcome(), 'served');

  const { group } = await call('GroupGet', { id: 'g' });
  t.strictSame(group, { id: 'g', name: '', profile: 'p', selector: { mac: MAC }, metadata: bytes('') });
  t.strictSame((await call('ProfileGet', { id: 'p' })).profile.boot, { kernel: '', initrd: [], args: [] });
  t.strictSame(JSON.parse(read('groups/g.json')), { id: 'g', profile: 'p', selector: { mac: MAC } });
  t.strictSame(JSON.parse(read('profiles/p.json')), { id: 'p', ignition_id: 'p.ign', boot: {} });

  await call('GroupDelete', { id: 'g' });
  t.equal(outcome(), 'absent');
  t.strictSame(
    lines.map(({ step, id }) => `${step} ${id}`),
    ['put g', 'put p', 'put p.ign', 'delete g'],
  );
  t.match(lines[0], { client: /^127\.0\.0\.1:/ });
});

t.test('metadata comes back as Go writes it, with whole numbers as they were sent', async (t) => {
  const { call } = await serve(t);
  const sent = '{ "b": [1.5, null, {"z": true, "10": 1, "9": 2}], "a": "<é&>", "n": 12345678901234567890 }';
  await call('GroupPut', { group: { id: 'g', profile: 'p', metadata: bytes(sent) } });
  t.equal(
    String((await call('GroupGet', { id: 'g' })).group.metadata),
    '{"a":"\\u003cé\\u0026\\u003e","b":[1.5,null,{"10":1,"9":2,"z":true}],"n":12345678901234567890}',
  );
});

t.test('any run of puts to one group reads back as the last one', async (t) => {
  const { call } = await serve(t);
  const key = fc.constantFrom('a', 'A', 'rack', 'constructor', '', '1');
  const cases = fc.record({
    name: fc.string(),
    selector: fc.dictionary(key, fc.string()),
    metadata: fc.dictionary(key, fc.jsonValue({ maxDepth: 2 })).map((value) => JSON.stringify(value)),
  });
  const property = fc.asyncProperty(cases, async ({ name, selector, metadata }) => {
    await call('GroupPut', { group: { id: 'g', profile: 'p', name, selector, metadata: bytes(metadata) } });
    const { group } = await call('GroupGet', { id: 'g' });
    deepStrictEqual(
      [group.name, group.selector, JSON.parse(String(group.metadata) || '{}')],
      [name, { ...selector }, JSON.parse(metadata)],
    );
  });
  await holds(t, 'name, selector and metadata', property, 80);
});

const GROUP = `// The first rack.
{
  "id": "rack-one",
  "Profile": "p", // for now
  "selector": { "mac": ["52-54-00-A1-9C-AE", "52:54:01:*"], "rack": 7, "cidr": "192.0.2.0/24" },
  "metadata": {
    // Asked for by the network team.
    "mtu": 9000,
    "serial": 12345678901234567890,
  },
  "kernel_args": "quiet",
  "ssh_authorized_keys": [],
  "ignition_snippets": ["extra.bu"],
  "owner": "ops"
}
`;
const PROFILE = `{
\t"id": "p",
\t"os": { "name": "flatcar" }, /* pinned later */
\t"metadata": { "ntp": "192.0.2.1" },
\t"generic_id": "",
\t"boot": { "args": "quiet", "cmdline": {} }
}`.replaceAll('\n', '\r\n');

t.test('a get and put keeps all that the message cannot carry', async (t) => {
  const { call, read, data } = await serve(t, { 'groups/rack1.json': GROUP, 'profiles/p.json': PROFILE });
  const { group } = await call('GroupGet', { id: 'rack1' });
  t.has(group, { id: 'rack-one', profile: 'p', selector: { mac: `${MAC}|52:54:01:*`, rack: '7' } });
  await call('GroupPut', { group });
  t.equal(read('groups/rack1.json'), GROUP);
  const metadata = bytes(String(group.metadata).replace('9000', '1500'));
  await call('GroupPut', { group: { ...group, profile: 'q', metadata } });
  t.equal(read('groups/rack1.json'), GROUP.replace('"p"', '"q"').replace('9000', '1500'));
  t.strictSame(readdirSync(`${data}/groups`), ['rack1.json']);

  const { profile } = await call('ProfileGet', { id: 'p' });
  await call('ProfilePut', { profile });
  t.equal(read('profiles/p.json'), PROFILE);
  await call('ProfilePut', { profile: { ...profile, generic_id: 'x' } });
  t.equal(read('profiles/p.json'), PROFILE.replace('""', '"x"'));
  await call('ProfilePut', { profile: { id: 'p' } });
  t.match(read('profiles/p.json'), /"os".*pinned later.*"ntp".*"cmdline"/s);
  t.notMatch(read('profiles/p.json'), /quiet|generic_id/);
});

t.test("a copy that kept its original's id is not written over the original", async (t) => {
  const original = { id: 'a', profile: 'p', selector: { mac: MAC } };
  const { call, read } = await serve(t, { 'groups/a.json': original, 'groups/b.json': { id: 'a', profile: 'q' } });
  for (const group of (await call('GroupList')).groups) await call('GroupPut', { group });
  t.strictSame(JSON.parse(read('groups/a.json')), original);
  await call('GroupDelete', { id: 'a' });
  await call('GroupPut', { group: original });
  t.strictSame(JSON.parse(read('groups/b.json')), { id: 'a', profile: 'q' }, 'nor is the copy written over');
});

t.test('a broken file fails a get, and a put mends it', async (t) => {
  const { call, data, lines } = await serve(t, { 'groups/g.json': { profile: 'p' } });
  write(data, { 'groups/g.json': '{ "profile": ' });
  await t.rejects(call('GroupGet', { id: 'g' }), { code: status.FAILED_PRECONDITION, details: /groups\/g\.json:1:/ });
  await call('GroupPut', { group: { id: 'g', profile: 'q' } });
  t.has(await call('GroupGet', { id: 'g' }), { group: { profile: 'q' } });
  t.match(lines.at(-2), { msg: /replaced the whole of a broken file/ });
});

t.test('refusals have their codes and causes, and store nothing', async (t) => {
  const { call, data } = await serve(t);
  const group = (fields) => ['GroupPut', { group: { id: 'g', profile: 'p', ...fields } }];
  const cases = [
    ['GroupPut', {}, 'INVALID_ARGUMENT', /has no group/],
    ['ProfilePut', { profile: {} }, 'INVALID_ARGUMENT', /id is missing/],
    [...group({ id: '../g' }), 'INVALID_ARGUMENT', /slash/],
    [...group({ profile: '' }), 'INVALID_ARGUMENT', /"profile" is missing/],
    [...group({ selector: { mac: 'nope' } }), 'INVALID_ARGUMENT', /not a MAC address\n.*Write one like/],
    [...group({ selector: { mac: 'é'.repeat(50_000) } }), 'INVALID_ARGUMENT', /^groups\/g\.json/],
    [...group({ metadata: bytes('[]') }), 'INVALID_ARGUMENT', /metadata:1:1: this is not a JSON object/],
    [...group({ metadata: bytes([0xff]) }), 'INVALID_ARGUMENT', /not UTF-8/],
    ['IgnitionGet', { name: '../groups/g.json' }, 'INVALID_ARGUMENT', /leave the folder/],
    ['GenericPut', { name: 'big', config: Buffer.alloc(2 ** 24 + 1) }, 'RESOURCE_EXHAUSTED', /16 MiB/],
    ['ProfileGet', { id: 'p' }, 'NOT_FOUND', /profiles\/p\.json: no such file/],
    ['GenericDelete', { name: 'x' }, 'NOT_FOUND', /generic\/x/],
    ['SelectGroup', {}, 'NOT_FOUND', /^no group matches/],
    ['SelectProfile', { labels: { mac: 'nope' } }, 'INVALID_ARGUMENT', /not a MAC/],
  ];
  for (const [method, request, code, details] of cases) {
    await t.rejects(call(method, request), { code: status[code], details }, `${method} ${details}`);
  }
  t.strictSame(readdirSync(data), []);
});

t.test('the largest config goes there and back', async (t) => {
  const { call } = await serve(t);
  const config = Buffer.alloc(2 ** 24, 'abc');
  await call('GenericPut', { name: 'big', config });
  t.ok((await call('GenericGet', { name: 'big' })).config.equals(config));
});

t.test('Select decides as the boot endpoints do', async (t) => {
  const { call } = await serve(t, {
    'groups/all.json': { profile: 'p' },
    'groups/one.json': { profile: 'later', selector: { mac: MAC } },
    'groups/cut.json': '{ "selector": { "mac": "52:54:00:00:00:01" }, ',
    'profiles/p.json': {},
  });
  const labels = { mac: MAC.toUpperCase() };
  t.has(await call('SelectProfile'), { profile: { id: 'p', boot: null } });
  t.has(await call('SelectGroup', { labels }), { group: { id: 'one' } });
  await t.rejects(call('SelectProfile', { labels }), { code: status.NOT_FOUND, details: /no profile "later"/ });
  await t.rejects(call('SelectGroup', { labels: { mac: '52:54:00:00:00:01' } }), { code: status.FAILED_PRECONDITION });
});
