import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { holds } from '../support/property.js';
import { contents, KERNEL, put, setUp } from './setup.js';

t.test('only public regular files are opened', async (t) => {
  const { library, assetsPath, data } = await setUp(t);
  put(join(assetsPath, 'a/b'), 'public');
  put(join(data, 'disk/big'), 'public');
  for (const path of ['assets/.hidden/x', 'assets/a/.x', 'disk/.x', 'state/x', 'groups/x', 'vault/x', 'x']) {
    put(join(data, path), 'secret');
  }
  execFileSync('mkfifo', [join(assetsPath, 'fifo')]);
  const links = {
    disk: '../disk',
    up: '..',
    state: '../state',
    token: '../state/x',
    vault: '../vault',
    dot: '.hidden',
    loop: 'loop',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(assetsPath, name));
  const assets = library({ privatePaths: [join(data, 'vault')] });
  const read = async (path) => (await contents(assets.open(path)))?.toString();

  for (const path of ['a/b', '//a///b', 'disk/big']) t.equal(await read(path), 'public', path);
  const refused = ['', 'a', 'a/b/', 'a/b/c', 'a/b\0', 'a/../a/b', '../x', 'a/.x', 'fifo', 'loop', 'n'.repeat(5000)];
  for (const path of [...refused, 'up/x', 'up/groups/x', 'state/x', 'token', 'vault/x', 'dot/x', 'disk/.x']) {
    t.equal(await read(path), undefined, JSON.stringify(path.slice(0, 20)));
  }

  const names = [
    ...Object.keys(links),
    'a',
    'b',
    'x',
    '.x',
    'big',
    'assets',
    'groups',
    '.hidden',
    '..',
    '.',
    '',
    '..\\',
  ];
  const paths = fc.array(fc.constantFrom(...names), { maxLength: 5 }).map((parts) => parts.join('/'));
  const property = fc.asyncProperty(paths, async (path) => {
    const text = await read(path);
    assert.notEqual(text, 'secret');
    assert.equal(assets.presence(path), text ? 'present' : 'missing');
  });
  await holds(t, 'no path reaches a secret', property, 2000);
});

t.test('state stays private inside the assets folder, and assets serve inside state', async (t) => {
  const { library, data } = await setUp(t);
  put(join(data, 'state/token'), 'secret');
  put(join(data, 'state/assets/k'), 'public');
  const privatePaths = [join(data, 'state')];
  t.equal(await library({ assetsPath: data, privatePaths }).open('state/token'), undefined);
  t.equal(await library({ assetsPath: join(data, 'state'), privatePaths }).open('token'), undefined);
  t.equal(
    String(await contents(library({ assetsPath: join(data, 'state/assets'), privatePaths }).open('k'))),
    'public',
  );
});

t.test('a download follows a link to another disk', async (t) => {
  const { mirror, library, assetsPath, data } = await setUp(t);
  const { kernel } = await mirror.publishFlatcar();
  for (const folder of ['real', 'disk']) mkdirSync(join(data, folder));
  symlinkSync('real', assetsPath);
  symlinkSync('../disk', join(assetsPath, 'flatcar'));
  t.ok((await contents(library().open(KERNEL))).equals(kernel.bytes));
  t.ok(existsSync(join(data, KERNEL.replace('flatcar', 'disk'))));
});

t.test('the identity changes with the bytes', async (t) => {
  const { library, assetsPath } = await setUp(t);
  const assets = library();
  const identity = async () => {
    const asset = await assets.open('k');
    await asset.handle.close();
    return asset.identity;
  };
  put(join(assetsPath, 'k'), 'one');
  const first = await identity();
  t.equal(await identity(), first);
  put(join(assetsPath, 'new'), 'two');
  renameSync(join(assetsPath, 'new'), join(assetsPath, 'k'));
  t.not(await identity(), first);
});
