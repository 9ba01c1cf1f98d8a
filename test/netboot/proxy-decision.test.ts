import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { decodeMessage, encodeMessage } from '../../server/dhcp/message.js';
import { decide } from '../../server/netboot/proxy-decision.js';
import { FEATURE, firmware, ipxe, MAC, rawRequest } from '../dhcp/requests.js';
import { holds } from '../support/property.js';

const SCRIPT = 'http://192.0.2.1:8080/boot.ipxe';
const UUID = Buffer.from('0067452301ab89efcd0123456789abcdef', 'hex');
const BROADCAST = { port: 67, from: { address: '0.0.0.0', port: 68 } };
const RELAYED = { port: 67, from: { address: '203.0.113.9', port: 67 } };
const toPxePort = (port) => ({ port: 4011, from: { address: '192.0.2.50', port } });

function ask(request, arrival = BROADCAST, policy = {}) {
  const defaults = {
    address: '192.0.2.1',
    httpPort: 8080,
    couldMatch: () => ({ loader: 'ipxe' }),
    isLooping: () => false,
  };
  return decide({ request: decodeMessage(rawRequest(request)), ...arrival }, { ...defaults, ...policy });
}
const httpBoot = (architecture) => ({ 60: `HTTPClient:Arch:000${architecture}`, 93: [0, architecture] });
const fileFor = (options) => ask({ options }).reply?.file;

t.test('each firmware gets its loader, and a full iPXE the script', async (t) => {
  t.strictSame([0, 7, 9, 11].map(firmware).map(fileFor), ['undionly.kpxe', 'ipxe.efi', 'ipxe.efi', 'ipxe-arm64.efi']);
  for (const architecture of [0, 7, 9, 11]) t.equal(fileFor(ipxe(architecture)), SCRIPT);
  t.equal(fileFor({ ...firmware(0), 77: 'iPXE' }), SCRIPT, 'also when it lists no features');
  t.equal(fileFor(ipxe(0, ['http'])), SCRIPT, 'or no image formats');
});

t.test('HTTP boot gets a URL, and its own vendor class back', async (t) => {
  for (const [architecture, loader] of [
    [16, 'ipxe.efi'],
    [19, 'ipxe-arm64.efi'],
  ]) {
    const { reply } = ask({ options: httpBoot(architecture) });
    t.strictSame([reply.file, String(reply.options.get(60))], [`http://192.0.2.1:8080/${loader}`, 'HTTPClient']);
  }
});

t.test('a group that chooses GRUB gets shim, but for a BIOS or a running iPXE', async (t) => {
  const couldMatch = () => ({ loader: 'grub' });
  for (const [options, file] of [
    [firmware(7), 'shimx64.efi'],
    [ipxe(7), SCRIPT],
    [ipxe(7, ['tftp', 'efi']), 'ipxe.efi'],
    [firmware(11), 'shimaa64.efi'],
    [httpBoot(16), 'http://192.0.2.1:8080/shimx64.efi'],
    [httpBoot(19), 'http://192.0.2.1:8080/shimaa64.efi'],
    [firmware(0), 'undionly.kpxe'],
    [ipxe(0), SCRIPT],
  ]) {
    t.equal(ask({ options }, BROADCAST, { couldMatch }).reply.file, file);
  }
});

t.test('a cut-down iPXE gets a full build', async (t) => {
  t.equal(fileFor(ipxe(0, ['tftp', 'pxe', 'bzImage'])), 'ipxe.pxe', 'no HTTP');
  t.equal(fileFor(ipxe(0, ['http', 'tftp', 'pxe'])), 'ipxe.pxe', 'no way to start Linux');
  t.equal(fileFor({ ...ipxe(0), 77: 'gPXE' }), 'ipxe.pxe', 'gPXE');
  t.equal(fileFor(ipxe(7, ['tftp', 'efi'])), 'ipxe.efi');
});

t.test('firmware that has no loader gets silence, with a reason and a hint', async (t) => {
  for (const [options, reason] of [
    [firmware(6), /no loader for 32-bit x86 UEFI/],
    [ipxe(6), /no loader for 32-bit x86 UEFI/],
    [firmware(27), /no loader for DHCP architecture 27/],
    [httpBoot(15), /no loader for DHCP architecture 15/],
  ]) {
    t.match(ask({ options }), { reason, hint: String });
  }
});

t.test('the offer to UEFI has options 54, 60 and 97 and siaddr, and no 43', async (t) => {
  const { reply, to } = ask({ options: { ...firmware(7), 97: UUID } });
  t.strictSame(Object.fromEntries(reply.options), {
    53: Buffer.of(2),
    54: Buffer.of(192, 0, 2, 1),
    60: Buffer.from('PXEClient'),
    97: UUID,
  });
  t.has(reply, { op: 2, xid: 0x1234abcd, yiaddr: '0.0.0.0', siaddr: '192.0.2.1' });
  t.strictSame(to, { address: '255.255.255.255', port: 68 });
});

