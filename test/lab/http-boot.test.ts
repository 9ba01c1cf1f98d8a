import t from 'tap';
import { createLab, GUEST_ARGS, GUEST_OS, needsLab } from './lab.js';
import { SERVER_ADDRESS } from './lan.js';
import { powerOn } from './machine.js';

const MAC = '52:54:00:a1:9c:ae';
const ORIGIN = `http://${SERVER_ADDRESS}:8080`;

t.test('UEFI HTTP boot reaches the kernel through proxyDHCP, with no TFTP', needsLab(), async (t) => {
  const lab = await createLab(t);
  const key = lab.makeKey('group');
  lab.save({
    'groups/node1.json': {
      profile: 'node',
      selector: { mac: MAC },
      ssh_authorized_keys: [key.publicKey],
      kernel_args: ['rack=7'],
    },
    'profiles/node.json': { os: GUEST_OS, boot: { args: GUEST_ARGS } },
  });
  const server = await lab.serve();
  const machine = powerOn(lab.lan, { firmware: 'http-boot', mac: MAC });

  t.match((await machine.ssh(key.file, 'cat /proc/cmdline')).output, / rack=7\s/);
  const offers = new Set(server.records().flatMap(({ step, file }) => (step === 'offer' ? file : [])));
  t.strictSame([...offers], [`${ORIGIN}/ipxe.efi`, `${ORIGIN}/boot.ipxe`]);
  t.has(await server.logged({ step: 'loader' }), { mac: MAC, path: 'ipxe.efi', status: 200 });
  t.notMatch(server.output, 'over TFTP');
});
