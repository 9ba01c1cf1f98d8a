import fc from 'fast-check';
import t from 'tap';
import { begin, finish } from '../../server/inventory/installs.js';
import { addStep, bootsOf } from '../../server/inventory/timeline.js';
import { macOf } from '../support/data.js';
import { eventually } from '../support/firesteel.js';
import { inventoryWith, see } from './setup.js';

t.test('a machine is found by name or any MAC, and has the boots of all', async (t) => {
  const { inventory, another } = await inventoryWith(t);
  const events = [];
  inventory.subscribe((event) => events.push(event));
  for (const n of [1, 2]) see(inventory, macOf(n));
  t.match(inventory.list(), [{ state: 'discovered' }, { state: 'discovered' }]);
  await inventory.update('52-54-00-00-00-01', {
    name: 'Node1',
    macs: [macOf(2), macOf(1)],
    labels: { a: '1', b: '2' },
  });
  await inventory.update('node1', { labels: { a: null }, zone: 'z' });
  await inventory.sightings.flush();
  const reopened = await another();
  t.equal(reopened.list().length, 1);
  t.match(reopened.get(macOf(2)), { id: macOf(1), state: 'registered', zone: 'z', boots: { length: 2 } });
  t.strictSame(reopened.get('NODE1').labels, { b: '2' });
  await eventually(() => events.some(({ type, id }) => type === 'machine-removed' && id === macOf(2)));

  await t.rejects(inventory.add({ macs: [macOf(2)] }), { reason: 'conflict' });
  await t.rejects(inventory.add({ macs: [macOf(3)], name: 'node1' }), { reason: 'conflict' });
  for (const patch of [{ labels: { mac: 'x' } }, { labels: { a: 'x\ny' } }, { name: macOf(9) }, { macs: [] }]) {
    await t.rejects(inventory.update('node1', patch), { reason: 'invalid' });
  }
  await inventory.forget('node1');
  t.strictSame([inventory.list(), (await another()).list()], [[], []]);
});

t.test('an import is all or nothing, and names each entry that is wrong', async (t) => {
  const { inventory } = await inventoryWith(t);
  const entry = (n, name) => ({ macs: [macOf(n)], name });
  await inventory.add({ ...entry(1, 'a'), zone: 'z' });
  await t.rejects(inventory.import([entry(2, 'b'), { macs: ['nonsense'] }]), {
    reason: 'invalid',
    problems: [{ index: 1, message: /"nonsense" is not a MAC/ }],
  });
  await t.rejects(inventory.import([entry(2, 'a'), entry(3, 'c'), entry(3, 'd'), entry(4, 'C')]), {
    problems: [{ index: 0 }, { index: 2 }, { index: 3 }],
  });
  t.equal(inventory.list().length, 1);
  t.strictSame(await inventory.import([entry(2, 'a'), entry(1, 'b')]), { added: 1, updated: 1 });
  t.match(inventory.get('b'), { id: macOf(1), zone: 'z', state: 'available' });
});

t.test('made-up MACs push out only strangers, from memory and from the disk', async (t) => {
  const files = { 'groups/g.json': { profile: 'p', selector: { mac: macOf(3) } } };
  const { inventory, store } = await inventoryWith(t, files, { limits: { count: 100, bytes: 50_000 } });
  for (const n of [1, 2, 3, 4]) see(inventory, macOf(n));
  await inventory.update(macOf(1), { name: 'mine' });
  await inventory.records.change(() => begin(inventory, macOf(2), 'token', { profile: 'p', disk: '/dev/sda' }));
  for (const detail of ['short', 'long'.repeat(1000)]) {
    for (let n = 10; n < 2000; n++) {
      for (const step of ['offer', 'loader', 'script']) see(inventory, macOf(n), step, { detail });
      if (n % 50 === 0) await inventory.sightings.flush();
    }
    for (const _ of [1, 2]) await inventory.sightings.flush();
    const stored = await store.list('sightings/');
    t.ok(stored.length <= 103 && JSON.stringify(stored).length < 65_000);
    t.equal(stored.length, inventory.list().length);
  }
  for (const n of [1, 2, 3]) t.equal(inventory.get(macOf(n)).boots.length, 1);
  t.throws(() => inventory.get(macOf(4)), { reason: 'absent' });
});

t.test('a timeline folds repeats, stays short and falls into boots', async (t) => {
  const steps = [];
  const story =
    'offer loader offer script:held script:held script kernel ignition done offer script:local script:local';
  for (const [time, word] of story.split(' ').entries()) {
    const [step, outcome = 'ok'] = word.split(':');
    addStep(steps, { step, outcome }, time * 1000);
  }
  t.match(bootsOf(steps), [
    { outcome: 'local', steps: [{ step: 'offer' }, { count: 2 }] },
    { outcome: 'done', steps: { length: 8 } },
  ]);
  for (let n = 0; n < 1000; n++) addStep(steps, { step: 'script', outcome: 'refused', detail: `${n}`.repeat(500) }, n);
  t.ok(JSON.stringify(steps).length < 20_000);
});

t.test('whatever installers and operators do, each wipe has an arming of its own', async (t) => {
  const { inventory } = await inventoryWith(t);
  const action = fc.tuple(fc.constantFrom('arm', 'cancel', 'begin', 'installed', 'failed'), fc.nat(3));
  let machines = 0;
  const property = fc.asyncProperty(fc.array(action, { maxLength: 15 }), async (actions) => {
    const mac = macOf(machines++);
    await inventory.add({ macs: [mac] });
    const run = () => inventory.records.byMac.get(mac).record.install?.run;
    let isArmed = false;
    let holder: string | undefined;
    for (const [verb, n] of actions) {
      const token = `token${n}`;
      if (verb === 'arm' || verb === 'cancel') {
        await inventory.reinstall(mac, { cancel: verb === 'cancel' });
        isArmed = verb === 'arm';
        if (isArmed) holder = undefined;
      } else if (verb === 'begin') {
        await inventory.records.change(() => begin(inventory, mac, token, { profile: 'p', disk: '/dev/sda' }));
        if (holder !== token && (run()?.mayWipe ?? false) !== isArmed) return false;
        [isArmed, holder] = [false, run() && token];
      } else {
        const report = inventory.records.change(() => finish(inventory, mac, token, { state: verb }));
        const isTaken = await report.then(() => true).catch(() => false);
        if (isTaken !== (holder === token)) return false;
        if (isTaken) holder = undefined;
      }
    }
    return true;
  });
  await t.resolves(fc.assert(property, { seed: 6, numRuns: 60 }));
});
