import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { decodeMessage } from '../../server/dhcp/message.js';
import { firmware, ipxe, rawRequest } from '../dhcp/requests.js';
import { createNamespace, NAMESPACE_PROGRAMS } from '../support/namespace.js';
import { needs } from '../support/programs.js';

const HOST = fileURLToPath(new URL('proxy-host.ts', import.meta.url));
const EVERYONE = '255.255.255.255';
const STRANGER = '52:54:00:00:00:02';
const RETRY_MS = 250;
const namespaces = needs(NAMESPACE_PROGRAMS, { root: true });

/** Plugs a namespace into a new interface of the host. With no address, it sends from 0.0.0.0 as firmware does. */
function plug(host, peer, name, hostAddress, peerAddress) {
  host.ip(`link add ${name} type veth peer name eth0 netns ${peer.id}`, `address add ${hostAddress}/24 dev ${name}`);
  host.ip(`link set ${name} up`);
  peer.ip('link set eth0 up', ...(peerAddress ? [`address add ${peerAddress}/24 dev eth0`] : []));
  peer.ip('route add default dev eth0');
}

async function createHost(t, clientAddress) {
  const [host, lan] = await Promise.all([createNamespace(t), createNamespace(t)]);
  plug(host, lan, 'lan_0', '192.0.2.1', clientAddress);
  return { host, lan };
}

async function startProxy(host, ...words) {
  const proxy = host.start(process.execPath, [...process.execArgv, HOST, 'lan_0', ...words]);
  await proxy.until(/"msg":"ready"|"level":50.*\n/);
  return proxy;
}

let lastXid = 0;

/** Sends a request until `hearer` gets a reply to it, as clients do. */
function exchange(socket, request, port = 67, address = EVERYONE, hearer = socket) {
  const xid = ++lastXid;
  const send = () => socket.send(rawRequest({ xid, options: firmware(0), ...request }), port, address);
  const retries = setInterval(send, RETRY_MS).unref();
  send();
  return new Promise((resolve) => {
    hearer.on('message', function hear(bytes, from) {
      const reply = decodeMessage(bytes);
      if (reply.xid !== xid || reply.op !== 2) return;
      clearInterval(retries);
      hearer.off('message', hear);
      resolve({ ...reply, from: `${from.address}:${from.port}` });
    });
  });
}

function collect(...sockets) {
  const heard = [];
  for (const socket of sockets) socket.on('message', (bytes) => heard.push(decodeMessage(bytes)));
  return heard;
}

const send = (socket, bytes, port, address) => new Promise((sent) => socket.send(bytes, port, address, sent));

t.test('a plain BIOS ROM is led to iPXE, and iPXE to the script', namespaces, async (t) => {
  const { host, lan } = await createHost(t);
  const proxy = await startProxy(host);
  const [client, pxeClient] = await Promise.all([lan.udpSocket(68), lan.udpSocket(4011)]);
  const offer = { from: '192.0.2.1:67', yiaddr: '0.0.0.0', siaddr: '192.0.2.1', file: 'undionly.kpxe' };
  t.has(await exchange(client, {}), offer, 'while it has no address');

  lan.ip('address add 192.0.2.50/24 dev eth0');
  for (const socket of [client, pxeClient]) {
    const request = { type: 3, ciaddr: '192.0.2.50' };
    t.has(await exchange(socket, request, 4011, '192.0.2.1'), { ...offer, from: '192.0.2.1:4011' });
  }

  for (const length of [0, 1, 239, 241, 1400, 9000]) {
    const bytes = Buffer.concat([rawRequest().subarray(0, 240), Buffer.alloc(9000, 200)], length);
    for (const port of [67, 4011]) await send(client, bytes, port, '192.0.2.1');
  }
  await proxy.until(/cut short/);
  t.has(await exchange(client, { options: ipxe(0) }), { file: 'http://192.0.2.1:8080/boot.ipxe' }, 'after rubbish');
  t.equal(await proxy.stop('SIGUSR2'), 0, 'closing it leaves nothing running');
});

t.test('a relay gets the offer for a machine on another subnet', namespaces, async (t) => {
  const { host, lan: router } = await createHost(t, '192.0.2.254');
  router.ip('address add 198.51.100.1/24 dev lo');
  host.ip('route add 198.51.100.0/24 via 192.0.2.254');
  await startProxy(host);
  const [near, far] = await Promise.all([router.udpSocket(67, '192.0.2.254'), router.udpSocket(67, '198.51.100.1')]);
  const offer = await exchange(near, { giaddr: '198.51.100.1' }, 67, '192.0.2.1', far);
  t.has(offer, { from: '192.0.2.1:67', giaddr: '198.51.100.1', siaddr: '192.0.2.1' });
  t.has(await exchange(far, { type: 3 }, 4011, '192.0.2.1'), { from: '192.0.2.1:4011' }, 'and the machine is routed');
});

t.test('replies that wait for relays that are gone hold up no broadcast offer', namespaces, async (t) => {
  const { host, lan } = await createHost(t, '192.0.2.50');
  // The kernel then holds those replies for an hour, not for three seconds.
  host.ip('ntable change name arp_cache dev lan_0 retrans 1200000');
  await startProxy(host);
  const client = await lan.udpSocket(68);
  for (let gone = 100; gone < 200; gone++) {
    const request = rawRequest({ mac: STRANGER, giaddr: `192.0.2.${gone}`, options: firmware(0) });
    for (let copy = 0; copy < 100; copy++) client.send(request, 67, '192.0.2.1');
    await exchange(client, {}, 67, '192.0.2.1');
  }
  t.has(await exchange(client, {}), { file: 'undionly.kpxe' });
});

