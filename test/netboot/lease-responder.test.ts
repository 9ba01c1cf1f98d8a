import fc from 'fast-check';
import t from 'tap';
import { firmware, ipxe, rawRequest, tagged } from '../dhcp/requests.js';
import { macOf } from '../support/data.js';
import { holds } from '../support/property.js';
import { leaseServer, NIC, stopClock } from './lease-server.js';

const [DISCOVER, REQUEST, DECLINE, RELEASE, INFORM] = [1, 3, 4, 7, 8];
const [A, B, C] = ['192.0.2.100', '192.0.2.101', '192.0.2.102'];
const [EVERYONE, RELAY, FAR] = ['255.255.255.255:68', '198.51.100.1', '198.51.100.10'];
const WITH_RELAY = { ranges: [`${A}-${C}`, `${FAR}-${FAR}/25,${RELAY}`] };
const server = NIC.address;
const from = (address) => ({ ciaddr: address, source: address });
const typeOf = async (reply) => (await reply)?.type;

t.test('a lease has the options of the flags, and is stored before its ACK', async (t) => {
  const flags = { dhcpRouter: ['192.0.2.254'], dhcpDns: ['192.0.2.53', A], dhcpDomain: 'lab.test', dhcpLeaseTime: 800 };
  const { lease, store } = await leaseServer(t, { flags });
  const ack = await lease(1, { options: { 61: 'id', 12: 'its-own-name' } });
  t.has(ack, { type: 'ack', yiaddr: B, to: EVERYONE, file: '', siaddr: '0.0.0.0' }, "not the DNS server's address");
  t.strictSame(
    [54, 1, 3, 6].map((code) => ack.option(code).join('.')),
    [server, NIC.netmask, '192.0.2.254', `192.0.2.53.${A}`],
  );
  t.strictSame(
    [51, 58, 59].map((code) => ack.option(code).readUInt32BE()),
    [800, 400, 700],
  );
  t.strictSame(
    [15, 61, 12].map((code) => ack.option(code)?.toString()),
    ['lab.test', 'id', undefined],
  );
  t.has(await store.get(`leases/${B}`), { value: { client: macOf(1) } });

  const { lease: unsaved, log } = await leaseServer(t, {
    store: { ...store, commit: () => Promise.reject(new Error('disk')) },
  });
  t.equal(await unsaved(2), undefined);
  t.match(log.at(-1).msg, /DHCP failed: disk/);
});

t.test('firmware, iPXE and the OS keep one address, and only a known machine gets a boot file', async (t) => {
  const { lease } = await leaseServer(t, { groups: { 1: {} } });
  const rom = await lease(1, { options: firmware(7) });
  t.has(rom, { yiaddr: A, file: 'ipxe.efi', siaddr: server });
  t.equal(rom.option(60), undefined);
  t.has(await lease(1, { options: { ...ipxe(7), 61: 'one' } }), { yiaddr: A, file: `http://${server}:8080/boot.ipxe` });
  t.has(await lease(1, { options: { 61: 'clone' } }), { yiaddr: A, file: '' });
  t.has(await lease(2, { options: { ...firmware(7), 61: 'clone' } }), { yiaddr: B, file: '', siaddr: '0.0.0.0' });
  const http = await lease(1, { options: { ...firmware(16), 60: 'HTTPClient:Arch:00016' } });
  t.strictSame([http.file, String(http.option(60))], [`http://${server}:8080/ipxe.efi`, 'HTTPClient']);
  for (const _ of [1, 2]) t.has(await lease(0, { mac: '', options: { 61: 'infiniband' } }), { yiaddr: C });
});

t.test('rebooting, renewing and rebinding', async (t) => {
  const { ask, lease } = await leaseServer(t);
  await lease(1);
  t.has(await ask(1, REQUEST, { requested: A }), { type: 'ack', yiaddr: A });
  t.has(await ask(1, REQUEST, from(A)), { type: 'ack', ciaddr: A, to: `${A}:68` });
  t.has(await ask(1, REQUEST, { ...from(A), broadcast: true }), { type: 'ack', to: `${A}:68` });
  const nak = await ask(1, REQUEST, { requested: B });
  t.has(nak, { type: 'nak', yiaddr: '0.0.0.0', to: EVERYONE });
  t.strictSame([...nak.options.keys()], [53, 54, 56]);
  t.equal(await typeOf(ask(2, REQUEST, { requested: '203.0.113.5' })), 'nak', 'on the wrong network');
  t.equal(await typeOf(ask(2, REQUEST, { requested: A })), 'nak', "another's address");
  t.equal(await ask(2, REQUEST, { requested: B }), undefined, 'no record of the client');
  t.equal(await typeOf(ask(2, REQUEST, from('192.0.2.50'))), 'nak', 'outside the range');
  t.equal(await typeOf(ask(2, REQUEST, from(B))), 'ack', 'a lease whose record was lost');

  const beside = await leaseServer(t, { isAlone: () => false });
  t.equal(await beside.ask(2, REQUEST, { requested: '203.0.113.5' }), undefined, "another server's client");
});

