import t from 'tap';
import { decodeMessage } from '../../server/dhcp/message.js';
import { bootClientOf } from '../../server/dhcp/pxe.js';
import { firmware, ipxe, MAC, rawRequest } from './requests.js';

const clientOf = (options) => bootClientOf(decodeMessage(rawRequest({ options })));

t.test('only PXEClient and HTTPClient want to boot', async (t) => {
  t.has(clientOf(firmware(0)), { httpBoot: false, mac: MAC, program: 'firmware' });
  t.has(clientOf({ 60: 'HTTPClient:Arch:00016:UNDI:003001', 93: [0, 16] }), { httpBoot: true, architecture: 16 });
  for (const options of [{}, { 60: 'MSFT 5.0' }, { 60: '' }, { 93: [0, 7] }]) t.equal(clientOf(options), undefined);
});

t.test('the architecture is the first in option 93, else the vendor class has it, else it is BIOS', async (t) => {
  t.equal(clientOf({ ...firmware(0), 93: [0, 7, 0, 0] }).architecture, 7);
  t.equal(clientOf({ ...firmware(9), 93: undefined }).architecture, 9);
  t.equal(clientOf({ ...firmware(9), 93: [0] }).architecture, 9);
  t.equal(clientOf({ 60: 'PXEClient\0' }).architecture, 0);
});

t.test('iPXE is known however it names itself', async (t) => {
  for (const name of ['iPXE', 'iPXE\0', '\x04iPXE', '\x03lab\x04iPXE']) {
    t.equal(clientOf({ ...firmware(0), 77: name }).program, 'iPXE', JSON.stringify(name));
  }
  t.equal(clientOf({ ...ipxe(0), 77: 'rack-7' }).program, 'iPXE', 'by its own options');
  t.equal(clientOf({ ...ipxe(0), 77: 'gPXE' }).program, 'gPXE');
  t.equal(clientOf({ ...firmware(0), 77: 'rack-7' }).program, 'firmware');
});

t.test('the UUID comes in both byte orders, unless it is absent or a placeholder', async (t) => {
  const uuids = (hex) => clientOf({ ...firmware(7), 97: Buffer.from(hex, 'hex') }).uuids;
  t.strictSame(uuids('0067452301AB89EFCD0123456789ABCDEF'), [
    '01234567-89ab-cdef-0123-456789abcdef',
    '67452301-ab89-efcd-0123-456789abcdef',
  ]);
  t.strictSame(clientOf(firmware(7)).uuids, []);
  const placeholders = ['00'.repeat(16), 'ff'.repeat(16), '00020003000400050006000700080009'];
  for (const hex of [...placeholders, '03000200040005000006000700080009', '0123']) t.strictSame(uuids(`00${hex}`), []);
});
