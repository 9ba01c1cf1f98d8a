import fc from 'fast-check';
import t from 'tap';
import { parseLeaseTime, parseRange } from '../../server/app/dhcp-flags.js';
import { dhcpSettings } from '../../server/app/dhcp-settings.js';
import { netmaskOf, toAddress } from '../../server/dhcp/addresses.js';
import { NIC } from '../netboot/lease-server.js';
import { dataDirectory } from '../support/data.js';
import { firesteel } from '../support/firesteel.js';
import { holds } from '../support/property.js';

t.test('the spellings of a range', async (t) => {
  const full = {
    first: '10.1.0.5',
    last: '10.1.0.9',
    netmask: '255.255.255.0',
    router: '10.1.0.1',
    leaseSeconds: 7200,
  };
  for (const text of [
    '10.1.0.5-10.1.0.9/24,10.1.0.1,2h',
    '10.1.0.5-10.1.0.9/255.255.255.0,router=10.1.0.1,120m',
    '10.1.0.5,10.1.0.9,255.255.255.0,10.1.0.255,7200,10.1.0.1',
  ]) {
    t.strictSame(parseRange(text), full, text);
  }
  for (const text of ['10.1.0.5', '10.1.0.9-10.1.0.5', '10.1.0.5-9', '10.1.0.0,proxy', '10.1.0.5-10.1.0.09']) {
    t.equal(parseRange(text), undefined, text);
  }
  for (const end of ['/31', ',255.0.255.0', ',static', ',1h,2h'])
    t.equal(parseRange(`10.1.0.5-10.1.0.9${end}`), undefined, end);
  t.strictSame(['infinite', '1W', '0', '1.5h', '9999w'].map(parseLeaseTime), [
    2 ** 32 - 1,
    604_800,
    undefined,
    undefined,
    undefined,
  ]);
});

holds(
  t,
  'a prefix length and its mask mean the same',
  fc.property(
    fc.integer({ min: 2 ** 24, max: 2 ** 30 }),
    fc.nat(999),
    fc.integer({ min: 8, max: 30 }),
    (start, size, bits) => {
      const [first, last] = [toAddress(start), toAddress(start + size)];
      const [ours, dnsmasqs] = [`${first}-${last}/${bits}`, `${first},${last},${netmaskOf(bits)}`].map(parseRange);
      return ours.last === last && JSON.stringify(ours) === JSON.stringify(dnsmasqs);
    },
  ),
);

t.test('settings that cannot work are refused', async (t) => {
  for (const [ranges, message, flags] of [
    ['10.1.0.5-10.1.0.9', /not in lan0's subnet, 192.0.2.0\/24/],
    ['10.1.0.5-10.1.0.9/24', /need a router/],
    ['10.1.0.5-10.1.0.9/24,10.2.0.1', /10.2.0.1, in the range .* is not a host's address/],
    ['192.0.2.5-192.0.2.255', /192.0.2.255, in the range/],
    ['192.0.2.5-192.0.2.9/25', /mask .* does not fit/],
    ['192.0.2.5-192.0.2.9 192.0.2.9-192.0.2.20', /overlaps/],
    ['10.0.0.2-10.1.0.9/8,10.0.0.1', /more than 65536/],
    ['192.0.2.5-192.0.2.9', /router 10.0.0.1 is on no subnet/, { dhcpRouter: ['10.0.0.1'] }],
  ]) {
    t.throws(() => dhcpSettings({ dhcpRange: ranges.split(' ').map(parseRange), ...flags }, NIC), message);
  }
});

t.test('nothing but --dhcp-range with --interface hands out addresses', async (t) => {
  const serve = (...words) => firesteel(['serve', '--offline', '--data-path', dataDirectory(t), ...words]);
  t.match(await serve('--dhcp-range', '192.0.2.5 - 192.0.2.9'), { status: 1, stderr: /Add --interface/ });
  t.match(await serve('--dhcp-dns', '192.0.2.5'), { status: 1, stderr: /only with --dhcp-range/ });
  t.match(await serve('--dhcp-range', '192.0.2.5'), { status: 2, stderr: /Write FIRST-LAST/ });
});
