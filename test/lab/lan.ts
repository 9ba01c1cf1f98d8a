import { CLI } from '../support/firesteel.js';
import { createNamespace, NAMESPACE_PROGRAMS } from '../support/namespace.js';

export const LAN_PROGRAMS = { ...NAMESPACE_PROGRAMS, dnsmasq: 'apt-get install dnsmasq-base' };

export const BRIDGE = 'br0';
export const SERVER_ADDRESS = '192.0.2.1';
export const ROUTER_ADDRESS = '192.0.2.254';

/**
 * A LAN with no route out, which lasts as long as the test `t`. `host` has the bridge, which machines plug into;
 * `router` is another box on it, whose dnsmasq hands out addresses and says nothing of booting, but for
 * a `nextServer` if one is given.
 */
export async function createLan(t, { nextServer } = {}) {
  const [host, router] = await Promise.all([createNamespace(t), createNamespace(t)]);
  host.ip(
    `link add ${BRIDGE} type bridge`,
    `address add ${SERVER_ADDRESS}/24 dev ${BRIDGE}`,
    `link add uplink type veth peer name eth0 netns ${router.id}`,
    `link set uplink master ${BRIDGE} up`,
    `link set ${BRIDGE} up`,
  );
  router.ip(`address add ${ROUTER_ADDRESS}/24 dev eth0`, 'address add fd77::1/64 dev eth0 nodad', 'link set eth0 up');

  const dnsmasq = router.start('dnsmasq', [
    ...['--no-daemon', '--conf-file=/dev/null', '--port=0', '--leasefile-ro', '--no-ping', '--interface=eth0'],
    '--dhcp-range=192.0.2.100,192.0.2.199',
    ...(nextServer ? [`--dhcp-boot=,,${nextServer}`] : []),
    // iPXE waits 13 seconds more on a LAN with no router advertisements.
    ...['--enable-ra', '--dhcp-range=fd77::,ra-only'],
  ]);
  await dnsmasq.until(/IP range 192/);

  let taps = 0;
  return {
    host,
    router,
    /** Makes a port on the bridge for a machine, and gives its name. */
    addPort() {
      const name = `tap${taps++}`;
      host.ip(`tuntap add ${name} mode tap`, `link set ${name} master ${BRIDGE} up`);
      return name;
    },
    /** Starts the built firesteel on the bridge. `logged(fields)` waits for a line of its log that has those fields. */
    async serve(dataPath) {
      const words = [CLI, 'serve', '--interface', BRIDGE, '--offline', '--data-path', dataPath];
      const server = host.start(process.execPath, words, { env: { PATH: process.env.PATH } });
      const logged = (fields) => {
        const has = (record) => Object.entries(fields).every(([name, value]) => record[name] === value);
        return server.until(() => server.records().find(has));
      };
      await logged({ step: 'ready' });
      return Object.assign(server, { logged });
    },
  };
}
