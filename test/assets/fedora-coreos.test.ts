import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import t from 'tap';
import { contents, current, FEDORA, put, setUp } from './setup.js';

const OLDER = { ...FEDORA, version: '39.20240112.3.0' };

t.test('current comes from the index, whose locations are moved to the mirror', async (t) => {
  const { mirror, library } = await setUp(t, [current(FEDORA)]);
  const assets = library();
  for (const [arch, upstream] of Object.entries({ x86_64: 'x86_64', arm64: 'aarch64' })) {
    const release = mirror.publishFedora({ arch: upstream });
    for (const [part, path] of Object.entries(assets.image(current(FEDORA), arch))) {
      t.ok((await contents(assets.open(path))).equals(release[part].bytes), path);
      t.equal(assets.image(current(FEDORA), arch)[part], `fedora-coreos/${basename(release[part].path)}`);
    }
  }
  t.notOk(mirror.requests.some(({ path }) => path.endsWith('meta.json')));
});

t.test("an older version comes from its build's metadata, with or without an index", async (t) => {
  const { mirror, library } = await setUp(t, [OLDER]);
  const { kernel, rootfs } = mirror.publishFedora({ version: OLDER.version });
  mirror.publishFedora();
  const assets = library();
  const image = assets.image(OLDER, 'x86_64');
  t.equal(image.kernel, 'fedora-coreos/fedora-coreos-39.20240112.3.0-live-kernel-x86_64');
  t.ok((await contents(assets.open(image.kernel))).equals(kernel.bytes));
  mirror.files.delete('/streams/stable.json');
  t.ok((await contents(assets.open(image.rootfs))).equals(rootfs.bytes));
});

t.test('a tampered file is discarded', async (t) => {
  const { mirror, library, assetsPath } = await setUp(t, [FEDORA]);
  mirror.files.set(mirror.publishFedora().rootfs.path, Buffer.from('something else'));
  const assets = library();
  await t.rejects(assets.open(assets.image(FEDORA, 'x86_64').rootfs), /its SHA-256 is \w+, where the stream index has/);
  t.strictSame(readdirSync(join(assetsPath, 'fedora-coreos')), []);
});

t.test('an index that is unusable says so', async (t) => {
  const { mirror, library } = await setUp(t, [current(FEDORA)]);
  mirror.publishFedora();
  const good = mirror.files.get('/streams/stable.json').toString();
  const broken = ['<html>', 'null', good.replace('"release":"', '$&../'), good.replace('"sha256"', '"md5"')];
  for (const text of broken) {
    mirror.files.set('/streams/stable.json', Buffer.from(text));
    await t.rejects(library().fetch(current(FEDORA), 'x86_64'), /not JSON with a usable architectures\.x86_64/);
  }
  mirror.files.set('/streams/stable.json', Buffer.alloc(9_000_000));
  await t.rejects(library().fetch(current(FEDORA), 'x86_64'), /larger than/);
});

t.test('a kernel that was brought by hand may have either name', async (t) => {
  const { library, assetsPath } = await setUp(t, [FEDORA]);
  put(join(assetsPath, `fedora-coreos/fedora-coreos-${FEDORA.version}-live-kernel-x86_64`), 'mine');
  const assets = library({ offline: true });
  const { kernel } = assets.image(FEDORA, 'x86_64');
  t.equal(assets.presence(kernel), 'present');
  t.equal(String(await contents(assets.open(kernel))), 'mine');
});
