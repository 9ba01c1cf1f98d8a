import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { IPXE_PATH } from '../support/mirror.js';
import { needs } from '../support/programs.js';
import { contents, current, FEDORA, FLATCAR, KERNEL, put, setUp, until } from './setup.js';

const CURRENT = current(FLATCAR);
const CURRENT_KERNEL = 'flatcar/current/flatcar_production_pxe.vmlinuz';

t.test('starting and looking contact nobody and write nothing', async (t) => {
  const { mirror, library, assetsPath } = await setUp(t, [CURRENT]);
  const assets = library();
  t.equal(assets.image(CURRENT, 'x86_64'), assets.image({ ...CURRENT }, 'x86_64'));
  t.equal(assets.presence(CURRENT_KERNEL), 'downloadable');
  t.equal(assets.presence('other'), 'missing');
  await assets.close();
  t.strictSame(mirror.requests, []);
  t.notOk(existsSync(assetsPath));
});

t.test('what no profile needs is never downloaded', async (t) => {
  const { mirror, library, assetsPath } = await setUp(t);
  await mirror.publishFlatcar({ version: '1.2.3' });
  const assets = library();
  const unwanted = [
    KERNEL.replace('4230.2.1', '1.2.3'),
    CURRENT_KERNEL,
    `${KERNEL}.sig`,
    assets.image(FEDORA, 'x86_64').kernel,
  ];
  for (const path of unwanted) t.equal(await assets.open(path), undefined, path);
  t.strictSame(mirror.requests, []);
  t.notOk(existsSync(assetsPath));
});

t.test('offline contacts nobody, and serves what is there', async (t) => {
  const { mirror, library, assetsPath, data } = await setUp(t, [FLATCAR, CURRENT]);
  const assets = library({ offline: true, systemRoot: data });
  assets.prefetch(CURRENT, 'x86_64');
  for (const path of [KERNEL, CURRENT_KERNEL]) {
    t.equal(assets.presence(path), 'missing');
    await t.rejects(assets.open(path), /--offline forbids/);
  }
  await t.rejects(assets.openLoader('ipxe.efi'), /--offline forbids/);
  await t.rejects(assets.fetch(CURRENT, 'x86_64', { update: true }), /--offline forbids/);
  put(join(assetsPath, KERNEL), 'by hand');
  t.equal(String(await contents(assets.open(KERNEL))), 'by hand');
  t.strictSame(mirror.requests, []);
});

t.test('prefetch brings the whole image, once', async (t) => {
  const { mirror, library } = await setUp(t, [CURRENT]);
  const { initrd } = await mirror.publishFlatcar();
  const assets = library();
  for (let ask = 0; ask < 50; ask++) assets.prefetch(CURRENT, 'x86_64');
  await until(() =>
    Object.values(assets.image(CURRENT, 'x86_64')).every((path) => assets.presence(path) === 'present'),
  );
  t.equal(mirror.count(initrd.path), 1);
  t.equal(mirror.count('/amd64-usr/current/version.txt'), 1);
});

t.test('current stays pinned until an update, which a running library notices', async (t) => {
  const { mirror, library } = await setUp(t, [CURRENT]);
  const first = await mirror.publishFlatcar();
  const serving = library();
  const unpinned = serving.image(CURRENT, 'x86_64');
  t.ok((await contents(serving.open(unpinned.kernel))).equals(first.kernel.bytes));
  t.equal(serving.image(CURRENT, 'x86_64').kernel, KERNEL);

  const second = await mirror.publishFlatcar({ version: '4230.2.2' });
  t.ok((await contents(serving.open(unpinned.initrd))).equals(first.initrd.bytes), 'one boot gets one release');
  const later = library();
  await later.fetch(CURRENT, 'x86_64');
  t.equal(later.image(CURRENT, 'x86_64').kernel, KERNEL);

  mirror.files.set(second.initrd.path, Buffer.from('damaged'));
  await t.rejects(later.fetch(CURRENT, 'x86_64', { update: true }), /failed verification/);
  t.equal(library().image(CURRENT, 'x86_64').kernel, KERNEL, 'a failed update leaves the pin');

  mirror.files.set(second.initrd.path, second.initrd.bytes);
  await later.fetch(CURRENT, 'x86_64', { update: true });
  await until(() => serving.image(CURRENT, 'x86_64').kernel.includes('4230.2.2'));
  t.ok((await contents(serving.open(KERNEL))).equals(first.kernel.bytes), 'a boot under way can finish');
});

t.test('a damaged or newer pin file is neither overwritten nor taken for no pin', async (t) => {
  const { mirror, library, assetsPath } = await setUp(t, [CURRENT]);
  await mirror.publishFlatcar();
  const file = join(assetsPath, '.firesteel/pins.json');
  for (const text of ['{"format": 1,', '{"format": 2, "pins": {}}', '{"format": 1, "pins": {"a": "../b"}}']) {
    put(file, text);
    await t.rejects(library().open(CURRENT_KERNEL), { name: 'Fault', message: /pins\.json/ });
    t.equal(readFileSync(file, 'utf8'), text);
  }
  t.strictSame(mirror.requests, []);
});

t.test('a pin file that was edited on Windows is read', async (t) => {
  const { library, assetsPath } = await setUp(t, [CURRENT]);
  const text = '\ufeff{ "format": 1,\r\n  "pins": { "flatcar/stable/x86_64": "1.2.3" } }\r\n';
  put(join(assetsPath, '.firesteel/pins.json'), text);
  t.equal(library().pinned(CURRENT, 'x86_64').version, '1.2.3');
});

