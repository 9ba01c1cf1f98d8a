import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { Catalog } from '../../server/catalog/catalog.js';
import { createEditor } from '../../server/catalog/editor.js';
import { watchCatalog } from '../../server/catalog/watch.js';
import { folderWith, write } from '../grpc/setup.js';
import { bootServiceOf } from '../grpc/world.js';

const IGNITION = '{"ignition":{"version":"3.3.0"}}';
const bytes = (content) => () => Buffer.from(content);
const json = (value) => () => JSON.stringify(value);

function setUp(files = {}) {
  const data = folderWith(files);
  const catalog = new Catalog(data);
  const boot = bootServiceOf(catalog);
  const ignition = () => boot.answer('ignition', { labels: new Map(), address: '', rawQuery: '' }).outcome;
  return { data, catalog, editor: createEditor(catalog), ignition };
}

t.test('a config is kept byte for byte, and one that does not parse holds its machines', async (t) => {
  const { editor, ignition } = setUp({
    'groups/g.json': { profile: 'p' },
    'profiles/p.json': { ignition_id: 'a/b.ign' },
  });
  for (const broken of ['', '{"ignition":', [0xff, 0, 0xfe]]) {
    await editor.ignition.put('a/b.ign', bytes(`\ufeff${IGNITION}\r\n`));
    t.equal(ignition(), 'served');
    t.equal(String(editor.ignition.get('a/b.ign')), `\ufeff${IGNITION}\r\n`);
    await editor.ignition.put('a/b.ign', bytes(broken));
    t.equal(ignition(), 'held', 'and not the last good version');
    t.strictSame(editor.ignition.get('a/b.ign'), Buffer.from(broken));
  }
  await editor.ignition.put('a/b.ign', bytes(IGNITION));
  await editor.ignition.delete('a/b.ign');
  t.equal(ignition(), 'held');
});

t.test('puts to one file take turns, even past one that fails', async (t) => {
  const { editor, catalog } = setUp();
  const count = (present) => {
    const n = present ? JSON.parse(present.source.text).metadata.n + 1 : 1;
    return JSON.stringify({ profile: 'p', metadata: { n } });
  };
  const puts = Array.from({ length: 21 }, (_, index) => editor.groups.put('g', index === 5 ? json({}) : count));
  t.match((await Promise.allSettled(puts))[5], { reason: { reason: 'invalid', message: /"profile" is missing/ } });
  t.match(catalog.allGroups(), [{ metadata: { n: 20 } }]);
});

t.test('the watcher does not read a put again, nor a temporary file, but does see a later edit', async (t) => {
  const { editor, catalog, data } = setUp({ 'groups/old.json': { profile: 'p' }, 'ignition/old': '' });
  const watcher = watchCatalog(catalog, { leastPollMs: 600_000 });
  t.teardown(() => watcher.close());
  const scans = t.capture(catalog.groupFiles, 'scan', catalog.groupFiles.scan);
  const seen = [];
  for (const folder of catalog.folders) folder.listen({ changed: (name) => seen.push(name) });
  const ids = Array.from({ length: 30 }, (_, index) => `g${index}`);
  for (const id of ids) await editor.groups.put(id, json({ profile: 'p' }));
  await editor.ignition.put('big', bytes(Buffer.alloc(2 ** 23)));
  await editor.groups.delete('old');
  write(data, { 'groups/g0.json': { profile: 'by-hand' } });
  while (catalog.allGroups()[0].profile !== 'by-hand') await sleep(10);
  t.strictSame([...new Set(seen)], [...ids.map((id) => `${id}.json`), 'big', 'old.json']);
  t.equal(seen.filter((name) => name !== 'g0.json').length, ids.length + 1);
  t.equal(scans().length, 0);
  t.strictSame(readdirSync(join(data, 'ignition')), ['big', 'old']);
});

