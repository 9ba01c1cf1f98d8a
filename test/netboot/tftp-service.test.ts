import { EventEmitter, on } from 'node:events';
import { join } from 'node:path';
import pino from 'pino';
import t from 'tap';
import { createAssetLibrary } from '../../server/assets/library.js';
import { startTftpService } from '../../server/netboot/tftp-service.js';
import { fault } from '../../server/source/diagnostic.js';
import { errorPacket, fetchFile, rawClient, request } from '../tftp/client.js';
import { openIn } from '../tftp/fixture.js';

const MAC = '52:54:00:a1:9c:ae';
const { debug, info, warn, error } = pino.levels.values;

async function start(t, { assets, port = 0, ...options } = {}) {
  const folder = t.testdir({ loaders: { 'ipxe.efi': 'a loader' }, assets: { os: { kernel: 'a kernel' } } });
  const events = new EventEmitter();
  const lines = on(events, 'line');
  const service = await startTftpService({
    host: '127.0.0.1',
    port,
    assets: {
      open: (path) => openIn(join(folder, 'assets'), path),
      openLoader: (name) => openIn(join(folder, 'loaders'), name),
      ...assets,
    },
    ...options,
    macOf: (address) => (address === '127.0.0.1' ? MAC : undefined),
    log: pino({ level: 'debug' }, { write: (line) => events.emit('line', JSON.parse(line)) }),
  });
  t.teardown(() => service.close());
  return { address: '127.0.0.1', port: service.port, nextLine: async () => (await lines.next()).value[0] };
}

t.test('loaders are at the root and assets under assets/, with a line for each', async (t) => {
  const service = await start(t);
  t.equal(String((await fetchFile(service, Buffer.from('/ipxe.efi\xff', 'latin1'))).bytes), 'a loader');
  t.match(await service.nextLine(), {
    level: info,
    step: 'loader',
    mac: MAC,
    bytes: 8,
    msg: 'sent ipxe.efi over TFTP',
  });
  t.equal(String((await fetchFile(service, '\\assets\\os\\kernel')).bytes), 'a kernel');
  t.match(await service.nextLine(), { level: info, step: 'asset', address: '127.0.0.1', file: 'assets/os/kernel' });
  await t.rejects(fetchFile(service, 'os/kernel'), { code: 1 });
  t.match(await service.nextLine(), { level: warn, msg: /os\/kernel .* is not there/, hint: /under assets\// });
});

t.test("firmware's routine questions are only debug lines", async (t) => {
  const service = await start(t);
  for (const name of ['autoexec.ipxe', 'revocations.efi', 'revocations_sbat.efi', '/shim_certificate_0.efi']) {
    await t.rejects(fetchFile(service, name), { code: 1 });
    t.equal((await service.nextLine()).level, debug);
  }
  const client = await rawClient(t, service);
  await client.send(request('ipxe.efi', { tsize: 0 }));
  await client.send(errorPacket(8, 'aborted'), (await client.next()).from);
  t.match(await service.nextLine(), { level: debug, msg: /size of ipxe.efi/ });
});

t.test('a GRUB that never asks for its config is logged, with the remedy', async (t) => {
  const service = await start(t, { assets: { openLoader: async () => Buffer.from('a loader') }, patienceMs: 1 });
  await fetchFile(service, 'grubx64.efi');
  await service.nextLine();
  t.match(await service.nextLine(), { level: warn, mac: MAC, msg: /not asked for its config/, hint: /next-server/ });
});

t.test('a failed download is logged with its remedy, and the client learns no path', async (t) => {
  const openLoader = () => Promise.reject(fault({ file: '/srv/secret' }, 'the download failed', 'Try a mirror.'));
  const service = await start(t, { assets: { openLoader } });
  await t.rejects(fetchFile(service, 'ipxe.efi'), { code: 0, message: /^[^/]+$/ });
  t.match(await service.nextLine(), { level: error, msg: /secret: the download failed/, hint: 'Try a mirror.' });
});

t.test("a client's text stays text in the log", async (t) => {
  const service = await start(t);
  await t.rejects(fetchFile(service, `a\n\x1b[2J${'b'.repeat(900)}`), { code: 1 });
  t.match((await service.nextLine()).msg, /^a\\u000a\\u001b\[2Jb{1,200} was/);
});

t.test("a port that is taken rejects with the system's error", async (t) => {
  await t.rejects(start(t, { port: (await start(t)).port }), { code: 'EADDRINUSE', syscall: 'bind' });
});

t.test('a flood of bad requests does not fill the log', async (t) => {
  const service = await start(t);
  const client = await rawClient(t, service);
  const requests = 3000;
  for (let count = 0; count < requests; count++) {
    await client.send(request('ipxe.efi', {}, 'mail'));
    await client.next();
  }
  await fetchFile(service, 'ipxe.efi');
  const warnings = [];
  for (let line = await service.nextLine(); line.level === warn; line = await service.nextLine())
    warnings.push(line.msg);
  t.ok(warnings.length < requests);
  t.match(warnings.join('\n'), /only some are logged/);
});

t.test('no spelling of a name leaves the assets folder', async (t) => {
  const folder = t.testdir({ secret: 'secret', assets: { open: 'open' } });
  const log = pino({ level: 'silent' });
  const assets = createAssetLibrary({
    assetsPath: join(folder, 'assets'),
    wanted: () => [],
    offline: true,
    systemRoot: folder,
    log,
  });
  const { port, close } = await startTftpService({ host: '127.0.0.1', port: 0, assets, log });
  t.teardown(() => Promise.all([close(), assets.close()]));
  const service = { address: '127.0.0.1', port };
  t.equal(String((await fetchFile(service, 'assets/open')).bytes), 'open');
  const secret = join(folder, 'secret');
  for (const name of [
    '../secret',
    '..\\secret',
    'assets/../secret',
    'assets\\..\\secret',
    secret,
    `assets/${secret}`,
    'assets',
    '',
  ]) {
    await t.rejects(fetchFile(service, name), { code: 1 }, name);
  }
});
