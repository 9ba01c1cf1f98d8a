import { rmSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Catalog } from '../../server/catalog/catalog.js';
import { watchCatalog } from '../../server/catalog/watch.js';
import { headline } from '../../server/source/diagnostic.js';
import { dataDirectory, macOf } from '../support/data.js';
import { eventually } from '../support/firesteel.js';

const IP = '192.0.2.21';
const group = (n, fields) => ({ profile: 'p', selector: { mac: macOf(n) }, ...fields });
const folderOf = (t, groups) =>
  dataDirectory(t, Object.fromEntries(groups.map((fields, index) => [`groups/${index}.json`, fields])));
const catalogOf = (t, ...groups) => new Catalog(folderOf(t, groups));
const errorsOf = (t, ...groups) =>
  catalogOf(t, ...groups)
    .diagnostics()
    .map(headline)
    .join('\n');

t.test('an unusable or repeated ip or hostname is an error at its line', async (t) => {
  for (const ip of ['192.0.2.021', '192.0.2.21/24', '127.0.0.1', '224.0.0.1', 'fd00::1']) {
    t.match(errorsOf(t, group(1, { ip })), `groups/0.json:6:9: "${ip}" is not an IPv4 address`);
  }
  t.match(errorsOf(t, group(1, { hostname: 'a;b' })), 'is not a host name');
  for (const selector of [{ mac: '52:54:00:*' }, { mac: [macOf(1), macOf(2)] }, { serial: 'X' }]) {
    t.match(errorsOf(t, group(1, { ip: IP, selector })), 'selects exactly one MAC');
  }
  t.match(
    errorsOf(t, group(1, { ip: IP }), group(2, { ip: IP })),
    /0.json.*1.json gives 192.0.2.21 to another.*\n.*1.json/,
  );
  t.match(errorsOf(t, group(1, { ip: IP }), group(1, { ip: '192.0.2.22' })), 'gives this machine 192.0.2.22');
});

t.test('a group with either and no selector is unreadable, not a catch-all', async (t) => {
  for (const fields of [{ hostname: 'node1' }, { IP }, { hostname: 7, selector: {} }]) {
    t.match(catalogOf(t, { profile: 'p', ...fields }).unreadableGroups(), [{ message: /would match machines/ }]);
  }
});

t.test("a machine's groups may share an address, and templates see both fields", async (t) => {
  const installed = { ip: IP, selector: { mac: macOf(1), os: 'installed' }, metadata: { hostname: 'not a name' } };
  const catalog = catalogOf(t, group(1, { ip: IP, hostname: 'node1' }), group(1, installed));
  t.strictSame(catalog.diagnostics(), []);
  t.equal(catalog.reservations.of(macOf(1)).hostname, 'node1');
  t.strictSame(catalog.allGroups()[0].metadata, { ip: IP, hostname: 'node1' });
});

t.test('a conflict ends when one of its files goes', async (t) => {
  const root = folderOf(t, [group(1, { ip: IP }), group(2, { ip: IP })]);
  const catalog = new Catalog(root);
  t.teardown(watchCatalog(catalog).close);
  t.ok(catalog.reservations.of(macOf(1)).problem);
  rmSync(join(root, 'groups/1.json'));
  await eventually(() => !catalog.reservations.of(macOf(1)).problem);
  rmSync(join(root, 'groups/0.json'));
  await t.resolves(eventually(() => !catalog.reservations.isFixed(IP)));
});
