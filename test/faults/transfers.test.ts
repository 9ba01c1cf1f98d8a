import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { dataDirectory, macOf } from '../support/data.js';
import { eventually, serve } from '../support/firesteel.js';
import { ERROR } from '../tftp/client.js';
import { beginDownload, beginTransfer, CATALOG, descriptorsOf, INITRD } from './setup.js';

const NEWER = Buffer.alloc(INITRD.length, 'newer');
const BLOCK_BYTES = 512;

async function serving(t, more = {}) {
  const data = dataDirectory(t, { ...CATALOG, 'assets/initrd': INITRD, ...more });
  return { ...(await serve(t, data)), data, initrd: join(data, 'assets/initrd') };
}

t.jobs = 2;

t.test('on SIGTERM, transfers finish for as long as they move, and the boot is remembered', async (t) => {
  const [steps, stepMs] = [32, 400];
  const server = await serving(t, { 'assets/loader': INITRD.subarray(0, steps * BLOCK_BYTES + 1) });
  await server.get(`/ipxe?mac=${macOf(1)}`);
  const [moving, stalled] = [await beginDownload(server, 'initrd'), await beginDownload(server, 'initrd')];
  stalled.on('error', () => {});
  const transfer = await beginTransfer(t, server, 'loader');
  server.child.kill('SIGTERM');
  await server.logged(/^stopping/);

  const chunks = [];
  let [bytes, step] = [0, 0];
  for await (const chunk of moving) {
    if (bytes >= (step * INITRD.length) / steps) {
      await sleep(stepMs);
      t.equal((await transfer.step()).block, ++step + 1);
    }
    chunks.push(chunk);
    bytes += chunk.length;
  }
  await transfer.finish();
  t.ok(Buffer.concat(chunks).equals(INITRD));
  t.same(await server.exited, [0, null], 'the client that never reads does not keep it running');
  await server.logged(/^sent assets\/loader over TFTP$/);
  t.match(readFileSync(join(server.data, 'state/store.json'), 'utf8'), macOf(1));
});

t.test('an asset that is renamed over arrives as it was, and the next client gets the new one', async (t) => {
  const server = await serving(t);
  const download = await beginDownload(server, 'initrd');
  writeFileSync(`${server.initrd}.new`, NEWER);
  renameSync(`${server.initrd}.new`, server.initrd);
  t.ok((await buffer(download)).equals(INITRD));
  t.ok((await buffer(await beginDownload(server, 'initrd'))).equals(NEWER));
});

t.test('an asset that is written over in place never arrives as a mix', async (t) => {
  const server = await serving(t);
  const [download, transfer] = [await beginDownload(server, 'initrd'), await beginTransfer(t, server, 'initrd')];
  writeFileSync(server.initrd, NEWER, { flag: 'r+' });
  await t.rejects(buffer(download), { code: 'ECONNRESET' });
  t.match(await server.logged(/bytes of \/assets\/initrd/), { msg: /changed while it was being sent.*rename/ });
  while ((await transfer.step()).opcode !== ERROR);
  t.match(await server.logged(/over TFTP: the file changed/), { hint: /rename/ });
  t.ok((await buffer(await beginDownload(server, 'initrd'))).equals(NEWER));
});

t.test('clients that never read hold nobody up, and those that vanish leave nothing open', async (t) => {
  const clients = 60;
  const server = await serving(t);
  const before = descriptorsOf(server);
  const downloads = await Promise.all(Array.from({ length: clients }, () => beginDownload(server, 'initrd')));
  const transfer = await beginTransfer(t, server, 'initrd');
  t.ok((await buffer(await beginDownload(server, 'initrd'))).equals(INITRD));

  for (const download of downloads) download.on('error', () => {}).socket.resetAndDestroy();
  await transfer.close();
  await server.logged(/the client stopped fetching assets\/initrd over TFTP/);
  t.ok(await eventually(() => server.log.filter(({ msg }) => /the client hung up/.test(msg)).length === clients));
  t.ok(await eventually(() => descriptorsOf(server) <= before));
});