t.test('a name that would leave the folder or be ignored is refused', async (t) => {
  const { editor, data } = setUp();
  const everywhere = ['', '..', '../x', 'a/../../x', '/x', '.x', 'a\\b', 'a\0b', 'a\nb', 'é'.repeat(128)];
  for (const id of [...everywhere, 'a/b']) {
    await t.rejects(editor.profiles.put(id, json({})), { reason: 'invalid' });
    await t.rejects(editor.profiles.delete(id), { reason: 'invalid' });
  }
  for (const name of [...everywhere, 'x~', 'x.swp', '#x#', '4913', 'a/.git/x', 'a//b', 'a/', `${'a/'.repeat(32)}b`]) {
    await t.rejects(editor.generic.put(name, bytes('')), { reason: 'invalid' });
    t.throws(() => editor.generic.get(name), { reason: 'invalid' });
  }
  t.strictSame(readdirSync(data), []);
});

t.test('nothing is written through a link to outside the folder', async (t) => {
  const outside = folderWith({ file: 'theirs' });
  const { editor, data } = setUp({ 'generic/folder/own': '' });
  symlinkSync(outside, join(data, 'generic/away'));
  symlinkSync(join(outside, 'file'), join(data, 'generic/linked'));
  for (const name of ['away/file', 'away/new/file']) {
    await t.rejects(editor.generic.put(name, bytes('ours')), { message: /a link leads out/ });
  }
  await t.rejects(editor.generic.delete('away/file'), { message: /a link leads out/ });
  await editor.generic.put('linked', bytes('ours'));
  t.equal(String(editor.generic.get('linked')), 'ours');
  t.strictSame([readdirSync(outside), readFileSync(join(outside, 'file'), 'utf8')], [['file'], 'theirs']);

  await t.rejects(editor.generic.put('folder', bytes('')), { reason: 'blocked', message: /a folder has this name/ });
  await t.rejects(editor.generic.put('linked/x', bytes('')), { reason: 'blocked', message: /a file stands where/ });
  t.strictSame(readdirSync(join(data, 'generic')), ['away', 'folder', 'linked']);
});

t.test('a file is found by its id, whatever it is called', async (t) => {
  const { editor, data } = setUp({
    'groups/file.json': { id: 'other', profile: 'p' },
    'groups/upper.JSON': { profile: 'p' },
    'groups/twin1.json': { id: 'twin', profile: 'p' },
    'groups/twin2.json': { id: 'twin', profile: 'p' },
  });
  t.strictSame(
    editor.groups.list().map(({ id }) => id),
    ['other', 'twin1', 'twin2', 'upper'],
  );
  await t.rejects(editor.groups.put('twin', json({ profile: 'p' })), {
    reason: 'blocked',
    message: /both have the id/,
  });
  await editor.groups.put('upper', json({ profile: 'q' }));
  await editor.groups.put('other', json({ id: 'renamed', profile: 'q' }));
  t.throws(() => editor.groups.get('other'), { reason: 'absent' });
  await editor.groups.delete('renamed');
  t.strictSame(readdirSync(join(data, 'groups')), ['twin1.json', 'twin2.json', 'upper.JSON']);
});

t.test("a put keeps the file's mode", async (t) => {
  const { editor, data } = setUp({ 'generic/secret': '' });
  chmodSync(join(data, 'generic/secret'), 0o600);
  await editor.generic.put('secret', bytes('x'));
  t.equal(statSync(join(data, 'generic/secret')).mode & 0o777, 0o600);
});

t.test('a read-only directory says so, and still reads', async (t) => {
  const NOBODY = 65534;
  const { editor, data } = setUp({ 'groups/g.json': { profile: 'p' } });
  const setMode = (mode) => ['', 'groups'].map((name) => chmodSync(join(data, name), mode));
  const isRoot = process.geteuid() === 0;
  setMode(0o555);
  if (isRoot) process.seteuid(NOBODY);
  const results = await Promise.allSettled([
    editor.groups.put('g', json({ profile: 'q' })),
    editor.groups.delete('g'),
    editor.generic.put('x', bytes('')),
  ]);
  if (isRoot) process.seteuid(0);
  setMode(0o755);
  for (const { reason } of results) t.match(reason, { reason: 'blocked', message: /read-only/ });
  t.equal(editor.groups.get('g').source.text, '{"profile":"p"}');
});
