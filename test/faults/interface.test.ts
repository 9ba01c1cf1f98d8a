import t from 'tap';
import { firmware, rawRequest } from '../dhcp/requests.js';
import { dataDirectory } from '../support/data.js';
import { CLI, eventually } from '../support/firesteel.js';
import { createNamespace, NAMESPACE_PROGRAMS } from '../support/namespace.js';
import { needs } from '../support/programs.js';
import { CATALOG } from './setup.js';

const PROGRAMS = needs({ ...NAMESPACE_PROGRAMS, curl: 'apt-get install curl' }, { root: true });
const ADDRESS = 'address add 192.0.2.1/24 dev boot0';

t.test('an interface that comes up late, goes down and comes back', PROGRAMS, async (t) => {
  const data = dataDirectory(t, { ...CATALOG, 'assets/undionly.kpxe': 'loader' });
  const [host, lan] = [await createNamespace(t), await createNamespace(t)];
  host.ip(`link add boot0 type veth peer name eth0 netns ${lan.id}`);
  lan.ip('address add 192.0.2.2/24 dev eth0', 'link set eth0 up', 'route add default dev eth0');
  const serve = (name) =>
    host.start(process.execPath, [CLI, 'serve', '--offline', '--data-path', data, '--interface', name]);

  const machine = await lan.udpSocket(68);
  const offered = new Set();
  machine.on('message', (offer) => offered.add(offer.readUInt32BE(4)));
  async function boots(xid, when) {
    await eventually(() => {
      machine.send(rawRequest({ xid, options: firmware(0) }), 67, '255.255.255.255', () => {});
      return offered.has(xid);
    });
    const urls = ['tftp://192.0.2.1/undionly.kpxe', 'http://192.0.2.1:8080/ipxe'];
    const curl = lan.start('curl', ['--silent', '--noproxy', '*', ...urls]);
    await curl.ended;
    t.match(curl.output, /^loader#!ipxe/, `a machine boots ${when}`);
  }

  const [misspelt, impatient, server] = [serve('boot1'), serve('boot0'), serve('boot0')];
  t.equal(await misspelt.ended, 1);
  t.match(misspelt.output, /no network interface "boot1".*Did you mean "boot0"\? Usable interfaces: lo/s);
  await impatient.until(/waiting, because/);
  t.equal(await impatient.stop('SIGTERM'), 0, 'a server that waits can be stopped');

  await server.until(/waiting, because the interface boot0 is down/);
  host.ip('link set boot0 up');
  await server.until(/waiting, because the interface boot0 has no IPv4 address/);
  host.ip(ADDRESS);
  await server.until(/"step":"ready"/);
  await boots(1, 'once it has an address');

  host.ip('link set boot0 down', 'link set boot0 up');
  await boots(2, 'after down and up');

  host.ip('address flush dev boot0', 'link set boot0 down');
  await server.until(/cannot listen on boot0, and keeps trying/);
  host.ip(ADDRESS, 'link set boot0 up');
  await boots(3, 'after it lost its address and had it back');
  t.equal(await server.stop('SIGTERM'), 0);
});
