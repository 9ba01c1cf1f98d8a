import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { createServer, request as httpRequest } from 'node:http';
import { basename, dirname, join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { Fault } from '../../server/source/diagnostic.js';
import { sendBytes, startMirror } from '../support/mirror.js';
import { holds } from '../support/property.js';
import { contents, FLATCAR, KERNEL, put, setUp, until } from './setup.js';

async function withKernel(t, mirrorOptions = {}) {
  const world = await setUp(t, [FLATCAR], mirrorOptions);
  const { kernel } = await world.mirror.publishFlatcar();
  const folder = join(world.assetsPath, dirname(KERNEL));
  return {
    ...world,
    kernel,
    folder,
    partial: join(folder, `.${basename(KERNEL)}.partial`),
    answer: (handler) => world.mirror.handlers.set(kernel.path, handler),
    ranges: () => world.mirror.requests.filter(({ path }) => path === kernel.path).map(({ headers }) => headers.range),
  };
}

const sendHalf = (_request, response, bytes) => {
  response.writeHead(200, { 'content-length': bytes.length, etag: '"first"' }).write(bytes.subarray(0, 100_000));
};
const holdsHalf = (partial) => () => statSync(partial, { throwIfNoEntry: false })?.size === 100_000;

t.test('fifty askers in two libraries cause one download, and leave no litter', async (t) => {
  const { mirror, library, kernel, folder } = await withKernel(t);
  const libraries = [library(), library()];
  const copies = await Promise.all(Array.from({ length: 50 }, (_, n) => contents(libraries[n % 2].open(KERNEL))));
  t.ok(copies.every((copy) => copy.equals(kernel.bytes)));
  t.equal(mirror.count(kernel.path), 1);
  t.strictSame(readdirSync(folder), [basename(KERNEL)]);
});

t.test('a download that is cut again and again resumes where it stopped', async (t) => {
  const { mirror, library, kernel, answer, ranges } = await withKernel(t);
  answer((request, response, bytes) => sendBytes(request, response, bytes, { cutAfter: 40_000 }));
  t.ok((await contents(library().open(KERNEL))).equals(kernel.bytes));
  t.strictSame(ranges(), [undefined, 'bytes=40000-', 'bytes=80000-', 'bytes=120000-', 'bytes=160000-']);
  t.match(mirror.requests.at(-1).headers['if-range'], /^"[0-9a-f]{64}"$/);
});

t.test('a source that ignores Range and always cuts is given up', async (t) => {
  const { library, answer, ranges, assetsPath } = await withKernel(t);
  answer((request, response, bytes) => sendBytes(request, response, bytes, { cutAfter: 40_000, ranges: false }));
  await t.rejects(library().open(KERNEL), { name: 'Fault', message: /could not be fetched/ });
  t.equal(ranges().length, 4);
  t.notOk(existsSync(join(assetsPath, KERNEL)));
});

t.test('closing keeps the partial file, private, and the next run offers it for resuming', async (t) => {
  const { mirror, library, kernel, answer, partial } = await withKernel(t);
  answer(sendHalf);
  const first = library();
  const stopped = t.rejects(first.open(KERNEL), /shutting down/);
  await until(holdsHalf(partial));
  t.equal(await first.open(`${dirname(KERNEL)}/${basename(partial)}`), undefined);
  t.equal(first.presence(KERNEL), 'downloadable');
  await first.close();
  await stopped;
  mirror.handlers.clear();
  t.ok((await contents(library().open(KERNEL))).equals(kernel.bytes), 'a changed validator brings the whole file');
  t.has(mirror.requests.at(-1).headers, { range: 'bytes=100000-', 'if-range': '"first"' });
});

t.test('the lock of a process that died is taken over', async (t) => {
  const { library, kernel, partial, ranges } = await withKernel(t);
  put(partial, kernel.bytes.subarray(0, 1234));
  const lock = partial.replace(/partial$/, 'lock');
  mkdirSync(lock);
  utimesSync(lock, 0, 0);
  t.ok((await contents(library().open(KERNEL))).equals(kernel.bytes));
  t.strictSame(ranges(), ['bytes=1234-']);
});

t.test('whatever was left over, and however the source behaves at first, the file comes whole', async (t) => {
  const { library, kernel, answer, partial, folder } = await withKernel(t);
  const assets = library();
  const leftovers = fc.record({ size: fc.constantFrom(0, 1, 150_000, 200_000, 250_000), right: fc.boolean() });
  const mishaps = fc.array(fc.record({ cutAfter: fc.integer({ min: 1, max: 199_999 }), ranges: fc.boolean() }), {
    maxLength: 2,
  });
  const property = fc.asyncProperty(leftovers, mishaps, async ({ size, right }, script) => {
    rmSync(folder, { recursive: true, force: true });
    put(partial, Buffer.alloc(size, right ? kernel.bytes : 'x'));
    const steps = [...script];
    answer((request, response, bytes) => sendBytes(request, response, bytes, steps.shift()));
    assert.ok((await contents(assets.open(KERNEL))).equals(kernel.bytes));
  });
  await holds(t, 'leftovers and cuts', property, 20);
});

t.test('a source that stalls is asked again', async (t) => {
  const { mirror, library, kernel, answer } = await withKernel(t);
  answer((...exchange) => {
    mirror.handlers.clear();
    sendHalf(...exchange);
  });
  t.ok((await contents(library({ limits: { stallMs: 1500 } }).open(KERNEL))).equals(kernel.bytes));
  t.equal(mirror.count(kernel.path), 2);
});

t.test('a file past the size limit is refused, whether or not it says so', async (t) => {
  const { library, answer, folder } = await withKernel(t);
  const assets = library({ limits: { maxBytes: 100_000, firstPauseMs: 0 } });
  await t.rejects(assets.open(KERNEL), /larger than 100000 bytes/);
  answer((_request, response, bytes) => response.write(bytes));
  await t.rejects(assets.open(KERNEL), /larger than 100000 bytes/);
  t.strictSame(readdirSync(folder), []);
});

t.test('after a failure the source is left alone for a while, and the log says it once', async (t) => {
  const { mirror, library, kernel, lines } = await withKernel(t);
  mirror.files.delete(kernel.path);
  const assets = library({ limits: { firstPauseMs: 600_000 } });
  for (let ask = 0; ask < 5; ask++) await t.rejects(assets.open(KERNEL), /status 404/);
  t.equal(mirror.count(kernel.path), 1);
  t.equal(lines.filter(({ level }) => level === 50).length, 1);
});

t.test('redirects are followed, without the password, and not for ever', async (t) => {
  const { mirror, library, kernel, answer, lines } = await withKernel(t);
  const other = await startMirror();
  t.teardown(other.close);
  const assets = library({ mirror: `${mirror.url.replace('//', '//ops:s%40cret@')}/` });
  answer((_request, response) => response.writeHead(302, { location: kernel.path }).end());
  await t.rejects(assets.open(KERNEL), /redirects more than 10 times/);
  other.files.set('/moved', kernel.bytes);
  answer((_request, response) => response.writeHead(302, { location: `${other.url}/moved` }).end());
  t.ok((await contents(assets.open(KERNEL))).equals(kernel.bytes));
  t.equal(mirror.requests[0].headers.authorization, `Basic ${btoa('ops:s@cret')}`);
  t.equal(other.requests[0].headers.authorization, undefined);
  t.notMatch(JSON.stringify(lines), /cret/);
});

t.test('a mirror that is no URL is refused at once', async (t) => {
  const { library } = await setUp(t);
  for (const mirror of ['mirror.example', 'file:///srv', 'http://', 'http://127.0.0.1/?a']) {
    t.throws(() => library({ mirror }), Fault, mirror);
  }
});

t.test('the proxy variables are obeyed', { skip: process.platform !== 'linux' && 'needs 127.0.0.2' }, async (t) => {
  const { mirror, library, kernel, folder } = await withKernel(t, { host: '127.0.0.2' });
  const asked = [];
  const proxy = createServer((request, response) => {
    asked.push(request.url);
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    httpRequest(mirror.url + new URL(request.url).pathname, relay).end();
  }).on('connect', (request, socket) => {
    asked.push(`CONNECT ${request.url}`);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const original = process.env;
  t.teardown(() => {
    process.env = original;
    proxy.close().closeAllConnections();
  });
  const proxyUrl = `http://127.0.0.1:${proxy.address().port}`;

  process.env = { HTTPS_PROXY: proxyUrl };
  await t.rejects(library({ mirror: mirror.url.replace('http', 'https') }).open(KERNEL), /403/);
  t.strictSame(asked.splice(0), [`CONNECT ${new URL(mirror.url).host}`]);

  process.env = { HTTP_PROXY: proxyUrl };
  t.ok((await contents(library().open(KERNEL))).equals(kernel.bytes));
  t.ok(asked.splice(0).includes(mirror.url + kernel.path));

  rmSync(folder, { recursive: true });
  process.env = { HTTP_PROXY: proxyUrl, NO_PROXY: '127.0.0.2' };
  t.ok((await contents(library().open(KERNEL))).equals(kernel.bytes));
  t.strictSame(asked, []);
});
