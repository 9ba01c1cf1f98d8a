import { rmSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { macOf, writeFiles } from '../support/data.js';
import { eventually } from '../support/firesteel.js';
import { GIB, inventoryWith, see } from './setup.js';

const sized = (n, gibibytes, more = {}) => ({ macs: [macOf(n)], capacity: { memoryBytes: gibibytes * GIB }, ...more });
const claim = (inventory, name, requirements = {}) => inventory.claims.create({ name, profile: 'p', requirements });

t.test('200 racing claims on 50 machines bind 50, also through two replicas', async (t) => {
  const { inventory, another } = await inventoryWith(t);
  await inventory.import(Array.from({ length: 50 }, (_, n) => sized(n, 8)));
  const replicas = [inventory, await another()];
  const claims = await Promise.all(Array.from({ length: 200 }, (_, n) => claim(replicas[n % 2], `c${n}`)));
  const bound = claims.flatMap(({ machine }) => machine ?? []);
  t.equal(bound.length, 50);
  t.equal(new Set(bound).size, 50);
  t.strictSame(replicas[0].claims.list(), (await another()).claims.list());
  t.match(claims.at(-1), { state: 'pending', reason: /of 50 enrolled, 50 claimed/ });
});

t.test('the smallest that fits is taken, and a claim that waits says why', async (t) => {
  const { inventory } = await inventoryWith(t);
  t.match(await claim(inventory, 'early', { virtual: false }), { state: 'pending', reason: 'no machine is enrolled' });
  await inventory.import([sized(1, 64), sized(2, 8), sized(3, 16, { zone: 'b' }), { macs: [macOf(4)] }, sized(5, 32)]);
  t.match(await claim(inventory, 'a', { minMemoryBytes: 9 * GIB }), { machine: macOf(3) });
  t.match(await claim(inventory, 'any'), { machine: macOf(2) });
  t.equal(
    (await claim(inventory, 'b', { labels: { zone: 'b' }, minMemoryBytes: 16 * GIB })).reason,
    'no available machine fits: of 3, 3 without the label zone=b, 1 not yet known to have 16 GiB of memory',
  );
  await inventory.claims.release('a');
  t.match(inventory.claims.get('b'), { state: 'bound', machine: macOf(3) });

  see(inventory, macOf(4));
  inventory.sightings.learn(macOf(4), {}, { cpus: 2, memoryBytes: 15.5 * GIB, virtual: false, disks: [], nics: [] });
  await inventory.claims.release('early');
  t.match(await claim(inventory, 'reported', { minMemoryBytes: 16 * GIB, virtual: false }), { machine: macOf(4) });
});

t.test('only an enrolled machine that no group names is taken', async (t) => {
  const { inventory, catalog, data } = await inventoryWith(t, {
    'groups/all.json': { profile: 'p' },
    'groups/mac.json': { profile: 'p', selector: { mac: macOf(11), os: 'installed' } },
    'groups/serial.json': { profile: 'p', selector: { serial: 'S2' } },
    'groups/name.json': { profile: 'p', selector: { name: 'three' } },
  });
  await inventory.import([{ macs: [macOf(1), macOf(11)] }, sized(2, 1), sized(3, 1, { name: 'three' })]);
  await inventory.add(sized(4, 1));
  see(inventory, macOf(2));
  see(inventory, macOf(5));
  inventory.sightings.learn(macOf(2), { serial: 'S2' });
  t.match(await claim(inventory, 'a'), { state: 'pending', reason: /3 named by a group/ });

  rmSync(join(data, 'groups/name.json'));
  catalog.groupFiles.scan();
  catalog.groupFiles.forgetGone();
  t.equal(await eventually(() => inventory.claims.get('a').machine), macOf(3));

  writeFiles(data, { 'groups/broken.json': '{ "selec' });
  catalog.groupFiles.scan();
  await inventory.enroll(macOf(4));
  t.match(await claim(inventory, 'b'), { state: 'pending', reason: /a group file is broken/ });
});

t.test('what is refused', async (t) => {
  const { inventory } = await inventoryWith(t);
  await inventory.import([sized(1, 1)]);
  const first = await claim(inventory, 'a');
  t.strictSame(await claim(inventory, 'a'), first, 'the same claim again is the same claim');
  await t.rejects(claim(inventory, 'a', { minCpus: 2 }), { reason: 'conflict' });
  await t.rejects(claim(inventory, '../b'), { reason: 'invalid' });
  await t.rejects(inventory.claims.create({ name: 'b', profile: 'q' }), {
    reason: 'invalid',
    message: /no profile "q"/,
  });
  await t.rejects(inventory.claims.release('b'), { reason: 'absent' });
  await t.rejects(inventory.forget(macOf(1)), { reason: 'conflict' });

  await inventory.update(macOf(1), { macs: [macOf(2)] });
  t.match(inventory.claims.get('a'), { machine: macOf(2) }, 'a claim follows a machine whose NIC is replaced');
  await inventory.reinstall(macOf(2));
  await inventory.claims.release('a');
  t.match(inventory.get(macOf(2)), { state: 'available', armedAt: undefined });
});