for (const mode of ['with-ipv6', 'without-ipv6']) {
  t.test(`a machine on another NIC gets nothing from 67 or 4011, ${mode}`, namespaces, async (t) => {
    const { host, lan } = await createHost(t, '192.0.2.50');
    const other = await createNamespace(t);
    plug(host, other, 'wan0', '203.0.113.1');
    host.ip('route add default dev wan0');
    const proxy = await startProxy(host, mode);
    const client = await lan.udpSocket(68);
    const strangers = await Promise.all([68, 67, 4011].map((port) => other.udpSocket(port)));
    const [heard, overheard] = [collect(...strangers), collect(client)];

    async function knock(addresses, fields) {
      for (const address of addresses) {
        for (const [type, port] of [
          [1, 67],
          [3, 4011],
        ]) {
          const request = rawRequest({ mac: STRANGER, type, options: firmware(0), ...fields });
          for (const stranger of strangers) await send(stranger, request, port, address);
        }
      }
    }
    await knock([EVERYONE]);
    other.ip('address add 203.0.113.50/24 dev eth0', 'route replace default via 203.0.113.1');
    const targets = [EVERYONE, '203.0.113.255', '203.0.113.1', '192.0.2.1'];
    await knock(targets);
    await knock(targets, { giaddr: '203.0.113.50' });

    // Each socket is read in order, so once these are answered, any reply to the other NIC has been sent.
    t.ok(await exchange(client, {}));
    t.ok(await exchange(client, {}, 67, '192.0.2.1'));
    t.ok(await exchange(client, { type: 3 }, 4011, '192.0.2.1'));
    const marker = await host.udpSocket(0);
    for (const stranger of strangers) {
      marker.send('last', stranger.address().port, '203.0.113.50');
      while (String((await once(stranger, 'message'))[0]) !== 'last');
    }
    t.strictSame(
      heard.filter(({ op }) => op === 2),
      [],
    );
    if (mode === 'without-ipv6') {
      t.match(proxy.output, /heard too, though answered only on lan_0/);
    } else {
      t.notMatch(proxy.output, STRANGER, 'it is not even heard');
      t.notOk(overheard.some(({ chaddr }) => chaddr.at(-1) === 2));
    }
  });
}

for (const order of ['before', 'after']) {
  t.test(`a DHCP server started on this host ${order} it keeps its unicast`, namespaces, async (t) => {
    const { host, lan } = await createHost(t, '192.0.2.50');
    const earlier = order === 'before' && (await host.udpSocket(67));
    const proxy = await startProxy(host);
    const server = earlier || (await host.udpSocket(67));
    await proxy.until(/Sharing port 67/);
    const client = await lan.udpSocket(68);

    for (const address of ['192.0.2.1', EVERYONE]) {
      client.send(rawRequest({ type: 3, ciaddr: '192.0.2.50' }), 67, address);
      t.has(decodeMessage((await once(server, 'message'))[0]), { ciaddr: '192.0.2.50' }, `it hears ${address}`);
    }
    t.has(await exchange(client, {}), { from: '192.0.2.1:67', file: 'undionly.kpxe' });
    t.has(await exchange(client, { type: 3 }, 4011, '192.0.2.1'), { file: 'undionly.kpxe' });
  });
}

const withDnsmasq = needs({ ...NAMESPACE_PROGRAMS, dnsmasq: 'apt-get install dnsmasq-base' }, { root: true });

t.test(
  'dnsmasq on the same interface goes on renewing leases, if it lets the port be shared',
  withDnsmasq,
  async (t) => {
    const { host, lan } = await createHost(t, '192.0.2.50');
    async function startDnsmasq(...words) {
      const quiet = ['--no-daemon', '--conf-file=/dev/null', '--port=0', '--leasefile-ro', '--no-ping'];
      const leases = ['--interface=lan_0', '--dhcp-authoritative', '--dhcp-range=192.0.2.50,192.0.2.99'];
      const dnsmasq = host.start('dnsmasq', [...quiet, ...leases, ...words]);
      await dnsmasq.until(/IP range/);
      return dnsmasq;
    }
    const selfish = await startDnsmasq();
    t.has((await startProxy(host)).records().at(-1), { code: 'EADDRINUSE', port: 67 });
    await selfish.stop();

    await startDnsmasq('--bind-dynamic');
    await startProxy(host);
    const client = await lan.udpSocket(68);
    const renewal = { type: 3, ciaddr: '192.0.2.50', options: {} };
    t.has(await exchange(client, renewal, 67, '192.0.2.1'), { yiaddr: '192.0.2.50' });

    const offers = collect(client);
    await exchange(client, {});
    while (!offers.some(({ file }) => file)) await once(client, 'message');
    t.has(
      offers.find(({ file }) => file),
      { yiaddr: '0.0.0.0', file: 'undionly.kpxe' },
    );
  },
);

t.test('an interface that is made anew is served again', namespaces, async (t) => {
  const { host, lan } = await createHost(t);
  await startProxy(host);
  host.ip('link delete lan_0');
  plug(host, lan, 'lan_0', '192.0.2.1');
  t.has(await exchange(await lan.udpSocket(68), {}), { file: 'undionly.kpxe' });
});

t.test("a port that is taken rejects with Node's error, and leaves nothing open", namespaces, async (t) => {
  const { host } = await createHost(t);
  await host.udpSocket(4011);
  const proxy = await startProxy(host);
  t.has(proxy.records().at(-1), { code: 'EADDRINUSE', port: 4011, msg: 'bind EADDRINUSE 192.0.2.1:4011' });
  t.equal(await proxy.ended, 0);
});
