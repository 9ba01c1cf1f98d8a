import fs, { symlinkSync, unlinkSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import t from 'tap';
import { Catalog } from '../../server/catalog/catalog.js';
import { filesOf } from '../../server/catalog/stored-files.js';
import { dataDirectory } from '../support/data.js';

const textOf = (catalog, folder, name) =>
  catalog
    .template(folder, { name, at: () => ({ file: 'profiles/p.json' }) })
    .render({})
    .map(({ text }) => text)
    .join('');

t.test('a link that leads out of a folder of configs is entered only for a config that is named', async (t) => {
  const root = dataDirectory(t, { 'usr/lib/x': 'x', 'common/a': 'A', 'generic/real/b': 'B' });
  for (const [name, target] of Object.entries({ usr: '../usr', common: '../common', alias: 'real' })) {
    symlinkSync(target, join(root, 'generic', name));
  }
  const catalog = new Catalog(root);
  t.equal(textOf(catalog, 'generic', 'common/a'), 'A');
  t.strictSame([...catalog.configFiles.generic.names()].sort(), ['alias/b', 'common/a', 'real/b']);
});

t.test('a tree follows its links as they come, change and go', async (t) => {
  const root = dataDirectory(t, { 'ignition/tree/file': '' });
  const [catalog, link] = [new Catalog(root), join(root, 'ignition/tree/masked.service')];
  const targets = () => {
    catalog.configFiles.ignition.scan();
    return catalog.localFiles.tree('tree').flatMap(({ target }) => target ?? []);
  };
  t.strictSame(targets(), []);
  symlinkSync('/dev/null', link);
  t.strictSame(targets(), ['/dev/null']);
  unlinkSync(link);
  symlinkSync('nowhere', link);
  t.strictSame(targets(), ['nowhere']);
  unlinkSync(link);
  t.strictSame(targets(), []);
});

t.test("a tree leaves out editors' temporary files", async (t) => {
  const names = ['.profile', '.profile~', 'etc/.motd.swp', 'etc/motd'];
  const root = dataDirectory(t, Object.fromEntries(names.map((name) => [`ignition/tree/${name}`, ''])));
  const paths = new Catalog(root).localFiles.tree('tree').map(({ path }) => path);
  t.strictSame(paths, ['.', '.profile', 'etc', 'etc/motd']);
});

t.test('a subfolder that cannot be listed hides no other file, and is named', async (t) => {
  const root = dataDirectory(t, { 'generic/a': 'A', 'generic/lost+found/b': 'B', 'generic/z': 'Z' });
  // Modes do not stop root, as whom the tests may run.
  const { readdirSync } = fs;
  t.teardown(syncBuiltinESMExports);
  t.capture(fs, 'readdirSync', (path, options) => {
    if (path.includes('lost+found')) throw Object.assign(new Error('permission denied'), { code: 'EACCES' });
    return readdirSync(path, options);
  });
  syncBuiltinESMExports();
  const catalog = new Catalog(root);
  t.equal(textOf(catalog, 'generic', 'a') + textOf(catalog, 'generic', 'z'), 'AZ');
  t.throws(() => textOf(catalog, 'generic', 'lost+found/b'), { message: 'generic/lost+found/: permission denied' });
});

t.test("a store gets what a config's link leads to, but never what a tree's does", async (t) => {
  const root = dataDirectory(t, { secret: 'S', 'ignition/etc/a': '', 'profiles/p.json': { ignition_id: 'etc/own' } });
  symlinkSync('../../secret', join(root, 'ignition/etc/own'));
  t.equal(filesOf(new Catalog(root)).get('catalog/ignition/etc/own').content, 'S');
  symlinkSync('nowhere', join(root, 'ignition/top'));
  t.throws(() => filesOf(new Catalog(root)), { name: 'Fault', message: 'ignition/top: cannot be read (ENOENT)' });
  symlinkSync('../../secret', join(root, 'ignition/etc/shadow'));
  t.throws(() => filesOf(new Catalog(root)), { name: 'Fault', message: /^ignition\/etc\/shadow: this is a link/ });
});
