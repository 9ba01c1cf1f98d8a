import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { sharedBook } from '../../server/netboot/lease-book.js';
import { fault } from '../../server/source/diagnostic.js';
import { ABSENT, Conflict } from '../../server/store/store.js';
import { macOf } from '../support/data.js';
import { holds } from '../support/property.js';
import { leaseServer, NIC, stopClock } from './lease-server.js';

const [DISCOVER, REQUEST, DECLINE, RELEASE] = [1, 3, 4, 7];
const [A, B, C, FIXED] = ['192.0.2.100', '192.0.2.101', '192.0.2.102', '192.0.2.20'];
const server = NIC.address;

/** Stands in for etcd, which test/store/replica.test.ts runs. A replica reads the log only when it syncs or writes. */
function replicaOf(log) {
  const revisions = new Map();
  let [read, watcher] = [0, undefined];
  function catchUp() {
    if (store.isCut) throw fault(undefined, 'etcd is out of reach');
    while (read < log.length) {
      const records = log[read++].map(({ key, value }) => ({ key, value, revision: read }));
      for (const { key, value } of records) revisions.set(key, value ? read : ABSENT);
      watcher(records);
    }
  }
  const store = {
    isCut: false,
    isCurrent: () => !store.isCut,
    list: async () => [],
    sync: async () => catchUp(),
    async watch(_, given) {
      watcher = given;
    },
    async commit(changes) {
      catchUp();
      const stale = changes.find(({ key, ifRevision }) => (revisions.get(key) ?? ABSENT) !== ifRevision);
      if (stale) throw new Conflict(stale.key);
      log.push(changes);
      catchUp();
    },
  };
  return store;
}

function twoReplicas(t, options = {}) {
  const log = [];
  return Promise.all([0, 1].map(() => leaseServer(t, { ...options, store: replicaOf(log), openBook: sharedBook })));
}

t.test("another replica's write leaves offers and the count of declines as they are", async (t) => {
  const [a, b] = await twoReplicas(t, { ranges: [`${A}-192.0.2.110`] });
  t.equal((await a.ask(1, DISCOVER)).yiaddr, A);
  t.equal(await b.addressOf(2, { requested: B }), B);
  await a.store.sync();
  t.strictSame([await a.addressOf(3), await a.addressOf(1), await a.addressOf(2)], [C, A, B]);

  for (let n = 0; n < 5; n++) await a.ask(4, DECLINE, { requested: await a.addressOf(4), server });
  await b.store.sync();
  await b.addressOf(2);
  await a.store.sync();
  t.equal(await a.addressOf(4), undefined);
});

t.test('a replica that is cut off boots known machines, and promises no more than is stored', async (t) => {
  const wait = stopClock(t);
  const [a, b] = await twoReplicas(t, { groups: { 1: {}, 2: { ip: FIXED } } });
  const told = (ack) => [ack.yiaddr, ...[51, 58].map((code) => ack.option(code).readUInt32BE())];
  await a.lease(1);
  await b.store.sync();
  b.store.isCut = true;
  wait(2000);
  t.strictSame(told(await b.ask(1, REQUEST, { ciaddr: A, source: A })), [A, 1600, 800]);
  wait(600);
  t.strictSame(told(await b.lease(1)), [A, 1000, 500], 'after a reboot too');
  t.strictSame(told(await b.lease(2)), [FIXED, 3600, 1800]);

  t.equal(await b.ask(3, DISCOVER), undefined, 'no offer that it could not keep');
  t.match(b.log.at(-1), { msg: /cut off from etcd/, hint: /Another replica/ });
  wait(990);
  t.equal(await b.lease(1), undefined, 'nor the last moments of a lease');
  wait(10);
  t.equal(await b.ask(1, REQUEST, { ciaddr: A, source: A }), undefined);

  t.equal((await a.ask(1, REQUEST, { requested: C, server })).type, 'ack');
  t.equal(await b.ask(1, REQUEST, { requested: C }), undefined, 'no NAK for a lease that it has not heard of');
  b.store.isCut = false;
  await b.store.sync();
  t.strictSame(told(await b.ask(1, REQUEST, { requested: C })), [C, 3600, 1800]);
});

t.test('nor does it offer an address that was released, and at which another machine answers', async (t) => {
  const [a, b] = await twoReplicas(t, { ranges: [`${A}-${A}`], userOf: () => user });
  let user: string | undefined;
  await a.lease(1);
  await b.store.sync();
  b.store.isCut = true;
  await a.ask(1, RELEASE, { ciaddr: A, source: A, server });
  t.equal(await a.addressOf(2), A);
  user = macOf(2);
  t.equal(await b.ask(1, DISCOVER), undefined);
});

const step = fc.record({
  replica: fc.nat(1),
  client: fc.integer({ min: 1, max: 5 }),
  action: fc.constantFrom('lease', 'lease', 'renew', 'release', 'sync', 'cut'),
  seconds: fc.constantFrom(0, 0, 2, 100, 1800),
});

t.test('whichever replica is behind or cut off', async (t) => {
  const wait = stopClock(t);
  const property = fc.asyncProperty(fc.array(step, { maxLength: 60, size: 'max' }), async (steps) => {
    const held = new Map();
    const userOf = (asked) => [...held].flatMap(([n, { address }]) => (address === asked ? macOf(n) : []))[0];
    const replicas = await twoReplicas(t, { userOf });
    for (const { replica, client, action, seconds } of steps) {
      const { ask, lease, store } = replicas[replica];
      wait(seconds);
      for (const [holder, { until }] of held) if (until <= Date.now()) held.delete(holder);
      const using = held.has(client) && { ciaddr: held.get(client).address, source: held.get(client).address };
      if (action === 'cut') store.isCut = !store.isCut;
      if (action === 'sync') await store.sync().catch(() => {});
      if (action === 'release' && using) {
        held.delete(client);
        await ask(client, RELEASE, { ...using, server });
      }
      if (action === 'lease') held.delete(client);
      const reply = await (action === 'lease'
        ? lease(client)
        : action === 'renew' && using && ask(client, REQUEST, using));
      if (reply?.type !== 'ack') continue;
      for (const [other, { address }] of held) assert(other === client || address !== reply.yiaddr);
      held.set(client, { address: reply.yiaddr, until: Date.now() + reply.option(51).readUInt32BE() * 1000 });
    }
  });
  await holds(t, 'no two machines hold one address', property, 50);
});
