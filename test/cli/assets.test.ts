import { execFile } from 'node:child_process';
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import t from 'tap';
import { createProgress } from '../../server/cli/assets-progress.js';
import { contents, current, FEDORA, FLATCAR, KERNEL, put, setUp, until } from '../assets/setup.js';
import { CLI } from '../support/firesteel.js';
import { sendBytes } from '../support/mirror.js';

async function dataDirectory(t, systems) {
  const world = await setUp(t, systems);
  const { data, assetsPath, mirror } = world;
  for (const [index, os] of systems.entries()) put(join(data, `profiles/p${index}.json`), JSON.stringify({ os }));
  put(join(data, 'groups/g.json'), JSON.stringify({ profile: 'p0', selector: { mac: '52:54:00:a1:9c:ae' } }));
  for (const name of ['undionly.kpxe', 'ipxe.pxe', 'ipxe.efi', 'snponly.efi', 'ipxe-arm64.efi'])
    put(join(assetsPath, name), name);
  const flags = ['--data-path', data, '--mirror', mirror.url, '--flatcar-key', mirror.keyFile];
  const start = (words, done) => execFile(process.execPath, [CLI, 'assets', ...words, ...flags], done);
  const run = (...words) =>
    new Promise((resolve) =>
      start(words, (failure, stdout, stderr) => resolve({ status: failure?.code ?? 0, stdout, stderr })),
    );
  const json = async (...words) => JSON.parse((await run(...words, '--json')).stdout);
  return { ...world, run, json };
}

t.test('list, fetch, update and verify', async (t) => {
  const { mirror, assetsPath, run, json } = await dataDirectory(t, [current(FLATCAR), FEDORA]);
  const { kernel } = await mirror.publishFlatcar();
  mirror.publishFedora();
  t.match(await run('list'), {
    status: 0,
    stdout: /flatcar\/current\/flatcar_production_pxe\.vmlinuz +not downloaded yet/,
  });
  t.strictSame(mirror.requests, []);

  const fetched = await run('fetch');
  t.match(fetched, { status: 0, stdout: 'pinned to 4230.2.1', stderr: `downloaded ${KERNEL} and verified it` });
  t.notMatch(fetched.stderr, '\x1b', 'no terminal, no escapes');
  const listed = await json('list');
  t.equal(listed.filter(({ origin }) => origin === 'downloaded').length, 5);
  t.has(
    listed.find(({ path }) => path === KERNEL),
    { presence: 'present', size: kernel.bytes.length },
  );

  await mirror.publishFlatcar({ version: '4230.2.2' });
  mirror.requests.length = 0;
  t.match(await run('fetch'), { status: 0, stdout: 'pinned to 4230.2.1' });
  t.strictSame(mirror.requests, []);
  t.match(await run('fetch', '--update'), { status: 0, stdout: 'pinned to 4230.2.2' });

  mirror.requests.length = 0;
  t.equal((await json('verify')).filter(({ verdict }) => verdict === 'intact').length, 7);
  appendFileSync(join(assetsPath, KERNEL), 'x');
  t.match(await run('verify'), { status: 1, stderr: `${KERNEL}: has changed since it was downloaded` });
  t.strictSame(mirror.requests, []);
});

t.test('a tampered image fails the fetch, and the others still come', async (t) => {
  const { mirror, assetsPath, run } = await dataDirectory(t, [FLATCAR, FEDORA]);
  mirror.files.set((await mirror.publishFlatcar()).kernel.path, Buffer.from('tampered'));
  mirror.publishFedora();
  t.match(await run('fetch', '--offline'), { status: 1, stderr: '--offline forbids' });
  t.strictSame(mirror.requests, []);
  t.match(await run('fetch'), {
    status: 1,
    stderr: 'failed verification',
    stdout: /rootfs\.x86_64\.img +0\.2 MB, downloaded/,
  });
  t.notOk(existsSync(join(assetsPath, KERNEL)));
});

t.test('a profile that cannot be read is not passed over in silence', async (t) => {
  const { mirror, data, run } = await dataDirectory(t, [FLATCAR]);
  await mirror.publishFlatcar();
  put(join(data, 'profiles/broken.json'), '{ "os": ');
  t.match(await run('fetch'), { status: 1, stderr: 'broken.json:1:', stdout: 'MB, downloaded' });
});

t.test('an architecture that was fetched once is covered from then on', async (t) => {
  const { mirror, run } = await dataDirectory(t, [current(FLATCAR)]);
  await mirror.publishFlatcar({ board: 'arm64-usr' });
  t.match(await run('fetch', '--arch', 'arm64'), { status: 0 });
  t.match((await run('list')).stdout, /\(x86_64\)\n.*\(arm64\), pinned to 4230\.2\.1/s);
});

t.test('the groups tell which architectures and loaders are wanted', async (t) => {
  const { mirror, data, assetsPath, run, json } = await dataDirectory(t, [FLATCAR]);
  await mirror.publishFlatcar({ board: 'arm64-usr' });
  put(join(data, 'groups/g.json'), JSON.stringify({ profile: 'p0', selector: { arch: 'arm64' }, loader: 'grub' }));
  for (const name of ['shimaa64.efi', 'grubaa64.efi']) put(join(assetsPath, name), name);
  t.match(await run('fetch'), { status: 0 });
  const needs = new Set((await json('list')).map(({ neededBy, presence }) => `${neededBy}: ${presence}`));
  t.strictSame([...needs], ['flatcar stable 4230.2.1 (arm64): present', 'iPXE: present', 'shim and GRUB: present']);
});

t.test('a server waits for the download of another process', async (t) => {
  const { mirror, library, lines, run } = await dataDirectory(t, [FLATCAR]);
  const { kernel } = await mirror.publishFlatcar();
  const asked = new Promise((resolve) => mirror.handlers.set(kernel.path, (...exchange) => resolve(exchange)));
  const fetching = run('fetch');
  const exchange = await asked;
  const serving = contents(library().open(KERNEL));
  await until(() => lines.some(({ msg }) => msg.includes('waiting for another process')));
  sendBytes(...exchange);
  t.ok((await serving).equals(kernel.bytes));
  t.equal((await fetching).status, 0);
  t.equal(mirror.count(kernel.path), 1);
});

t.test('a terminal gets a bar, and every line', async (t) => {
  const terminal = Object.assign(new PassThrough(), { isTTY: true, columns: 100 });
  const progress = createProgress(terminal);
  progress.update('a/initrd', 5_000_000, 10_000_000);
  progress.say('first');
  progress.say('last');
  progress.finish();
  const shown = String(terminal.read());
  t.match(shown, '[==========----------] 5.0 MB of 10.0 MB  initrd');
  t.match(shown, /first.*last/s);
});
