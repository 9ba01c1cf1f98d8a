import { status } from '@grpc/grpc-js';
import t from 'tap';
import { parseRange } from '../../server/app/dhcp-flags.js';
import { dhcpSettings } from '../../server/app/dhcp-settings.js';
import { createEditor } from '../../server/catalog/editor.js';
import { mirrorCatalog } from '../../server/catalog/mirror.js';
import { sharedBook } from '../../server/netboot/lease-book.js';
import { openEtcdStore } from '../../server/store/etcd-store.js';
import { connect, makeTls } from '../grpc/setup.js';
import { leaseServer, NIC } from '../netboot/lease-server.js';
import { dataDirectory, macOf, profileIn } from '../support/data.js';
import { ETCD_PROGRAMS, startEtcd, startRelay } from '../support/etcd.js';
import { eventually } from '../support/firesteel.js';
import { needs } from '../support/programs.js';
import { copy, FILES, startReplica } from './fleet.js';

const INSTALLING = {
  'profiles/node.json': { os: { name: 'flatcar', version: '1.2.3' }, install: { disk: '/dev/sda' } },
  'groups/nodes.json': { profile: 'node', selector: { mac: [macOf(2), macOf(3)] } },
};
const TOKEN = 'a'.repeat(64);

async function report({ origin }, what, n) {
  const body = new URLSearchParams({ token: TOKEN, profile: 'node', disk: '/dev/sda' });
  return (await fetch(`${origin}/report/${what}?mac=${macOf(n)}`, { method: 'POST', body })).status;
}

