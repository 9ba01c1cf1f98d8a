import t from 'tap';
import { findNic } from '../../server/netboot/nic.js';
import { createNamespace, NAMESPACE_PROGRAMS } from '../support/namespace.js';
import { needs } from '../support/programs.js';

const FIND_EACH = `import(${JSON.stringify(new URL('../../server/netboot/nic.js', import.meta.url))}).then(({ findNic }) => {
  for (const name of process.argv.slice(1)) {
    try { console.log(JSON.stringify(findNic(name))); } catch (fault) { console.log(JSON.stringify(fault.diagnostics[0])); }
  }
})`;

t.test('an unknown name gets the list of usable interfaces', async (t) => {
  t.throws(() => findNic('no-such-nic'), {
    name: 'Fault',
    diagnostics: [
      { message: 'there is no network interface "no-such-nic"', hint: /Usable interfaces: .*127\.0\.0\.1/ },
    ],
  });
});

t.test('interfaces in each state', needs(NAMESPACE_PROGRAMS, { root: true }), async (t) => {
  const host = await createNamespace(t);
  const unplugged = (name, address) => [
    `tuntap add ${name} mode tap`,
    ...(address ? [`address add ${address} dev ${name}`] : []),
    `link set ${name} up`,
  ];
  host.ip(
    ...unplugged('provisioning0', '10.1.0.1/16'),
    ...unplugged('narrow0', '10.1.5.1/24'),
    ...unplugged('twin0', '10.2.0.1/24'),
    ...unplugged('twin1', '10.2.0.2/24'),
    ...unplugged('bare0'),
    ...unplugged('down0', '10.3.0.1/24'),
    'link set down0 down',
    'route add default via 10.1.0.254',
  );
  const expected = {
    lo: { name: 'lo', address: '127.0.0.1', netmask: '255.0.0.0' },
    provisioning0: { name: 'provisioning0', address: '10.1.0.1', netmask: '255.255.0.0' },
    narrow0: { name: 'narrow0', address: '10.1.5.1', netmask: '255.255.255.0' },
    twin1: { message: /twin1 has no link, and its address cannot be told/ },
    bare0: { message: /bare0 has no IPv4 address/, hint: /ip address add/ },
    down0: { message: /down0 is down/, hint: /ip link set down0 up/ },
    narow0: {
      hint: /^Did you mean "narrow0"\? Usable interfaces: lo \(127.0.0.1\), provisioning0 \(10.1.0.1\), narrow0/,
    },
    '10.1.5.1': { hint: /^That is the address of "narrow0"/ },
  };
  const finder = host.start(process.execPath, [...process.execArgv, '--eval', FIND_EACH, ...Object.keys(expected)]);
  t.equal(await finder.ended, 0);
  t.match(finder.records(), Object.values(expected));
});
