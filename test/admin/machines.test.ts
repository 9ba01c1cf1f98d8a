import t from 'tap';
import { z } from 'zod';
import { macOf, profileIn, writeFiles } from '../support/data.js';
import { administered, PROFILES } from './setup.js';

t.test('each operation is in the OpenAPI document, and answers as that says', async (t) => {
  const { api, get } = await administered(t);
  const document = (await api('GET', '/openapi.json')).body;
  const unused = new Map(
    Object.entries(document.paths).flatMap(([path, operations]) =>
      Object.entries(operations).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, operation]),
    ),
  );
  const all = new Map(unused);
  async function use(route, subject, body, headers) {
    const [method, path] = route.split(' ');
    const answer = await api(method, path.replace(/\{\w+\}/, subject), body, headers);
    const { responses, requestBody } = all.get(route);
    const conforms = ({ content }, value) =>
      z.fromJSONSchema(content['application/json'].schema).safeParse(value).error?.message;
    t.ok(responses[answer.status], `${route} answers ${answer.status}`, { answer: answer.body });
    if (body) t.equal(conforms(requestBody, body), undefined);
    if (answer.body) t.equal(conforms(responses[answer.status], answer.body), undefined);
    unused.delete(route);
    return answer.body;
  }
  await get(`/ipxe?mac=${macOf(1)}&serial=S1`);
  await use('POST /machines', '', { macs: [macOf(2)], name: 'two' });
  await use('POST /machines/import', '', { machines: [{ macs: [macOf(3)] }] });
  await use('PATCH /machines/{machine}', 'two', { labels: { rack: '7' }, zone: null });
  await use('POST /machines/{machine}/assign', macOf(1), { profile: 'worker' });
  await use('POST /claims', '', { name: 'c', profile: 'db' });
  for (const route of ['GET ', 'GET /explain', 'POST /enroll', 'POST /reinstall', 'DELETE /reinstall'])
    await use(route.replace(' ', ' /machines/{machine}'), macOf(1));
  for (const list of ['machines', 'claims', 'groups', 'profiles', 'catalog', 'openapi.json']) await use(`GET /${list}`);
  for (const method of ['GET', 'DELETE']) await use(`${method} /claims/{name}`, 'c');
  await use('DELETE /machines/{machine}', 'two');
  await use('POST /explain', '', { mac: macOf(9) });
  for (const [folder, text] of Object.entries({ groups: '{"profile":"db"}', profiles: '{}' })) {
    await use(`POST /${folder}/{id}/check`, 'new', { text });
    await use(`PUT /${folder}/{id}`, 'new', { text });
    const { etag } = await use(`GET /${folder}/{id}`, 'new');
    await use(`DELETE /${folder}/{id}`, 'new', undefined, { 'if-match': etag });
  }
  t.same([...unused.keys()], ['GET /events']);
  for (const [path, operations] of Object.entries(document.paths)) {
    const { headers } = await api('OPTIONS', path.replace(/\{\w+\}/, 'x'));
    t.equal(headers.allow.toLowerCase(), Object.keys(operations).join(', '), `${path} takes no other method`);
  }
});

t.test('machines are found by state, label and words', async (t) => {
  const { api, get } = await administered(t);
  await get(`/ipxe?mac=${macOf(0xabcdef)}&serial=CZ12`);
  const machines = [1, 2, 3].map((n) => ({
    macs: [macOf(n)],
    name: `node${n}`,
    zone: 'a',
    labels: { rack: `r${n % 2}` },
  }));
  await api('POST', '/machines/import', { machines });
  const found = async (query) =>
    (await api('GET', `/machines?${query}`)).body.machines.map(({ id, name }) => name ?? id);
  t.same(await found('state=available&state=failed&label=rack=r1&label=zone=a'), ['node1', 'node3']);
  t.same(await found('search=NODE+rack=r0'), ['node2']);
  t.same(await found('label=constructor=&search=node1'), ['node1']);
  for (const words of ['cz12', 'AB-CD', '5254.00ab.cdef', '52+54+00+ab+cd+ef', '127.0.0'])
    t.same(await found(`search=${words}`), [macOf(0xabcdef)], words);
  const { body } = await api('GET', '/machines?view=light&state=available&offset=1&limit=1');
  t.same(body.machines, [{ id: macOf(2), state: 'available', name: 'node2', zone: 'a' }]);
  t.match(body, { total: 3, counts: { discovered: 1, available: 3, failed: 0 } });
});

