import t from 'tap';
import { openEtcdStore } from '../../server/store/etcd-store.js';
import { Conflict } from '../../server/store/store.js';
import { ETCD_PROGRAMS, startEtcd, startRelay } from '../support/etcd.js';
import { eventually } from '../support/firesteel.js';
import { needs } from '../support/programs.js';
import { storeContract } from './contract.js';

t.test('a store in a cluster of three', needs(ETCD_PROGRAMS), async (t) => {
  const etcd = await startEtcd(t);
  let prefixes = 0;
  const newPrefix = () => `/${prefixes++}/`;
  async function open(t, prefix = newPrefix(), endpoints = etcd.endpoints) {
    const store = await openEtcdStore({ endpoints, prefix, keptEntries: 20 });
    t.teardown(() => store.close());
    return store;
  }
  /** One store behind a relay, and one that is not. */
  async function pair(t) {
    const [prefix, relay] = [newPrefix(), await startRelay(t, etcd.endpoints[0])];
    return { prefix, relay, far: await open(t, prefix, [relay.endpoint]), near: await open(t, prefix) };
  }

  storeContract(t, open);

  t.test('a commit past both limits of a transaction is seen whole', async (t) => {
    const { prefix, near, far } = await pair(t);
    const sizes = [];
    await far.watch('m/', (records) => sizes.push(records.length));
    const rows = Array.from({ length: 10_000 }, (_, n) => ({ key: `m/${n}`, value: 'é'.repeat(200) }));
    await t.rejects(near.commit([...rows, { key: 'x', value: 1, ifRevision: 7 }]), { name: 'Conflict' });
    await near.commit(rows);
    await eventually(() => sizes.length > 1);
    t.strictSame(sizes, [0, 10_000]);
    await near.close();
    t.ok(await etcd.control('get', `${prefix}snapshot`), 'a snapshot follows');
    t.strictSame(await (await open(t, prefix)).list(''), await near.list(''));
  });

  t.test('writers that race lose no update', async (t) => {
    const { near, far } = await pair(t);
    await near.put('n', 0);
    await far.sync();
    const addFive = async (store) => {
      for (let added = 0; added < 5; ) {
        const { value, revision } = await store.get('n');
        const lost = (thrown) => (thrown instanceof Conflict ? 0 : Promise.reject(thrown));
        added += await store.put('n', value + 1, { ifRevision: revision }).then(() => 1, lost);
      }
    };
    await Promise.all([near, far, near, far].map(addFive));
    await near.sync();
    t.equal((await near.get('n')).value, 20);
  });

  t.test('a long commit gets through a stream of short ones', async (t) => {
    const { near, far } = await pair(t);
    const rows = Array.from({ length: 10_000 }, (_, n) => ({ key: `m/${n}`, value: 'row'.repeat(8) }));
    let isDone = false;
    const long = far.commit(rows).finally(() => {
      isDone = true;
    });
    for (let n = 0; !isDone && n < 2000; n++) await near.put('short', n);
    t.ok(isDone);
    await long;
  });

  t.test('with a broken network', async (t) => {
    t.jobs = 4;
    t.test('a write whose answer is lost is made once', async (t) => {
      const { relay, near, far } = await pair(t);
      relay.cutAfter('only-once');
      t.equal(await far.put('k', 'only-once', { ifRevision: 0 }), 1);
      t.equal(await near.put('other', 1), 2);
    });

    t.test('a write whose fate cannot be learnt is reported as that', async (t) => {
      const { relay, far } = await pair(t);
      relay.cutAfter('in-doubt', { all: true });
      await t.rejects(far.put('k', 'in-doubt'), /not known whether the change was stored/);
      relay.mend();
      t.match(await eventually(() => far.get('k'), 60), { value: 'in-doubt', revision: 1 });
    });

    t.test(
      'a store that is cut off reads, refuses writes, and catches up past a compaction',

      async (t) => {
        const { prefix, relay, near, far } = await pair(t);
        await far.commit(['gone', 'kept'].map((key) => ({ key, value: 1 })));
        const seen = [];
        await far.watch('', (records) => seen.push(records.map(({ key, value }) => `${key}=${value}`).sort()));
        relay.cut();
        await t.rejects(far.put('refused', 1), /out of reach/);
        t.notOk(far.isCurrent());
        t.equal((await far.get('kept')).value, 1);

        await near.delete('gone');
        for (let n = 0; n <= 25; n++) await near.put('count', n);
        await near.put('long', 'x'.repeat(2 ** 20));
        await near.delete('long');
        await near.close();
        t.equal(await etcd.control('get', `${prefix}log/0000000000000002`), '', 'the log was cleared too');
        t.ok(await etcd.compact());
        relay.mend();
        await eventually(() => far.isCurrent(), 60);
        t.strictSame(seen.slice(1), [['count=25', 'gone=undefined']]);
        t.strictSame(await far.list(''), await near.list(''));
      },
    );

    t.test(
      'a store that is wiped from etcd is not forgotten, and a newer format is refused',

      async (t) => {
        const prefix = newPrefix();
        const store = await open(t, prefix);
        await store.put('k', 1);
        await etcd.control('del', '--prefix', prefix);
        await t.rejects(store.put('k', 2), /gone from etcd/);
        t.equal((await store.get('k')).value, 1);
        await (await open(t, prefix)).put('restored', 1);
        await eventually(() => store.get('restored'));
        t.equal(await store.get('k'), undefined);
        await etcd.control('put', `${prefix}snapshot`, '{"format":2}');
        await t.rejects(open(t, prefix), /format 2; this firesteel reads format 1/);
      },
    );
  });

  t.test('writes go on when the member in use, the leader, dies', async (t) => {
    const leader = await etcd.leader();
    const store = await open(t, newPrefix(), [etcd.endpoints[leader], ...etcd.endpoints.toSpliced(leader, 1)]);
    await store.put('before', 1);
    await etcd.members[leader].kill();
    await eventually(() => store.put('after', 2).catch(() => {}), 60);
    t.match(await store.list(''), [{ key: 'after' }, { key: 'before' }]);
  });
});