t.test('two replicas', needs(ETCD_PROGRAMS), async (t) => {
  const etcd = await startEtcd(t);
  async function twoStores(t, prefix) {
    const stores = await Promise.all([0, 1].map((n) => openEtcdStore({ endpoints: etcd.endpoints.slice(n), prefix })));
    t.teardown(() => Promise.all(stores.map((store) => store.close())));
    return stores;
  }

  t.test('serve one fleet, and one that is cut off does no harm', async (t) => {
    const relay = await startRelay(t, etcd.endpoints[0]);
    const [a, b] = await Promise.all([
      startReplica(t, etcd.url('fleet')),
      startReplica(t, `etcd://${relay.endpoint}/fleet`),
      copy('push', etcd.url('fleet'), dataDirectory(t, { ...FILES, ...INSTALLING })),
    ]);
    const profileAt = async (replica) => profileIn((await replica.script(1)).body);
    for (const replica of [a, b]) await eventually(async () => (await profileAt(replica)) === 'worker');

    const { etag } = await a.api('GET', '/groups/one');
    const text = (n) => JSON.stringify({ ...FILES['groups/one.json'], profile: 'db', metadata: { n } });
    const saves = await Promise.all(
      [a, b].map(({ api }, n) => api('PUT', '/groups/one', { text: text(n) }, { 'if-match': etag })),
    );
    t.strictSame(saves.map(({ status }) => status).sort(), [200, 412], 'of two edits of one version, one is saved');
    t.strictSame(await Promise.all([a, b].map(profileAt)), ['db', 'db']);

    t.strictSame(
      [await report(a, 'begin', 2), await report(b, 'done', 2)],
      [200, 200],
      'an install may change replica',
    );
    await a.script(9);
    t.ok(
      await eventually(async () => (await b.api('GET', `/machines/${macOf(9)}`)).status === 200),
      'sightings are shared',
    );
    await eventually(async () => /firesteel=install/.test((await b.script(3)).body));

    relay.cut();
    t.strictSame([await report(a, 'begin', 3), await report(a, 'done', 3)], [200, 200]);
    t.equal(await report(b, 'begin', 3), 503, 'no installer may begin, from the first moment');
    await b.logged(/^cut off/);
    t.notMatch((await b.script(3)).body, /firesteel=install/);
    t.equal((await b.get(`/ignition?mac=${macOf(3)}&firesteel=install`)).status, 503);
    t.equal(await profileAt(b), 'db');
    t.match(
      await b.script(2),
      { status: 200, body: (await a.script(2)).body },
      'an installed machine goes to its disk',
    );
    t.match(await b.api('POST', '/claims', { name: 'c', profile: 'db' }), {
      status: 503,
      body: { message: /out of reach/ },
    });
    t.match(await b.api('PUT', '/groups/new', { text: text(0) }), { status: 503 });

    relay.mend();
    await b.logged(/etcd is back/);
    t.ok(await eventually(async () => (await b.api('GET', `/machines/${macOf(3)}`)).body.state === 'installed'));

    const machines = Array.from({ length: 10_000 }, (_, n) => ({
      macs: [macOf(100 + n)],
      labels: { note: 'x'.repeat(60) },
    }));
    t.match(await a.api('POST', '/machines/import', { machines }), { status: 200, body: { added: 10_000 } });
    t.ok(await eventually(async () => (await b.api('GET', `/machines/${macOf(10_099)}`)).status === 200));
    b.child.kill('SIGTERM');
    t.equal((await b.exited)[0], 0);
  });

  t.test('take puts over gRPC, and refuse them as unavailable once the store is gone', async (t) => {
    const tls = await makeTls();
    const files = ['--ca-file', `${tls}/ca.crt`, '--cert-file', `${tls}/server.crt`, '--key-file', `${tls}/server.key`];
    const start = async () => {
      const replica = await startReplica(t, etcd.url('grpc'), ['--rpc-address', '127.0.0.1:0', ...files]);
      const { call, close } = connect(replica.ready.grpc.split(':')[1], tls);
      t.teardown(close);
      return { ...replica, call };
    };
    const [a, b] = await Promise.all([start(), start()]);
    const config = Buffer.of(0xff, 0, 0xfe);
    await a.call('GroupPut', { group: { id: 'one', profile: 'db', selector: { mac: macOf(1) } } });
    await a.call('GenericPut', { name: 'bytes', config });
    await b.call('ProfilePut', { profile: { id: 'db', ...FILES['profiles/db.json'] } });
    t.equal(profileIn((await b.script(1)).body), 'db', 'a put builds on those that another replica took');
    t.strictSame(await b.call('GenericGet', { name: 'bytes' }), { config });
    await a.call('ProfileDelete', { id: 'db' });
    await t.rejects(b.call('ProfileDelete', { id: 'db' }), { code: status.NOT_FOUND });

    await etcd.control('del', '--prefix', '/grpc/');
    await t.rejects(a.call('GroupDelete', { id: 'one' }), { code: status.UNAVAILABLE, details: /gone from etcd/ });
    t.has(await a.call('GroupGet', { id: 'one' }), { group: { profile: 'db' } });
  });

  t.test('store no file that a folder could not hold', async (t) => {
    const open = async (store) => {
      const mirror = await mirrorCatalog({ store, root: `${dataDirectory(t)}/mirror`, onError: t.error });
      return createEditor(mirror.catalog, mirror).ignition;
    };
    const [a, b] = await Promise.all((await twoStores(t, '/files/')).map(open));
    const content = () => Buffer.from('text');
    await a.put('x/y', content);
    await t.rejects(b.put('x', content), /a folder has this name/);
    await t.rejects(b.put('x/y/z', content), /a file stands where/);
    await b.delete('x/y');
    await t.rejects(a.delete('x/y'), /no such file/);
    await a.put('x', content);
    t.equal(String(a.get('x')), 'text');
  });

  t.test('never lease one address twice', async (t) => {
    const ranges = ['192.0.2.100-192.0.2.139'];
    const options = {
      settings: dhcpSettings({ dhcpRange: ranges.map(parseRange) }, NIC),
      assignments: { isFixed: () => false, of: () => ({ addresses: [] }) },
      isAlone: () => true,
    };
    const open = async (store) =>
      leaseServer(t, { settings: options.settings, store, book: await sharedBook(store, options) });
    const servers = await Promise.all((await twoStores(t, '/leases/')).map(open));
    let refusals = 0;
    async function leaseFor(n) {
      const reply = await servers[n % 2].lease(n);
      if (reply?.type === 'nak') refusals++;
      return reply?.type === 'ack' && reply.yiaddr;
    }
    const addresses = await Promise.all(Array.from({ length: 30 }, (_, n) => eventually(() => leaseFor(n), 90)));
    t.equal(new Set(addresses).size, 30);
    t.ok(refusals > 0, 'they did race');
    await servers[1].store.sync();
    t.match(
      await servers[1].ask(0, 3, { ciaddr: addresses[0] }),
      { type: 'ack', yiaddr: addresses[0] },
      'either renews',
    );
  });
});