t.test('a fleet of several batches is imported, listed and counted whole', async (t) => {
  const { api, call } = await administered(t);
  const machines = Array.from({ length: 600 }, (_, n) => ({ macs: [macOf(n)], labels: { note: `"]é${n % 2}` } }));
  t.has((await api('POST', '/machines/import', { machines })).body, { added: 600 });
  const again = machines.with(599, { macs: [macOf(599)], name: 'last' });
  t.same((await api('POST', '/machines/import', { machines: again })).body, { added: 0, updated: 1, unchanged: 599 });
  const { body } = await api('GET', '/machines?offset=49&limit=501');
  t.has(body, { total: 600, counts: { available: 600 } });
  t.strictSame(
    body.machines.map(({ macs, labels }) => ({ macs, labels })),
    machines.slice(49, 550),
  );
  t.match((await call('GET', '/metrics')).body, 'firesteel_machines{state="available"} 600');
});

t.test('assigning a profile makes a group for all the MACs, if that group would win', async (t) => {
  const wide = { profile: 'db', selector: { arch: 'arm64', cidr: '127.0.0.0/8' } };
  const { api, get } = await administered(t, {
    ...PROFILES,
    'groups/all.json': { profile: 'db' },
    'groups/wide.json': wide,
  });
  const assign = (n, body = { profile: 'worker' }) => api('POST', `/machines/${macOf(n)}/assign`, body);
  await api('POST', '/machines', { macs: [macOf(1), macOf(2)], name: 'twin' });
  t.match(await assign(1, { profile: 'workr' }), { status: 400, body: { hint: 'Did you mean "worker"?' } });
  t.match(await assign(1, { profile: 'worker', group: 'all' }), { status: 409, body: { message: /exists already/ } });
  t.match(await assign(2), { status: 201, body: { group: { file: 'groups/twin.json' } } });
  for (const n of [1, 2]) t.equal(profileIn((await get(`/ipxe?mac=${macOf(n)}`)).body), 'worker');
  t.match((await api('GET', '/machines/twin/explain')).body, { group: 'twin', rivals: [{ group: 'all' }] });
  t.match(await assign(1, { profile: 'db', group: 'other' }), { status: 409, body: { message: /twin.json names/ } });

  await get(`/ipxe?mac=${macOf(3)}&arch=arm64`);
  t.match(await assign(3), { status: 409, body: { message: /wide.json would still win/ } });
  await api('POST', '/machines', { macs: [macOf(4)], enrolled: true });
  await api('POST', '/claims', { name: 'c', profile: 'db' });
  t.match(await assign(4), { status: 409, body: { message: /claim "c"/ } });
  t.match((await api('GET', `/machines/${macOf(4)}/explain`)).body, { group: 'claim/c', profile: 'db' });
});

t.test('events tell of machines, claims and the catalog, and metrics count them', async (t) => {
  const { api, call, get, data, listen } = await administered(t);
  const event = await listen();
  t.ok(await event(({ type }) => type === 'reset'));
  for (const n of [1, 2]) await get(`/ipxe?mac=${macOf(n)}`);
  t.match(await event(({ machine }) => machine?.id === macOf(1)), {
    type: 'machine',
    machine: { state: 'discovered' },
  });
  await api('POST', '/claims', { name: 'c', profile: 'db' });
  t.match(await event(({ claim }) => claim), { claim: { name: 'c', state: 'pending' } });
  writeFiles(data, { 'profiles/half.json': '{' });
  t.ok(await event(({ type }) => type === 'catalog'));
  await api('DELETE', `/machines/${macOf(2)}`);
  t.match(await event(({ type }) => type === 'machine-removed'), { id: macOf(2) });

  await call('GET', '/metrics');
  const { body, headers } = await call('GET', '/metrics');
  t.match(headers['content-type'], /^text\/plain.*version=0.0.4/);
  for (const line of [
    'firesteel_machines{state="discovered"} 1',
    'firesteel_claims{state="pending"} 1',
    'firesteel_catalog_diagnostics{severity="error"} 1',
    'firesteel_boot_steps_total{step="script",outcome="absent"} 2',
    'firesteel_event_streams 1',
  ])
    t.ok(body.split('\n').includes(line), line);
  t.notMatch(body, '52:54', 'no label names a machine');
});
