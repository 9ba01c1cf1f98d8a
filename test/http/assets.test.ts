import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { truncateSync } from 'node:fs';
import { Agent, createServer, request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { serveAssets } from '../../server/http/assets.js';
import { FLATCAR, KERNEL, put, setUp, until } from '../assets/setup.js';
import { sendBytes } from '../support/mirror.js';
import { needs } from '../support/programs.js';
import { holds } from '../support/property.js';

const MAC = '52:54:00:a1:9c:ae';
const LARGE = randomBytes(35_000_000);

async function serve(t, files = {}, options = {}) {
  const world = await setUp(t, [FLATCAR]);
  for (const [name, bytes] of Object.entries(files)) put(join(world.assetsPath, name), bytes);
  const library = world.library();
  const handles = [];
  const open = async (path) => {
    const asset = await library.open(path);
    if (asset) handles.push(asset.handle);
    return asset;
  };
  const handler = serveAssets({ assets: { ...library, open }, log: world.log, macOf: () => MAC, ...options });
  const server = createServer((request, response) => handler(request, response, request.url.slice('/assets/'.length)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const agent = new Agent({ keepAlive: true });
  t.teardown(() => {
    agent.destroy();
    server.close().closeAllConnections();
  });
  const begin = async (path, headers = {}, method = 'GET') => {
    const sent = request({ host: '127.0.0.1', port, path: `/assets/${path}`, headers, method, agent }).end();
    return (await once(sent, 'response'))[0];
  };
  const get = async (...args) => {
    const response = await begin(...args);
    return {
      status: response.statusCode,
      headers: response.headers,
      reused: response.req.reusedSocket,
      body: await buffer(response),
    };
  };
  const raw = (text) => {
    const socket = connect(port, '127.0.0.1').on('error', () => {});
    socket.write(text);
    return socket;
  };
  const stillOpen = () => handles.filter(({ fd }) => fd !== -1).length;
  return { ...world, server, port, begin, get, raw, handles, stillOpen };
}

const asking = (path, more = '') => `GET /assets/${path} HTTP/1.1\r\nHost: a\r\n${more}\r\n`;

t.test('curl fetches files whole, and each makes one log line', needs({ curl: 'apt-get install curl' }), async (t) => {
  const files = { empty: Buffer.alloc(0), block: randomBytes(512), large: LARGE };
  const { port, lines } = await serve(t, files);
  for (const [name, bytes] of Object.entries(files)) {
    const args = ['-fsS', '--noproxy', '*', `http://127.0.0.1:${port}/assets/${name}`];
    const { stdout } = await promisify(execFile)('curl', args, { encoding: 'buffer', maxBuffer: 2 * LARGE.length });
    t.ok(stdout.equals(bytes), name);
  }
  await until(() => lines.length === 3);
  t.has(lines[2], { level: 30, step: 'asset', mac: MAC, address: '127.0.0.1', path: 'large', bytes: LARGE.length });
});

t.test('HEAD then GET on one connection, as UEFI does', async (t) => {
  const { get } = await serve(t, { 'a b/é.efi': 'loader' });
  const head = await get('/a%20b//%C3%A9.efi', {}, 'HEAD');
  t.has(head, {
    status: 200,
    headers: { 'content-length': '6', 'content-type': 'application/efi', 'accept-ranges': 'bytes' },
  });
  t.has(await get('a%20b/%C3%A9.efi'), { reused: true, body: Buffer.from('loader') });
});

t.test('refusals', async (t) => {
  const { get, lines } = await serve(t, { 'a/b': 'x', '.private': 'x', '../state/token': 'x' });
  for (const path of [
    '',
    'a',
    'a/',
    'none',
    '.private',
    '%2eprivate',
    '../state/token',
    '%2e%2e%2fstate/token',
    'a/b%00',
    'x%0Ay',
  ]) {
    t.equal((await get(path)).status, 404, path);
  }
  t.match(lines.at(-1).msg, 'x\\u000ay');
  for (const path of ['%', '%zz', '%ff']) t.equal((await get(path)).status, 400, path);
  t.has(await get('a/b', {}, 'PUT'), { status: 405, headers: { allow: 'GET, HEAD' } });
});

t.test('ranges and conditions', async (t) => {
  const { get } = await serve(t, { k: '0123456789', empty: '' });
  const { etag, 'last-modified': date } = (await get('k')).headers;
  const past = new Date(0).toUTCString();
  const cases = [
    [{ range: 'bytes=2-4' }, 206, '234'],
    [{ range: 'bytes=-3' }, 206, '789'],
    [{ range: 'bytes=-30' }, 206, '0123456789'],
    [{ range: 'bytes=8-99' }, 206, '89'],
    [{ range: 'bytes=10-' }, 416],
    [{ range: 'bytes=0-1,5-6' }, 200, '0123456789'],
    [{ range: 'lines=1-2' }, 200],
    [{ range: 'bytes=8-', 'if-range': etag }, 206],
    [{ range: 'bytes=8-', 'if-range': date }, 206],
    [{ range: 'bytes=8-', 'if-range': `W/${etag}` }, 200],
    [{ 'if-none-match': `"x", W/${etag}` }, 304, ''],
    [{ 'if-none-match': '"x"', 'if-modified-since': date }, 200],
    [{ 'if-modified-since': date }, 304],
    [{ 'if-modified-since': past }, 200],
    [{ 'if-match': '"x"' }, 412],
    [{ 'if-match': etag, 'if-unmodified-since': past }, 200],
    [{ 'if-unmodified-since': past }, 412],
  ];
  for (const [headers, status, body] of cases) {
    const response = await get('k', headers);
    t.equal(response.status, status, JSON.stringify(headers));
    if (body !== undefined) t.equal(String(response.body), body);
  }
  t.has(await get('empty', { range: 'bytes=0-' }), { status: 416, headers: { 'content-range': 'bytes */0' } });

  const specs = fc.string({ unit: fc.constantFrom(...'0159-, x'), maxLength: 8 });
  const property = fc.asyncProperty(specs, async (spec) => {
    const { status, headers, body } = await get('k', { range: `bytes=${spec}` });
    if (status === 416) return;
    const [, first, last] = status === 200 ? ['', 0, 9] : /^bytes (\d)-(\d)\/10$/.exec(headers['content-range']);
    assert.equal(String(body), '0123456789'.slice(first, Number(last) + 1));
  });
  await holds(t, 'any Range gets the bytes that the answer names', property);
});

t.test('more clients than there are large buffers each get their own bytes', async (t) => {
  const { get } = await serve(t, { large: LARGE });
  const starts = Array.from({ length: 70 }, (_, n) => n * 100_003);
  const right = async (start) =>
    (await get('large', { range: `bytes=${start}-${start + 2_499_999}` })).body.equals(
      LARGE.subarray(start, start + 2_500_000),
    );
  t.ok((await Promise.all(starts.map(right))).every(Boolean));
});

t.test('requests are held while the file downloads, and one that leaves harms nobody', async (t) => {
  const { mirror, get, raw, server, handles, stillOpen } = await serve(t);
  const { kernel } = await mirror.publishFlatcar();
  const asked = new Promise((resolve) => mirror.handlers.set(kernel.path, (...exchange) => resolve(exchange)));
  const leaver = raw(asking(KERNEL));
  const [, leaverResponse] = await once(server, 'request');
  const waiting = Promise.all(Array.from({ length: 50 }, () => get(KERNEL)));
  const exchange = await asked;
  leaver.resetAndDestroy();
  await once(leaverResponse, 'close');
  sendBytes(...exchange);
  t.ok((await waiting).every(({ body }) => body.equals(kernel.bytes)));
  t.equal(mirror.count(kernel.path), 1);
  await until(() => handles.length === 51 && !stillOpen());
});

t.test('a failed download is a 503 that tells the public nothing', async (t) => {
  const { mirror, get, lines } = await serve(t);
  mirror.files.set((await mirror.publishFlatcar()).kernel.path, Buffer.from('tampered'));
  const response = await get(KERNEL);
  t.has(response, { status: 503, headers: { 'retry-after': '10' } });
  t.notMatch(String(response.body), '127.0.0.1');
  t.match(lines.at(-1), { step: 'asset', msg: /failed verification/, hint: /discarded/ });
});

t.test('pipelined requests are answered in turn, and hold one descriptor', async (t) => {
  const { raw, handles, stillOpen, lines } = await serve(t, { a: 'first', b: 'second', large: LARGE });
  const answers = await buffer(raw(asking('a') + asking('none') + asking('b', 'Connection: close\r\n')));
  t.match(String(answers), /200 OK.*first.*404.*200 OK.*second$/s);
  const greedy = raw(asking('large').repeat(200));
  await once(greedy, 'readable');
  t.equal(handles.length, 3);
  greedy.resetAndDestroy();
  await until(() => !stillOpen() && lines.some(({ msg }) => /hung up/.test(msg)));
});

t.test('a client that never reads is dropped', async (t) => {
  const { raw, stillOpen, lines } = await serve(t, { large: LARGE }, { stallMs: 300 });
  const idle = raw(asking('large'));
  await until(() => lines.length);
  t.match(lines[0].msg, /stopped reading/);
  t.equal(stillOpen(), 0);
  idle.destroy();
});

t.test('a file that is truncated mid-transfer breaks the connection', async (t) => {
  const { begin, assetsPath, lines } = await serve(t, { large: LARGE });
  const response = await begin('large');
  truncateSync(join(assetsPath, 'large'), 10);
  await t.rejects(buffer(response), { code: 'ECONNRESET' });
  await until(() => lines.length);
  t.match(lines[0].msg, /cut short/);
});