t.test('offers are held until they expire or are turned down; ended leases go last, oldest first', async (t) => {
  const wait = stopClock(t);
  const { ask, addressOf, log } = await leaseServer(t);
  t.equal((await ask(1, DISCOVER)).yiaddr, A);
  t.equal(await typeOf(ask(2, REQUEST, { requested: A, server })), 'nak');
  t.equal(await ask(1, REQUEST, { requested: '192.0.2.7', server: '192.0.2.2' }), undefined);
  t.equal(await addressOf(2), A);
  t.equal((await ask(3, DISCOVER)).yiaddr, B);
  wait(1);
  t.equal(await addressOf(4), C);
  t.equal(await addressOf(5), undefined);
  t.match(log.at(-1), { msg: /every address of the range in 192.0.2.0\/24 is in use/, hint: /--dhcp-range/ });
  wait(3600);
  t.strictSame([await addressOf(6), await addressOf(7), await addressOf(4)], [B, A, C]);
});

t.test('offers to a flood of made-up clients keep no real one from an address', async (t) => {
  const wait = stopClock(t);
  const { ask } = await leaseServer(t);
  let made = 100;
  const flood = () => Promise.all(Array.from({ length: 50 }, () => ask(made++, DISCOVER)));
  await flood();
  t.equal(await ask(1, DISCOVER), undefined);
  wait(2);
  const { yiaddr } = await ask(1, DISCOVER);
  await flood();
  t.equal(await typeOf(ask(1, REQUEST, { requested: yiaddr, server })), 'ack');
  t.equal(await typeOf(ask(100, REQUEST, { requested: yiaddr, server })), 'nak');
});

t.test("a release or a decline counts only from the address's holder", async (t) => {
  const wait = stopClock(t);
  const { ask, addressOf } = await leaseServer(t, { ranges: [`${A}-${A}`] });
  await addressOf(1);
  await ask(2, RELEASE, { ...from(A), server });
  await ask(2, DECLINE, { requested: A, server });
  await ask(1, RELEASE, { ...from(A), server: '192.0.2.2' });
  t.strictSame([await addressOf(2), await addressOf(1)], [undefined, A]);
  t.equal(await ask(1, RELEASE, { ...from(A), server }), undefined);
  t.equal(await addressOf(2), A);
  t.equal(await ask(2, DECLINE, { requested: A, server }), undefined);
  t.strictSame([await addressOf(1), await addressOf(2)], [undefined, undefined]);
  wait(601);
  t.equal(await addressOf(1), A);
});

t.test('one client cannot decline the whole pool', async (t) => {
  const { ask, addressOf } = await leaseServer(t, { ranges: [`${A}-192.0.2.105`] });
  for (let n = 0; n < 10; n++) await ask(1, DECLINE, { requested: await addressOf(1), server });
  t.equal(await addressOf(2), '192.0.2.105');
});

t.test('an inform gets options and no lease', async (t) => {
  const { ask, store } = await leaseServer(t);
  const ack = await ask(1, INFORM, from('192.0.2.9'));
  t.has(ack, { type: 'ack', yiaddr: '0.0.0.0', to: '192.0.2.9:68' });
  t.strictSame([ack.option(1).join('.'), ack.option(51), await store.list('')], [NIC.netmask, undefined, []]);
  t.equal(await ask(1, INFORM, from('203.0.113.9')), undefined);
});

t.test('a subnet behind a relay', async (t) => {
  const { ask, lease } = await leaseServer(t, { ...WITH_RELAY, groups: { 2: {} } });
  const relayed = { giaddr: RELAY, source: '192.0.2.254' };
  const ack = await lease(1, { ...relayed, options: { 82: tagged([1, 'port7']) } });
  t.has(ack, { yiaddr: FAR, giaddr: RELAY, to: `${RELAY}:67` });
  t.strictSame(
    [1, 3].map((code) => ack.option(code).join('.')),
    ['255.255.255.128', RELAY],
  );
  t.strictSame([...ack.options].at(-1), [82, tagged([1, 'port7'])]);
  t.has(await ask(1, REQUEST, from(FAR)), { type: 'ack', to: `${FAR}:68` });
  t.has(await ask(2, REQUEST, from(FAR)), { type: 'nak', to: `${FAR}:68` });
  t.has(await ask(1, REQUEST, { ...relayed, requested: A }), { type: 'nak', flags: 0x8000, to: `${RELAY}:67` });
  t.equal(await typeOf(ask(1, REQUEST, { ...from(FAR), broadcast: true })), 'nak', 'it was moved to this LAN');
  const elsewhere = { giaddr: '203.0.113.1', source: '192.0.2.254' };
  t.has(await ask(1, DISCOVER, { ...elsewhere, options: { 82: tagged([5, [198, 51, 100, 0]]) } }), { yiaddr: FAR });
  t.equal(await ask(2, DISCOVER, elsewhere), undefined);
  t.has(await ask(2, DISCOVER, { ...elsewhere, options: firmware(0) }), { yiaddr: '0.0.0.0', file: 'undionly.kpxe' });
});

