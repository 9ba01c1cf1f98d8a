import { once } from 'node:events';
import t from 'tap';
import { decodeMessage } from '../../server/dhcp/message.js';
import { firmware, rawRequest } from '../dhcp/requests.js';
import { createLab, GUEST_ARGS, GUEST_OS, needsLab } from './lab.js';
import { SERVER_ADDRESS } from './lan.js';
import { powerOn } from './machine.js';

const [MAC, UNKNOWN_MAC] = ['52:54:00:a1:9c:ae', '52:54:00:00:00:99'];
const PROFILE = { os: GUEST_OS, boot: { args: GUEST_ARGS } };

t.test(
  'an unknown machine gets no offer, and a plain BIOS ROM its loader',
  needsLab({ curl: 'apt-get install curl' }),
  async (t) => {
    const lab = await createLab(t);
    lab.save({ 'groups/node1.json': { profile: 'node', selector: { mac: MAC } }, 'profiles/node.json': PROFILE });
    const server = await lab.serve();
    const { router } = lab.lan;
    const bystander = await router.udpSocket(68);
    const offers = [];
    bystander.on('message', (bytes, from) => from.address === SERVER_ADDRESS && offers.push(decodeMessage(bytes)));

    const machine = powerOn(lab.lan, { firmware: 'bios', mac: UNKNOWN_MAC });
    await machine.until(/Nothing to boot/);
    await machine.stop();
    t.match(await server.logged({ mac: UNKNOWN_MAC }), { msg: /no group could match/, hint: UNKNOWN_MAC });

    // QEMU's only BIOS ROM is iPXE, so these requests are made up.
    for (const [type, port] of [
      [1, 67],
      [3, 4011],
    ]) {
      const before = offers.length;
      bystander.send(rawRequest({ mac: MAC, type, options: firmware(0) }), port, SERVER_ADDRESS);
      while (offers.length === before) await once(bystander, 'message');
    }
    const offered = offers.map(({ chaddr, siaddr, file }) => `${chaddr.toString('hex')} tftp://${siaddr}/${file}`);
    const loader = `tftp://${SERVER_ADDRESS}/undionly.kpxe`;
    t.strictSame(offered, [`525400a19cae ${loader}`, `525400a19cae ${loader}`], 'only the known machine was answered');
    const fetch = router.start('sh', [
      '-c',
      `curl --silent --noproxy '*' ${loader} | cmp - /usr/lib/ipxe/undionly.kpxe`,
    ]);
    t.equal(await fetch.ended, 0, 'and its loader is whole');
  },
);

t.test('an awkward serial number and the architecture select one group for the whole boot', needsLab(), async (t) => {
  const lab = await createLab(t);
  const key = lab.makeKey('group');
  const serial = 'R&D +1 #42 a=b%20c';
  lab.save({
    'groups/by-serial.json': {
      profile: 'node',
      selector: { serial, arch: 'x86_64' },
      ssh_authorized_keys: [key.publicKey],
      kernel_args: ['group=by-serial'],
    },
    'groups/rest.json': { profile: 'node', ssh_authorized_keys: [key.publicKey], kernel_args: ['group=rest'] },
    'profiles/node.json': { ...PROFILE, ignition_id: 'node.ign.mustache' },
    'ignition/node.ign.mustache': {
      ignition: { version: '3.3.0' },
      passwd: { users: [{ name: 'core', gecos: '{{arch}} {{request.query.arch}}' }] },
    },
  });
  await lab.serve();
  const machine = powerOn(lab.lan, { firmware: 'bios', mac: MAC, serial });

  t.match((await machine.ssh(key.file, 'cat /proc/cmdline')).output, / group=by-serial\s/);
  t.match((await machine.ssh(key.file, 'grep ^core: /etc/passwd')).output, ':x86_64 x86_64:');
});

t.test(
  'a machine waits while it has no group or a broken profile, and boots once that is mended',
  needsLab(),
  async (t) => {
    const lab = await createLab(t);
    const key = lab.makeKey('group');
    const group = { profile: 'node', selector: { mac: MAC }, ssh_authorized_keys: [key.publicKey] };
    lab.save({
      'groups/node1.json': { ...group, selector: { mac: MAC, serial: 'another' } },
      'profiles/node.json': JSON.stringify(PROFILE).slice(0, -1),
    });
    const server = await lab.serve();
    const machine = powerOn(lab.lan, { firmware: 'bios', mac: MAC });

    await server.logged({ step: 'script', mac: MAC, status: 404 });
    lab.save({ 'groups/node1.json': group });
    t.match(await server.logged({ step: 'script', mac: MAC, status: 503 }), { msg: /profiles\/node\.json/ });
    lab.save({ 'profiles/node.json': PROFILE });
    t.strictSame(await machine.ssh(key.file, 'whoami'), { status: 0, output: 'core\n' });
  },
);
