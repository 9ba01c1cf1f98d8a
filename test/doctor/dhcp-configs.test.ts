import { join } from 'node:path';
import t from 'tap';
import { decodeMessage } from '../../server/dhcp/message.js';
import { decodeText } from '../../server/dhcp/options.js';
import { dhcpConfigs } from '../../server/doctor/dhcp-configs.js';
import { firmware, ipxe, rawRequest } from '../dhcp/requests.js';
import { createBareLan } from '../lab/dhcp-lan.js';
import { LAN_PROGRAMS } from '../lab/lan.js';
import { dataDirectory, macOf, writeFiles } from '../support/data.js';
import { needsDebian, unpackDebian } from '../support/debian.js';
import { eventually } from '../support/firesteel.js';

const PACKAGES = ['isc-dhcp-server', 'kea-dhcp4-server', 'kea-common', 'liblog4cplus-2.0.5', 'libmariadb3'];
const POSTGRES = ['libpq5', 'libldap-2.5-0', 'libsasl2-2'];
const FIRESTEEL = '192.0.2.9';
const ORIGIN = `http://${FIRESTEEL}:8080`;
const lines = dhcpConfigs(FIRESTEEL, 8080);
const unpacked = (path) => join(unpackDebian([...PACKAGES, ...POSTGRES]), path);

/** Each server's config around the lines, and its command. None of them starts on a config that it finds fault with. */
const SERVERS = {
  dnsmasq: (file) => ({
    config: `dhcp-range=192.0.2.100,192.0.2.199\nno-ping\nport=0\nleasefile-ro\n${lines.dnsmasq}\n`,
    command: ['dnsmasq', '--no-daemon', `--conf-file=${file}`],
  }),
  'ISC dhcpd': (file, folder) => ({
    config: `${lines.isc}\nping-check false;\nsubnet 192.0.0.0 netmask 255.255.252.0 { range 192.0.2.100 192.0.2.199; }\n`,
    command: [unpacked('usr/sbin/dhcpd'), '-d', '--no-pid', '-cf', file, '-lf', join(folder, 'leases'), 'br0'],
  }),
  Kea: (file) => ({
    config: `{ "Dhcp4": {
      "interfaces-config": { "interfaces": ["br0"], "service-sockets-max-retries": 100, "service-sockets-retry-wait-time": 200 },
      "lease-database": { "type": "memfile", "persist": false },
      "subnet4": [{ "id": 1, "subnet": "192.0.0.0/22", "pools": [{ "pool": "192.0.2.100-192.0.2.199" }] }],
      ${lines.kea} } }`,
    command: [unpacked('usr/sbin/kea-dhcp4'), '-c', file],
  }),
};

const http = (architecture) => ({ ...firmware(architecture), 60: `HTTPClient:Arch:000${architecture}` });
const CLIENTS = [
  [firmware(0), 'undionly.kpxe'],
  [firmware(7), 'ipxe.efi'],
  [firmware(9), 'ipxe.efi'],
  [firmware(11), 'ipxe-arm64.efi'],
  [http(16), `${ORIGIN}/ipxe.efi`, 'HTTPClient'],
  [http(19), `${ORIGIN}/ipxe-arm64.efi`, 'HTTPClient'],
  [ipxe(0), `${ORIGIN}/boot.ipxe`],
  [ipxe(7), `${ORIGIN}/boot.ipxe`],
];

for (const [name, settingsOf] of Object.entries(SERVERS)) {
  t.test(`${name} gives each firmware its file`, needsDebian(LAN_PROGRAMS, { root: true }), async (t) => {
    const [folder, lan] = [dataDirectory(t), await createBareLan(t)];
    const box = await lan.addBox();
    box.ip('route add default dev eth0');
    const { config, command } = settingsOf(join(folder, 'config'), folder);
    writeFiles(folder, { config, leases: '' });
    const libraries = unpacked('usr/lib/x86_64-linux-gnu');
    const env = {
      PATH: process.env.PATH,
      LD_LIBRARY_PATH: libraries,
      KEA_PIDFILE_DIR: folder,
      KEA_LOCKFILE_DIR: folder,
    };
    const server = lan.host.start(command[0], command.slice(1), { env });
    const socket = await box.udpSocket(68);
    const offers = new Map();
    socket.on('message', (bytes) => offers.set(bytes.readUInt32BE(4), decodeMessage(bytes)));

    for (const [xid, [options, file, vendorClass]] of CLIENTS.entries()) {
      const request = rawRequest({ xid, mac: macOf(xid), options: { ...options, 55: [1, 3, 60, 67] } });
      request.writeUInt16BE(0x8000, 10);
      const offer = await eventually(() => {
        if (server.child.exitCode !== null) throw new Error(server.output);
        return offers.get(xid) ?? socket.send(request, 67, '255.255.255.255');
      });
      const text = (code) => (offer.options.has(code) ? decodeText(offer.options.get(code)) : undefined);
      t.strictSame([offer.siaddr, offer.file || text(67), text(60)], [FIRESTEEL, file, vendorClass]);
    }
  });
}
