// A thread starts from a file of JavaScript, so this tests the built code.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { open, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import t from 'tap';
import { ROOT } from '../support/firesteel.js';
import { ack, ERROR, errorPacket, fetchFile, rawClient, request } from './client.js';
import { noise, serve } from './fixture.js';

const built = (path) => import(`${ROOT}dist/${path}.js`);
const { Fault } = await built('source/diagnostic');
const { Progress } = await built('tftp/progress');
const { startTftpServer } = await built('tftp/server');
const { onTwoThreads } = await built('tftp/two-threads');

const CROWD = 16;
const file = noise(400_000);
const nextThread = async () => (await once(process, 'worker'))[0];

async function begin(t, server, name, options) {
  const client = await rawClient(t, server);
  await client.send(request(name, options));
  return { client, ...(await client.next()) };
}

t.test("a crowd's transfers behave on the second thread as on the first", async (t) => {
  const files = { file, changing: noise(400_000, 1), text: 'a\nb' };
  const server = await serve(t, files, { start: startTftpServer, twoThreads: true });
  let threads = 0;
  process.on('worker', () => threads++);
  for (let count = 0; count < CROWD; count++) await begin(t, server, 'file');
  t.equal(threads, 0, 'a few clients start no thread');

  t.equal(String((await fetchFile(server, 'text', { mode: 'netascii' })).bytes), 'a\r\nb');
  await server.nextReport();
  t.ok((await fetchFile(server, 'file', { options: { blksize: 1468, windowsize: 4 } })).bytes.equals(file));
  t.match(await server.nextReport(), { outcome: 'sent', bytes: file.length });
  t.equal(server.opened.at(-1).handle.fd, -1);
  t.equal(threads, 1);

  const probe = await begin(t, server, 'file', { tsize: 0 });
  await probe.client.send(errorPacket(8, 'aborted'), probe.from);
  t.match(await server.nextReport(), { outcome: 'probed' });

  const changing = await begin(t, server, 'changing');
  await writeFile(join(server.folder, 'changing'), '');
  for (let packet = changing; packet.opcode !== ERROR; packet = await changing.client.next()) {
    await changing.client.send(ack(packet.block), changing.from);
  }
  const { error } = await server.nextReport();
  t.ok(error instanceof Fault);
  t.match(error.diagnostics, [{ message: /the file changed/, hint: /rename/ }]);

  const { client } = await begin(t, server, 'file');
  await client.send(request('changing'));
  t.match(await server.nextReport(), { outcome: 'abandoned', path: 'file' });
  const last = await client.next();
  await server.close();
  t.match(await client.next(), { opcode: ERROR, message: /stopping/, from: last.from });
});

/** A sender whose first thread is full, and a job for it whose client hears nothing. */
async function crowded(t, options) {
  const handle = await open(join(t.testdir({ file }), 'file'));
  const socket = createSocket('udp4').bind(0, '127.0.0.1');
  await once(socket, 'listening');
  const [inFirst, errors] = [[], []];
  function first(job) {
    inFirst.push(job);
    return { ended: job.source ? Promise.resolve({ outcome: 'sent' }) : new Promise(() => {}) };
  }
  const { send, close } = onTwoThreads({ first, onError: (error) => errors.push(error), ...options });
  t.teardown(() => Promise.all([close(), handle.close(), socket.close()]));
  for (let count = 0; count < CROWD; count++) send({});
  const job = (fd = handle.fd) => ({
    ...{ source: { fd, identity: 'file' }, mode: 'octet', options: new Map(), maxBlockSize: 512 },
    ...{ local: '127.0.0.1', client: socket.address(), progress: new Progress().memory },
  });
  return { send, job, inFirst, errors };
}

t.test('the second thread ends when it has nothing to do, and comes back', async (t) => {
  const { send, job } = await crowded(t, { settings: { timeoutMs: 1 }, idleMs: 1 });
  const exited = nextThread().then((thread) => once(thread, 'exit'));
  t.match(await send(job()).ended, { outcome: 'abandoned' });
  await exited;
  t.match(await send(job(2 ** 30)).ended, { outcome: 'failed', error: { code: 'EBADF' } });
});

t.test('if the second thread cannot start, the first takes its transfers', async (t) => {
  for (const [when, settings] of Object.entries({ 'at once': () => {}, 'as it loads': null })) {
    await t.test(when, async (t) => {
      const { send, job, inFirst, errors } = await crowded(t, { settings });
      for (const _ of [1, 2]) t.match(await send(job()).ended, { outcome: 'sent' });
      t.strictSame([inFirst.length, errors.length], [CROWD + 2, 1]);
    });
  }
});
