import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import t from 'tap';
import { dataDirectory, writeFiles } from '../support/data.js';
import { CLI, firesteel, serve, start } from '../support/firesteel.js';
import { createNamespace, NAMESPACE_PROGRAMS } from '../support/namespace.js';
import { needs } from '../support/programs.js';
import { administered, UNCROWDED_HOST } from './setup.js';

const PORTS = ['--offline', '--address', '127.0.0.1:0', '--tftp-address', '127.0.0.1:0'];

t.test('the token guards every route and the metrics, and is never logged', async (t) => {
  const { api, call, token, log, get } = await administered(t);
  const { paths } = (await api('GET', '/openapi.json')).body;
  const routes = Object.entries(paths).flatMap(([path, operations]) =>
    Object.keys(operations).map((method) => [method.toUpperCase(), `/api/v1${path.replace(/\{\w+\}/, 'x')}`]),
  );
  for (const [method, path] of [...routes, ['GET', '/metrics'], ['GET', '/api/v1/none']]) {
    const refused = await call(method, path, undefined, { authorization: undefined });
    t.match(
      refused,
      { status: 401, body: { message: 'the request has no token', hint: /Bearer/ } },
      `${method} ${path}`,
    );
  }
  for (const authorization of [`Bearer ${token}x`, `Bearer ${token.slice(1)}`, 'Bearer', token, `Basic ${token}`])
    t.equal((await api('GET', '/machines', undefined, { authorization })).status, 401);
  const inQuery = await api('GET', `/claims?token=${token}&access_token=${token}`, undefined, {
    authorization: undefined,
  });
  t.equal(inQuery.status, 401, 'a query is no place for it');
  t.equal((await api('GET', '/machines', undefined, { authorization: `bearer ${token}` })).status, 200);
  t.match(await call('GET', '/', undefined, { authorization: undefined }), { status: 200, body: /<title>/ });
  t.equal((await get('/api/v1/machines', { authorization: `Bearer ${token}` })).status, 404, 'not on the boot port');
  t.notOk(JSON.stringify(log).includes(token));
});