t.test('a current folder that was filled by hand is used, and never mixed with a download', async (t) => {
  const { mirror, library, assetsPath } = await setUp(t, [CURRENT]);
  const assets = library();
  const { kernel, initrd } = assets.image(CURRENT, 'x86_64');
  put(join(assetsPath, kernel), 'kernel');
  t.equal(assets.presence(initrd), 'missing');
  await t.rejects(assets.open(initrd), /brought by hand/);
  put(join(assetsPath, initrd), 'initrd');
  await assets.fetch(CURRENT, 'x86_64');
  t.equal(String(await contents(assets.open(initrd))), 'initrd');
  t.strictSame(mirror.requests, []);
});

t.test('Container Linux says where its files go', async (t) => {
  const os = { name: 'container-linux', channel: 'stable', version: '2512.3.0' };
  const { library } = await setUp(t, [os]);
  const assets = library();
  const { kernel } = assets.image(os, 'x86_64');
  t.equal(assets.presence(kernel), 'missing');
  await t.rejects(assets.open(kernel), /assets\/coreos\/2512\.3\.0\/coreos_production_pxe\.vmlinuz: is missing/);
});

t.test('an assets folder that cannot be written is a Fault', async (t) => {
  const { mirror, library, assetsPath } = await setUp(t);
  await mirror.publishFlatcar();
  put(join(assetsPath, 'flatcar'), 'a file in the way');
  await t.rejects(library().open(KERNEL), { name: 'Fault', diagnostics: [{ hint: /may write it/ }] });
});

t.test('a loader comes from assets, else the system, else the release', async (t) => {
  const { mirror, library, assetsPath, data } = await setUp(t);
  const ipxeSha256 = await mirror.publishIpxe();
  const systemRoot = join(data, 'system');
  const assets = library({ systemRoot, anchors: { ipxeSha256 } });
  const loader = async (name) => (await contents(assets.openLoader(name)))?.toString();
  put(join(assetsPath, 'ipxe.efi'), 'own');
  put(join(assetsPath, 'pxelinux.0'), 'another');
  put(join(data, 'system/usr/share/ipxe/ipxe-x86_64.efi'), 'packaged');
  put(join(data, 'system/usr/share/ipxe/other.efi'), 'no loader of ours');
  t.equal(await loader('ipxe.efi'), 'own');
  t.equal(await loader('pxelinux.0'), 'another');
  rmSync(join(assetsPath, 'ipxe.efi'));
  t.equal(await loader('ipxe.efi'), 'packaged');
  for (const name of ['other.efi', 'autoexec.ipxe', '../system/other.efi', '']) t.equal(await loader(name), undefined);
  t.strictSame(mirror.requests, []);

  await t.rejects(library({ systemRoot }).openLoader('ipxe.pxe'), /failed verification.*01a526d4/);
  const names = ['undionly.kpxe', 'ipxe.pxe', 'snponly.efi'];
  t.strictSame(
    await Promise.all(names.map(loader)),
    names.map((name) => `x86_64/${name}`),
  );
  t.equal(await loader('ipxe-arm64.efi'), 'arm64/ipxe.efi');
  t.equal(mirror.count(IPXE_PATH), 2);
});

t.test('shim and GRUB come from assets, else the system, and are never downloaded', async (t) => {
  const { mirror, library, assetsPath, data } = await setUp(t);
  const assets = library({ systemRoot: data });
  const loader = async (name) => String(await contents(assets.openLoader(name)));
  put(join(data, 'usr/lib/shim/shimx64.efi'), 'unsigned');
  assets.prefetchLoader('shimx64.efi');
  await t.rejects(loader('shimx64.efi'), { name: 'Fault', diagnostics: [{ hint: /Install shim-signed/ }] });
  await t.rejects(loader('grubaa64.efi'), { diagnostics: [{ hint: /netboot-arm64/ }] });
  put(join(data, 'boot/efi/EFI/fedora/shimx64.efi'), 'Fedora');
  t.equal(await loader('shimx64.efi'), 'Fedora');
  put(join(assetsPath, 'shimx64.efi'), 'own');
  t.equal(await loader('shimx64.efi'), 'own');
  t.strictSame(mirror.requests, []);
});

t.test('a loader that is offered is downloaded ahead, once, unless that is forbidden', async (t) => {
  const { mirror, library, data } = await setUp(t);
  const options = { systemRoot: data, anchors: { ipxeSha256: await mirror.publishIpxe() } };
  const offline = library({ ...options, offline: true });
  offline.prefetchLoader('ipxe-arm64.efi');
  await offline.close();
  t.strictSame(mirror.requests, []);
  const assets = library(options);
  for (let offer = 0; offer < 50; offer++) assets.prefetchLoader('ipxe-arm64.efi');
  await until(() => assets.locateLoader('ipxe-arm64.efi').presence === 'present');
  t.equal(mirror.count(IPXE_PATH), 1);
});

t.test("Debian's package has every loader", needs({ '/usr/lib/ipxe/ipxe.efi': 'apt-get install ipxe' }), async (t) => {
  const assets = (await setUp(t)).library({ offline: true });
  for (const name of ['undionly.kpxe', 'ipxe.pxe', 'ipxe.efi', 'snponly.efi']) {
    t.ok((await contents(assets.openLoader(name))).equals(readFileSync(`/usr/lib/ipxe/${name}`)), name);
  }
});
