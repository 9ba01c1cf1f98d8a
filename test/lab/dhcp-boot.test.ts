import { join } from 'node:path';
import t from 'tap';
import { dataDirectory, writeFiles } from '../support/data.js';
import { CLI } from '../support/firesteel.js';
import { createBareLan, startDnsmasq } from './dhcp-lan.js';
import { buildGuest, GUEST_READY } from './guest.js';
import { GUEST_ARGS, GUEST_FILES, GUEST_OS, needsLab } from './lab.js';
import { SERVER_ADDRESS } from './lan.js';
import { powerOn } from './machine.js';

const MAC = '52:54:00:a1:9c:ae';
/** The kernel prints its arguments, unless one of them is `quiet`. */
const COMMAND_LINE = /Command line: .* rack=7\s/;

function dataFor(t, fields) {
  const folder = dataDirectory(t, {
    'groups/node1.json': { profile: 'node', selector: { mac: MAC }, kernel_args: ['rack=7'], ...fields },
    'profiles/node.json': {
      os: GUEST_OS,
      boot: { args: GUEST_ARGS.filter((word) => word !== 'quiet') },
      ignition_id: 'node.ign',
    },
    'ignition/node.ign': { ignition: { version: '3.2.0' } },
  });
  buildGuest({ kernel: join(folder, GUEST_FILES.kernel), initrd: join(folder, GUEST_FILES.initrd) });
  return folder;
}

t.jobs = 2;

t.test('UEFI boots on a LAN where firesteel is the only server, and keeps its fixed address', needsLab(), async (t) => {
  const lan = await createBareLan(t);
  const server = await lan.serve(dataFor(t, { ip: '192.0.2.21' }), ['--dhcp-range', '192.0.2.100-192.0.2.199']);
  const machine = powerOn(lan, { firmware: 'uefi', mac: MAC });
  t.equal((await machine.until(GUEST_READY))[1], '192.0.2.21');
  t.match(machine.output, COMMAND_LINE);
  t.has(
    server.records().find(({ step }) => step === 'loader'),
    { mac: MAC, address: '192.0.2.21', file: 'ipxe.efi' },
  );
});

t.test('the lines that doctor prints have dnsmasq boot a machine, with no proxyDHCP', needsLab(), async (t) => {
  const [lan, folder] = [await createBareLan(t), dataFor(t)];
  const router = await lan.addBox({ address: '192.0.2.254' });
  // iPXE waits 13 seconds more on a LAN with no router advertisements.
  router.ip('address add fd77::1/64 dev eth0 nodad');
  const doctor = lan.firesteel('doctor', folder);
  t.equal(await doctor.ended, 0);
  writeFiles(folder, { 'dnsmasq.conf': /^# dnsmasq.*?\n\n/ms.exec(doctor.output)[0] });
  const ranges = ['--dhcp-range=192.0.2.100,192.0.2.199', '--enable-ra', '--dhcp-range=fd77::,ra-only'];
  await startDnsmasq(router, '--no-ping', `--conf-file=${join(folder, 'dnsmasq.conf')}`, ...ranges);
  const words = [CLI, 'serve', '--offline', '--address', `${SERVER_ADDRESS}:8080`, '--data-path', folder];
  await lan.host.start(process.execPath, words).until(/"step":"ready"/);
  t.ok(await powerOn(lan, { firmware: 'uefi', mac: MAC }).until(COMMAND_LINE));
});
