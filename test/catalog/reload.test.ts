import { mkdirSync, renameSync, rmSync, symlinkSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Catalog } from '../../server/catalog/catalog.js';
import { watchCatalog } from '../../server/catalog/watch.js';
import { dataDirectory, macOf, writeFiles } from '../support/data.js';
import { eventually } from '../support/firesteel.js';

const node = (profile) => ({ profile, selector: { mac: macOf(1) } });

/** With the poll out of the way, so that only the kernel's events can bring a change. */
function watched(t, root) {
  const catalog = new Catalog(root);
  const watcher = watchCatalog(catalog, { leastPollMs: 3_600_000 });
  t.teardown(() => watcher.close());
  const profile = () => catalog.groups.best({ labels: new Map([['mac', macOf(1)]]), address: '' })?.profile;
  const seen = [];
  catalog.onChange = () => seen.push(profile());
  return {
    catalog,
    seen,
    becomes: (expected) =>
      t.resolves(
        eventually(() => profile() === expected),
        `becomes ${expected}`,
      ),
  };
}

function relink(target, path) {
  symlinkSync(target, `${path}.tmp`);
  renameSync(`${path}.tmp`, path);
}

t.test('saves, in place and as editors make them', async (t) => {
  const root = dataDirectory(t, { 'groups/n.json': node('a'), 'groups/all.json': { profile: 'catch-all' } });
  const path = join(root, 'groups/n.json');
  const { seen, becomes } = watched(t, root);

  writeFiles(root, { 'groups/n.json': node('b') });
  await becomes('b');

  writeFiles(root, { 'groups/.n.json.tmp': node('c') });
  renameSync(join(root, 'groups/.n.json.tmp'), path);
  await becomes('c');

  renameSync(path, `${path}~`);
  writeFiles(root, { 'groups/n.json': node('d'), 'groups/.#n.json': 'lock', 'groups/n.json.bak': node('old') });
  await becomes('d');
  t.notOk(seen.includes('catch-all'), 'never the catch-all on the way');

  unlinkSync(path);
  await becomes('catch-all');
});

t.test('a file that is gone for a moment keeps its machines', async (t) => {
  const root = dataDirectory(t, { 'groups/n.json': node('a') });
  const { groupFiles } = new Catalog(root);
  unlinkSync(join(root, 'groups/n.json'));
  groupFiles.refresh('n.json');
  t.equal(groupFiles.loaded.size, 1);
  writeFiles(root, { 'groups/n.json': '' });
  groupFiles.refresh('n.json');
  groupFiles.forgetGone();
  t.equal(groupFiles.loaded.get('n.json').value.profile, 'a', 'and so does the empty file that comes next');
});

t.test('a data directory that is a link to a release', async (t) => {
  const root = dataDirectory(t, { 'v1/groups/n.json': node('a'), 'v2/groups/n.json': node('b') });
  symlinkSync('v1', join(root, 'current'));
  const { becomes } = watched(t, join(root, 'current'));
  relink('v2', join(root, 'current'));
  await becomes('b');
  writeFiles(root, { 'v2/groups/n.json': node('c') });
  await becomes('c');
});

t.test("a Kubernetes ConfigMap's swap", async (t) => {
  const root = dataDirectory(t, { 'groups/..1/n.json': node('a'), 'groups/..2/n.json': node('b') });
  symlinkSync('..1', join(root, 'groups/..data'));
  symlinkSync('..data/n.json', join(root, 'groups/n.json'));
  const { becomes } = watched(t, root);
  relink('..2', join(root, 'groups/..data'));
  await becomes('b');
});

t.test('a link to a file that is kept elsewhere', async (t) => {
  const root = dataDirectory(t, { 'repo/n.json': node('a'), 'repo/m.json': node('c') });
  mkdirSync(join(root, 'groups'));
  symlinkSync('../repo/n.json', join(root, 'groups/n.json'));
  const { becomes } = watched(t, root);
  writeFiles(root, { 'repo/n.json': node('b') });
  await becomes('b');
  relink('../repo/m.json', join(root, 'groups/n.json'));
  await becomes('c');
});

t.test('a folder that is made later, and one that is replaced', async (t) => {
  const root = dataDirectory(t);
  const { becomes } = watched(t, root);
  writeFiles(root, { 'groups/n.json': node('a') });
  await becomes('a');
  rmSync(join(root, 'groups'), { recursive: true });
  writeFiles(root, { 'groups/n.json': node('b') });
  await becomes('b');
  writeFiles(root, { 'groups/n.json': node('c') });
  await becomes('c');
});

t.test('a scan finds what no event told of, and survives a loop of links', async (t) => {
  const root = dataDirectory(t, { 'groups/n.json': node('a'), 'ignition/deep/x.bu': 'x' });
  symlinkSync('..', join(root, 'ignition/deep/up'));
  const catalog = new Catalog(root);
  const { generation } = catalog;
  for (const folder of catalog.folders) folder.scan();
  t.equal(catalog.generation, generation, 'nothing changed');
  writeFiles(root, { 'groups/n.json': node('longer') });
  catalog.groupFiles.scan();
  t.equal(catalog.allGroups()[0].profile, 'longer');
});