t.test('the offer to BIOS says to load the file at once, and pads its name with NULs', async (t) => {
  const { reply } = ask({ options: firmware(0) });
  t.strictSame(reply.options.get(43), Buffer.of(6, 1, 8, 255));
  t.notOk(reply.options.has(97), 'no UUID is made up');
  t.equal(encodeMessage(reply).toString('latin1', 108, 236), 'undionly.kpxe'.padEnd(128, '\0'));
});

t.test('port 4011 answers BIOS too, at the source port', async (t) => {
  for (const [options, port, file] of [
    [firmware(7), 4011, 'ipxe.efi'],
    [firmware(0), 4011, 'undionly.kpxe'],
    [ipxe(0), 68, SCRIPT],
  ]) {
    for (const type of [3, 8]) {
      const { reply, to, address } = ask({ type, options }, toPxePort(port));
      t.strictSame([reply.options.get(53)[0], reply.file, address], [5, file, '192.0.2.50']);
      t.strictSame(to, { address: '192.0.2.50', port });
    }
  }
  const item = [71, 4, 0x80, 0, 0, 0];
  const { reply } = ask({ type: 3, options: { ...firmware(7), 43: [...item, 255] } }, toPxePort(4011));
  t.strictSame([...reply.options.get(43)], [...item, 255], 'a boot item is named again');
});

t.test('a relayed request is answered to the relay, on port 67', async (t) => {
  const request = { giaddr: '198.51.100.1', options: { ...firmware(0), 82: [1, 1, 5], 61: [1, 2] } };
  const { reply, to, address } = ask(request, RELAYED);
  t.strictSame(to, { address: '198.51.100.1', port: 67 });
  t.has(reply, { giaddr: '198.51.100.1', flags: 0x8000, siaddr: '192.0.2.1' });
  t.strictSame([...reply.options].at(-1), [82, Buffer.of(1, 1, 5)]);
  t.strictSame(reply.options.get(61), Buffer.of(1, 2));
  t.equal(address, undefined, "the relay's address is not the client's");
  t.strictSame(ask({ ...request, type: 3 }, toPxePort(4011)).to, { address: '192.0.2.50', port: 4011 });
  for (const giaddr of ['255.255.255.255', '224.0.0.1', '0.0.0.1']) {
    t.match(ask({ ...request, giaddr }, RELAYED).reason, /no address to reply to/);
  }
});

t.test('what belongs to the address server is left to it, without a hint', async (t) => {
  const options = firmware(0);
  const others = [2, 3, 4, 5, 6, 7, 8].map((type) => ({ type, options }));
  for (const request of [{}, { op: 2, options }, { mac: '', options }, ...others]) {
    const { reason, hint } = ask(request);
    t.ok(reason && !hint, reason);
  }
  t.has(ask({ type: 3, options: { ...options, 50: [192, 0, 2, 60] } }), { address: '192.0.2.60' });
});

t.test('a machine that no group could match gets nothing on either port', async (t) => {
  const asked = [];
  const couldMatch = (machine) => asked.push(machine) && false;
  const options = { ...firmware(0), 97: UUID };
  t.match(ask({ options }, BROADCAST, { couldMatch }), { reason: /no group/, hint: MAC });
  t.match(ask({ type: 3, options: ipxe(11) }, toPxePort(68), { couldMatch }), { reason: /no group/ });
  t.strictSame(asked, [
    {
      mac: MAC,
      arch: 'x86_64',
      uuids: ['01234567-89ab-cdef-0123-456789abcdef', '67452301-ab89-efcd-0123-456789abcdef'],
    },
    { mac: MAC, arch: 'arm64', uuids: [] },
  ]);
});

const junk = fc.dictionary(fc.constantFrom('43', '50', '61', '77', '82', '93', '97', '175'), fc.uint8Array());
const architecture = fc.constantFrom(0, 6, 7, 9, 11, 16);

holds(
  t,
  'no reply hands out an address, whatever the request holds',
  fc.property(architecture, junk, fc.nat(8), fc.boolean(), (architecture, junk, type, direct) => {
    const options = { ...firmware(architecture), ...junk };
    const { reply, reason } = ask({ type, options }, direct ? toPxePort(68) : BROADCAST);
    if (reason) return;
    const { yiaddr, options: sent } = decodeMessage(encodeMessage(reply));
    assert.equal(yiaddr, '0.0.0.0');
    assert.ok([...sent.keys()].every((code) => [43, 53, 54, 60, 61, 82, 97].includes(code)));
  }),
  2000,
);

holds(
  t,
  'whatever asks first, the full iPXE that it loads gets the script',
  fc.property(architecture, fc.option(fc.subarray(Object.keys(FEATURE))), (architecture, features) => {
    const first = fileFor(features ? ipxe(architecture, features) : firmware(architecture));
    if (first && first !== SCRIPT) assert.equal(fileFor(ipxe(architecture)), SCRIPT);
  }),
);
