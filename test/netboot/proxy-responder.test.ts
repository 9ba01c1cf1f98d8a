import assert from 'node:assert/strict';
import fc from 'fast-check';
import { pino } from 'pino';
import t from 'tap';
import { decodeMessage } from '../../server/dhcp/message.js';
import { createProxyResponder } from '../../server/netboot/proxy-responder.js';
import { createLogLimit } from '../../server/source/log-limit.js';
import { firmware, ipxe, MAC, rawRequest } from '../dhcp/requests.js';
import { holds } from '../support/property.js';

function start({ level = 'info', ...options } = {}) {
  const [lines, seen] = [[], []];
  const { onDatagram } = createProxyResponder({
    address: '192.0.2.1',
    httpPort: 8080,
    couldMatch: ({ mac }) => (mac === MAC ? { loader: 'ipxe' } : undefined),
    onSeen: (...sighting) => seen.push(sighting),
    log: pino({ level }, { write: (line) => lines.push(JSON.parse(line)) }),
    ...options,
  });
  /** Gives the file that the reply names, if there is one. */
  function send(bytes, port = 67, from = { address: '0.0.0.0', port: 68 }) {
    let file: string | undefined;
    onDatagram({ bytes, from, port, reply: (reply) => ({ file } = decodeMessage(reply)) });
    return file;
  }
  return { send, lines, seen };
}

t.test('a boot is told in a line a step, whatever the retries', async (t) => {
  const { send, lines, seen } = start();
  for (let retry = 0; retry < 3; retry++) t.equal(send(rawRequest({ options: firmware(7) })), 'ipxe.efi');
  send(rawRequest({ type: 3, options: firmware(7) }), 4011, { address: '192.0.2.50', port: 4011 });
  send(rawRequest({ xid: 7, options: ipxe(7) }));
  t.match(lines, [
    { step: 'offer', mac: MAC, xid: '1234abcd', msg: 'Offered ipxe.efi to x64 UEFI firmware' },
    { step: 'offer', mac: MAC, xid: '00000007', msg: 'Pointed iPXE on x64 UEFI to http://192.0.2.1:8080/boot.ipxe' },
  ]);
  t.equal(lines.length, 2);
  t.strictSame(seen, [['192.0.2.50', MAC]]);
});

t.test('a loader is fetched as soon as it is offered, and never for a stranger', async (t) => {
  const fetched = [];
  const { send } = start({ assets: { prefetchLoader: (name) => fetched.push(name) } });
  send(rawRequest({ mac: '52:54:00:00:00:99', options: firmware(7) }));
  send(rawRequest({ options: firmware(11) }));
  send(rawRequest({ options: ipxe(11) }));
  send(rawRequest({ options: { 60: 'HTTPClient:Arch:00016' } }));
  t.strictSame(fetched, ['ipxe-arm64.efi', 'ipxe.efi']);
});

t.test('an unknown machine is logged once, with its MAC and a hint', async (t) => {
  const { send, lines } = start();
  const mac = '52:54:00:00:00:99';
  for (let xid = 0; xid < 5; xid++) t.equal(send(rawRequest({ mac, xid, options: firmware(0) })), undefined);
  t.match(lines, [{ level: 30, mac, msg: /no group could match/, hint: mac }]);
  t.equal(lines.length, 1);
});

t.test('every other silence gives its reason at the debug level', async (t) => {
  const { send, lines } = start({ level: 'debug' });
  send(Buffer.alloc(3));
  send(rawRequest());
  t.match(lines, [
    { level: 20, msg: /shorter than a DHCP header/ },
    { level: 20, msg: /does not ask to boot/ },
  ]);
});

t.test('a replacement that is itself cut down ends in silence, not in a loop', async (t) => {
  const { send, lines } = start();
  const cutDown = (xid) => send(rawRequest({ xid, options: ipxe(0, ['tftp']) }));
  for (let boot = 0; boot < 10; boot++) {
    t.equal(cutDown(boot), 'ipxe.pxe', 'a machine that gets on may boot again and again');
    send(rawRequest({ options: ipxe(0) }));
  }
  t.ok(Array.from({ length: 10 }, () => cutDown(1)).every(Boolean), 'retries are no loop');
  t.equal(Array.from({ length: 20 }, (_, xid) => cutDown(xid)).filter(Boolean).length, 6);
  t.match(lines.at(-1), { mac: MAC, msg: /keeps asking/, hint: /ipxe\.pxe/ });
});

t.test('a flood of strangers fills no log, and hides no offer', async (t) => {
  const { send, lines } = start();
  for (let n = 0; n < 20_000; n++) send(rawRequest({ mac: n.toString(16).padStart(12, '0'), options: firmware(0) }));
  t.ok(lines.length < 2500, `${lines.length} lines`);
  t.equal(lines.filter(({ msg }) => /Too many/.test(msg)).length, 1);
  t.equal(send(rawRequest({ options: firmware(0) })), 'undionly.kpxe');
  t.match(lines.at(-1), { step: 'offer', mac: MAC });
});

t.test('a line returns after its quiet time, and lines return after a flood', async (t) => {
  let time = 0;
  let floods = 0;
  const mayLog = createLogLimit({ quietMs: 5000, onFlood: () => floods++, now: () => time });
  const flood = () => Array.from({ length: 3000 }, (_, n) => mayLog(`${time} ${n}`)).filter(Boolean).length;
  t.strictSame([mayLog('a'), mayLog('a')], [true, false]);
  time = 5000;
  t.ok(mayLog('a'));
  t.equal(flood(), 1999);
  time += 10_000;
  t.strictSame([flood(), floods], [10, 1]);
  time += 3_600_000;
  t.strictSame([flood(), floods], [2000, 2]);
});

t.test('a fault in matching is logged, and is not thrown at the socket', async (t) => {
  const { send, lines } = start({ couldMatch: () => assert.fail('no catalog') });
  t.equal(send(rawRequest({ options: firmware(0) })), undefined);
  t.match(lines, [{ level: 40, msg: /no catalog/ }]);
});

const whole = rawRequest({ options: { ...ipxe(0), 43: [71, 4, 0, 0, 0, 0], 97: Buffer.alloc(17) } });
const damage = fc.array(fc.tuple(fc.oneof(fc.nat(33), fc.integer({ min: 236, max: whole.length - 1 })), fc.nat(255)));
const fuzzed = start({ level: 'warn', couldMatch: () => true });

holds(
  t,
  'no damaged datagram raises an error',
  fc.property(damage, fc.nat(100), fc.constantFrom(67, 4011), (damage, cut, port) => {
    const bytes = Buffer.from(whole);
    for (const [at, byte] of damage) bytes[at] = byte;
    fuzzed.send(bytes.subarray(0, bytes.length - cut), port);
    assert.equal(
      fuzzed.lines.find(({ err }) => err),
      undefined,
    );
  }),
  3000,
);
