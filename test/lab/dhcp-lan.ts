import { CLI } from '../support/firesteel.js';
import { createNamespace } from '../support/namespace.js';
import { BRIDGE, SERVER_ADDRESS } from './lan.js';

/** A LAN with no route out and no DHCP server, which lasts as long as the test `t`. `host` has the bridge. */
export async function createBareLan(t) {
  const host = await createNamespace(t);
  host.ip(`link add ${BRIDGE} type bridge`, `address add ${SERVER_ADDRESS}/22 dev ${BRIDGE}`, `link set ${BRIDGE} up`);
  let ports = 0;

  /** Starts a command of the built firesteel on the bridge. */
  function firesteel(command, dataPath, words = [], { before = [] } = {}) {
    const [program, ...rest] = [...before, process.execPath, CLI, command, '--interface', BRIDGE, '--offline'];
    return host.start(program, [...rest, '--data-path', dataPath, ...words], { env: { PATH: process.env.PATH } });
  }

  return {
    host,
    firesteel,
    async serve(dataPath, words) {
      const server = firesteel('serve', dataPath, words);
      await server.until(/"step":"ready"/);
      return server;
    },
    /** Another box on the LAN, whose interface is eth0. */
    async addBox({ mac, address } = {}) {
      const [box, name] = [await createNamespace(t), `port${ports++}`];
      host.ip(`link add ${name} type veth peer name eth0 netns ${box.id}`, `link set ${name} master ${BRIDGE} up`);
      box.ip(
        `link set eth0 ${mac ? `address ${mac}` : ''} up`,
        ...(address ? [`address add ${address}/22 dev eth0`] : []),
      );
      return box;
    },
    /** Makes a port on the bridge for an emulated machine, and gives its name. */
    addPort() {
      const name = `tap${ports++}`;
      host.ip(`tuntap add ${name} mode tap`, `link set ${name} master ${BRIDGE} up`);
      return name;
    },
  };
}

export async function startDnsmasq(box, ...words) {
  const dnsmasq = box.start('dnsmasq', [
    '--no-daemon',
    '--conf-file=/dev/null',
    '--port=0',
    '--leasefile-ro',
    ...words,
  ]);
  await dnsmasq.until(/dnsmasq-dhcp: /);
  return dnsmasq;
}