t.test('fixed addresses and names', async (t) => {
  const groups = {
    1: { ip: A, hostname: 'one', metadata: { hostname: 'other' } },
    2: { ip: '192.0.2.20', metadata: { hostname: 'two' } },
    3: { ip: server },
    4: { ip: '203.0.113.4' },
    5: { ip: B, kernel_args: 7 },
  };
  const { ask, lease, addressOf, log } = await leaseServer(t, { groups });
  t.strictSame([await addressOf(8, { requested: A }), await addressOf(9)], [C, undefined]);
  t.equal(await typeOf(ask(9, REQUEST, { requested: A, server })), 'nak');
  const named = ({ yiaddr, option }) => `${yiaddr} ${option(12)}`;
  t.strictSame([named(await lease(1)), named(await lease(2))], [`${A} one`, '192.0.2.20 two']);
  t.equal(await lease(3), undefined);
  t.match(log.at(-1).msg, /192.0.2.1 is the address of this host/);
  t.equal(await lease(4), undefined);
  t.match(log.at(-1).msg, /203.0.113.4 is on no subnet/);
});

t.test('when groups change, no two machines have one address', async (t) => {
  const { addressOf, store } = await leaseServer(t, { groups: { 1: { ip: '192.0.2.20' } } });
  t.strictSame([await addressOf(1), await addressOf(2)], ['192.0.2.20', A]);
  const withGroups = (groups) => leaseServer(t, { store, groups });

  const repeated = await withGroups({ 1: { ip: '192.0.2.20' }, 3: { ip: '192.0.2.20' } });
  t.strictSame([await repeated.addressOf(3), await repeated.addressOf(1)], [undefined, '192.0.2.20']);
  const misspelt = await withGroups({ 1: { ip: '192.0.2.2o' } });
  t.equal(await typeOf(misspelt.ask(1, REQUEST, from('192.0.2.20'))), 'ack');

  const taken = await withGroups({ 3: { ip: A }, 4: { ip: '192.0.2.20' } });
  t.equal(await taken.addressOf(4), '192.0.2.20', 'a replaced board');
  t.equal(await taken.addressOf(3), undefined);
  t.equal(await typeOf(taken.ask(2, REQUEST, from(A))), 'nak');
  t.strictSame([await taken.addressOf(2), await taken.addressOf(3)], [B, A]);

  const swapped = await withGroups({ 4: { ip: A }, 3: { ip: '192.0.2.20' } });
  t.strictSame(
    [await swapped.addressOf(3), await swapped.addressOf(4), await swapped.addressOf(3)],
    [undefined, A, '192.0.2.20'],
  );
});

t.test('a reply fits in 576 bytes, unless its client takes more', async (t) => {
  const { ask } = await leaseServer(t, { flags: { dhcpDomain: `${'label.'.repeat(40)}test` } });
  t.ok((await ask(1, DISCOVER, { options: { 61: 'x'.repeat(200) } })).length <= 548);
  t.ok((await ask(1, DISCOVER, { options: { 61: 'x'.repeat(200), 57: [5, 220] } })).option(15));
});

t.test('what is malformed gets no reply', async (t) => {
  const { ask, deliver, log } = await leaseServer(t, WITH_RELAY);
  for (const fields of [
    { op: 2 },
    { mac: '' },
    { area: [255] },
    { options: { 53: [1] } },
    { options: { 50: [192, 0, 2] } },
    ...['192.0.2.255', '224.0.0.1', '127.0.0.1', server].flatMap((bad) => [{ giaddr: bad }, { ciaddr: bad }]),
  ]) {
    t.equal(await ask(1, DISCOVER, fields), undefined, JSON.stringify(fields));
  }
  for (const type of [0, 2, 3, 4, 5, 6, 7, 8, 9]) t.equal(await ask(1, type), undefined, `a bare type ${type}`);

  const whole = rawRequest({ type: REQUEST, options: { ...ipxe(0), 50: [192, 0, 2, 100], 54: [192, 0, 2, 1] } });
  const edits = fc.array(fc.tuple(fc.nat(whole.length - 1), fc.nat(255)), { maxLength: 12 });
  const property = fc.asyncProperty(edits, fc.integer({ min: 230, max: whole.length }), async (changes, length) => {
    const bytes = Buffer.from(whole);
    for (const [at, value] of changes) bytes[at] = value;
    const reply = await deliver(bytes.subarray(0, length));
    const isSound = !reply || (bytes[0] === 1 && length >= 243 && reply.xid === bytes.readUInt32BE(4));
    return isSound && !log.some(({ level }) => level >= 50);
  });
  await holds(t, 'nor does any damage cause an error', property, 2000);
});