t.test('answers have safe headers and no CORS, and bad requests get JSON', async (t) => {
  const { api } = await administered(t);
  const { headers } = await api('GET', '/machines', undefined, { origin: 'https://elsewhere.example' });
  t.match(headers, { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff', 'x-frame-options': 'DENY' });
  t.notMatch(Object.keys(headers).join(), /access-control|x-powered-by/);
  for (const [status, message, ...request] of [
    [400, /not a JSON object/, 'POST', '/machines', '{"macs":'],
    [400, /^macs.0: is not a MAC/, 'POST', '/machines', { macs: ['52:54'] }],
    [400, /Unrecognized key: "nmae"/, 'POST', '/machines', { macs: ['52:54:00:00:00:01'], nmae: 'a' }],
    [400, /^state: .*discovered/, 'GET', '/machines?state=new'],
    [400, /decode/, 'GET', '/machines/%zz'],
    [400, /slash/, 'PUT', '/groups/..%2Fprofiles%2Fworker', { text: '{}' }],
    [404, /no such route/, 'GET', '/machine'],
    [404, /no machine "x"/, 'GET', '/machines/x'],
    [405, /does not take PUT/, 'PUT', '/machines', {}],
    [413, /over 1048576 bytes/, 'POST', '/machines', { name: 'x'.repeat(2 ** 20) }],
    [415, /not marked as JSON/, 'POST', '/machines', 'macs=1', { 'content-type': 'text/plain' }],
  ]) {
    t.match(await api(...request), { status, body: { message, hint: /\w/ } }, `${status} ${message}`);
  }
});

t.test('the token is private, and outlasts a restart', async (t) => {
  const { data, token, child, exited, listen } = await administered(t);
  const file = join(data, 'state/admin-token');
  t.equal(statSync(file).mode & 0o777, 0o600);
  await listen();
  child.kill('SIGTERM');
  t.same(await exited, [0, null], 'an open event stream does not keep it from stopping');
  t.notOk(existsSync(join(data, 'state/admin-address.json')));
  chmodSync(file, 0o644);
  await serve(t, data);
  t.equal(readFileSync(file, 'utf8').trim(), token);
  t.equal(statSync(file).mode & 0o777, 0o600);
});

t.test('a start that could not keep the token safe fails', async (t) => {
  const data = dataDirectory(t);
  const fails = async (args, stderr) =>
    t.match(await firesteel(['serve', ...PORTS, '--data-path', data, ...args]), { status: 1, stderr }, args.join(' '));
  await fails(['--admin-address', '127.0.0.1:0', '--admin-cert-file', 'x'], /go together/);
  const taken = createServer().listen(0, '127.0.0.1');
  t.teardown(() => taken.close());
  await once(taken, 'listening');
  await fails(['--admin-address', `127.0.0.1:${taken.address().port}`], /port is taken/);
  writeFiles(data, { 'state/admin-token': '\n' });
  await fails(['--admin-address', '127.0.0.1:0'], /admin-token: the token must be/);
});

t.test('it is off when asked to be, and in the place of matchbox', async (t) => {
  for (const words of [['serve', '--admin-address', ''], []]) {
    const data = dataDirectory(t);
    await start(t, [...words, ...PORTS, '--data-path', data]);
    t.notOk(existsSync(join(data, 'state/admin-token')));
    t.match(await firesteel(['ui', '--data-path', data]), { status: 1, stderr: /no server with an admin API/ });
  }
});

t.test('with TLS, a local command trusts the server and a remote one needs the CA', async (t) => {
  const tls = dataDirectory(t);
  await firesteel(['certs', '--out', tls, '--san', 'localhost']);
  const files = ['--admin-cert-file', join(tls, 'server.crt'), '--admin-key-file', join(tls, 'server.key')];
  const { run, port, token } = await administered(t, {}, files);
  t.match(await run('ui'), { status: 0, stdout: `https://127.0.0.1:${port}/#token=${token}\n` });
  const remote = (address, ...args) =>
    firesteel(['claims', 'list', '--json', '--admin-address', address, ...args], {
      cwd: tls,
      env: { FIRESTEEL_ADMIN_TOKEN: token },
    });
  t.match(await remote(`localhost:${port}`, '--admin-ca-file', 'ca.crt'), { status: 0, stdout: '[]' });
  t.match(await remote(`https://localhost:${port}`), { status: 1, stderr: /--admin-ca-file/ });
  t.match(await remote(`127.0.0.1:${port}`, '--admin-ca-file', 'ca.crt'), { status: 1, stderr: /altnames/ });
  t.match(await remote(`localhost:${port}`), { status: 1, stderr: /https:\/\// });
});

t.test('the usual address, and those off loopback', needs(NAMESPACE_PROGRAMS, { root: true }), async (t) => {
  const namespace = await createNamespace(t);
  const run = (data, ...words) => namespace.start(process.execPath, [CLI, ...words, '--data-path', data]);
  const [first, second, tls] = [dataDirectory(t), dataDirectory(t), dataDirectory(t)];
  await run(first, 'serve', ...PORTS).until(/"step":"ready"/);
  t.ok(await run(first, 'ui').until(/^http:\/\/127.0.0.1:8082\/#token=/));
  const crowded = run(second, 'serve', ...PORTS);
  await crowded.until(/"step":"ready"/);
  t.match(crowded.output, /the admin API cannot listen on 127.0.0.1:8082: the port is taken/, 'is only a warning');
  await crowded.stop();

  for (const address of ['0.0.0.0:0', ':0', '[::]:0', '192.0.2.1:0', '127.example.com:0']) {
    const refused = run(second, 'serve', ...PORTS, '--admin-address', address);
    t.match([await refused.ended, refused.output], [1, /needs TLS/], address);
  }
  await firesteel(['certs', '--out', tls, '--san', 'boot.example.com']);
  const files = ['--admin-cert-file', join(tls, 'server.crt'), '--admin-key-file', join(tls, 'server.key')];
  await run(second, 'serve', ...PORTS, '--admin-address', ':8443', ...files).until(/"step":"ready"/);
  t.ok(await run(second, 'ui').until(/^https:\/\/127.0.0.1:8443\//));
});

t.test('the token is not sent to whoever took the port of a server that was killed', async (t) => {
  const data = dataDirectory(t);
  const { child, exited, ready } = await serve(t, data, ['--admin-address', `${UNCROWDED_HOST}:0`]);
  child.kill('SIGKILL');
  await exited;
  let visits = 0;
  const squatter = createServer((socket) => socket.destroy(void visits++)).listen(
    ready.admin.split(':')[1],
    UNCROWDED_HOST,
  );
  t.teardown(() => void squatter.close());
  await once(squatter, 'listening');
  t.match(await firesteel(['machines', 'list', '--data-path', data]), {
    status: 1,
    stderr: /no server with an admin API/,
  });
  t.equal(visits, 0);
});
