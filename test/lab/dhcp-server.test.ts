import t from 'tap';
import { decodeMessage } from '../../server/dhcp/message.js';
import { dotted, firmware, rawRequest } from '../dhcp/requests.js';
import { dataDirectory, macOf } from '../support/data.js';
import { needs } from '../support/programs.js';
import { createBareLan, startDnsmasq } from './dhcp-lan.js';
import { LAN_PROGRAMS, SERVER_ADDRESS } from './lan.js';

const RANGE = ['--dhcp-range', '192.0.0.2-192.0.3.254'];
const AT_ONCE = [...RANGE, '--dhcp-force'];
const RETRY_MS = 500;
const lab = needs(LAN_PROGRAMS, { root: true });

/** Made-up clients that share a box. Each asks until it is answered. */
async function crowdOn(box, port = 68) {
  box.ip('route replace default dev eth0');
  const socket = await box.udpSocket(port);
  const waiting = new Map();
  socket.on('message', (bytes) => {
    const reply = decodeMessage(bytes);
    if (reply.op === 2) waiting.get(reply.xid)?.(reply);
  });
  let xid = 0;
  function ask(n, fields, to = '255.255.255.255') {
    const bytes = rawRequest({ mac: macOf(n), xid: ++xid, ...fields });
    const send = () => socket.send(bytes, 67, to);
    const retries = setInterval(send, RETRY_MS).unref();
    send();
    return new Promise((resolve) => waiting.set(xid, resolve)).finally(() => clearInterval(retries));
  }
  async function lease(n) {
    const { yiaddr } = await ask(n);
    return (await ask(n, { type: 3, options: { 50: dotted(yiaddr), 54: dotted(SERVER_ADDRESS) } })).yiaddr;
  }
  return { ask, lease };
}

t.test('1,000 clients at once get 1,000 addresses, and keep them past a kill -9', lab, async (t) => {
  const [lan, folder] = [await createBareLan(t), dataDirectory(t)];
  const { lease } = await crowdOn(await lan.addBox());
  const clients = Array.from({ length: 1000 }, (_, n) => n + 1);
  const server = await lan.serve(folder, AT_ONCE);
  const addresses = await Promise.all(clients.map(lease));
  await server.stop('SIGKILL');
  t.equal(new Set(addresses).size, 1000);
  t.notOk(addresses.includes(SERVER_ADDRESS) || addresses.includes('0.0.0.0'));

  const restarted = await lan.serve(folder, AT_ONCE);
  t.notOk(addresses.includes(await lease(2000)));
  t.equal(String((await Promise.all(clients.toReversed().map(lease))).reverse()), String(addresses));

  const second = (await createBareLan(t)).firesteel('serve', folder, AT_ONCE);
  t.equal(await second.ended, 1);
  t.match(second.output, /another firesteel \(process \d+\) is using this state folder/);
  t.equal(await restarted.stop('SIGTERM'), 0);
});

t.test('an address that was set by hand on some machine is not offered', lab, async (t) => {
  const lan = await createBareLan(t);
  await lan.addBox({ address: '192.0.0.2' });
  const { lease } = await crowdOn(await lan.addBox());
  const server = await lan.serve(dataDirectory(t), RANGE);
  t.equal(await lease(1), '192.0.0.3');
  t.ok(await server.until(/is using 192.0.0.2 without a lease/));
});

t.test('it refuses to start beside another DHCP server, unless it is told to', lab, async (t) => {
  const [lan, folder] = [await createBareLan(t), dataDirectory(t)];
  const box = await lan.addBox({ address: '192.0.2.254' });
  await startDnsmasq(box, '--dhcp-range=192.0.2.100,192.0.2.199');
  const refused = lan.firesteel('serve', folder, RANGE);
  t.equal(await refused.ended, 1);
  t.match(refused.output, /another DHCP server, at 192.0.2.254, already answers on br0\n.*--dhcp-force/);
  const forced = await lan.serve(folder, AT_ONCE);
  t.ok(await forced.until(/"warn".*at 192.0.2.254, already answers/));
  await forced.stop();

  await lan.host.udpSocket(67);
  t.ok(await lan.firesteel('serve', folder, RANGE).until(/on this host has port 67/));
});

/** Sends one datagram as fast as it can, naming relays that are not there, until it is stopped or a minute is over. */
const FLOODER = `
  const [socket, bytes] = [require('node:dgram').createSocket('udp4'), Buffer.from(process.argv[1], 'hex')];
  let sent = 0;
  (function send() {
    bytes[27] = 100 + (sent % 100);
    if (++sent === 30000) console.log('flooding');
    socket.send(Buffer.from(bytes), 67, '${SERVER_ADDRESS}', () => (process.uptime() < 60 ? send() : socket.close()));
  })();
`;

for (const [mode, words] of Object.entries({ proxyDHCP: [], DHCP: AT_ONCE })) {
  t.test(`during a flood from one client, ${mode} answers a neighbour and a relay`, lab, async (t) => {
    const lan = await createBareLan(t);
    // The kernel then holds the replies to those relays for an hour, not for three seconds.
    lan.host.ip('ntable change name arp_cache dev br0 retrans 1200000');
    const folder = dataDirectory(t, { 'groups/all.json': { profile: 'p' } });
    await lan.serve(folder, words);
    const boxes = await Promise.all(['192.0.2.66', undefined, '192.0.2.254'].map((address) => lan.addBox({ address })));
    const [neighbour, relay] = [await crowdOn(boxes[1]), await crowdOn(boxes[2], 67)];
    const request = rawRequest({ giaddr: '192.0.2.100', options: firmware(0) }).toString('hex');
    const flooder = boxes[0].start(process.execPath, ['--eval', FLOODER, request]);
    await flooder.until(/flooding/);
    for (let n = 1; n <= 5; n++) {
      t.has(await neighbour.ask(n, { options: firmware(0) }), { file: 'undionly.kpxe' });
      t.has(await relay.ask(n, { options: firmware(7), giaddr: '192.0.2.254' }, SERVER_ADDRESS), { file: 'ipxe.efi' });
    }
    t.equal(flooder.child.exitCode, null, 'the flood is still on');
  });
}
