import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dataDirectory } from '../support/data.js';
import { unpackDebian } from '../support/debian.js';
import { smallInitrd } from './guest.js';
import { createLab, GUEST_ARGS, GUEST_FILES, needsLab } from './lab.js';
import { SERVER_ADDRESS } from './lan.js';
import { powerOn } from './machine.js';

const MAC = '52:54:00:a1:9c:ae';
const needsGrub = () => needsLab({ 'grub-mkimage': 'apt-get install grub-common' });
const MODULES = ['pxe', 'tftp', 'http', 'normal', 'configfile', 'test', 'echo', 'linux', 'boot', 'cpuid', 'minicmd'];

/**
 * The files of a group that starts a BIOS GRUB in place of a kernel, which runs `config`. That group selects on
 * iPXE's `serial`, which this GRUB does not send.
 */
function startingGrub(t, config, modules) {
  const modulesFolder = join(unpackDebian(['grub-pc-bin']), 'usr/lib/grub/i386-pc');
  const words = ['-O', 'i386-pc-pxe', '-d', modulesFolder, '-p', `(tftp,${SERVER_ADDRESS})/assets/grub`];
  const image = join(dataDirectory(t), 'grub.pxe');
  execFileSync('grub-mkimage', [...words, '-o', image, ...MODULES, ...modules]);
  return {
    'assets/grub.pxe': readFileSync(image),
    'assets/grub/grub.cfg': config,
    'groups/starter.json': { profile: 'starter', selector: { serial: 'starter' } },
    'profiles/starter.json': { boot: { kernel: '/grub.pxe' } },
  };
}

t.test(
  'GRUB boots from /grub over HTTP, with its arguments as written and never without its initrd',
  needsGrub(),
  async (t) => {
    const lab = await createLab(t);
    const awkward = ['a=$b', 'c={d}|e&f;g', 'h=*?[i]', 'j=<k>#l', 'é=ü'];
    const args = GUEST_ARGS.filter((arg) => arg !== 'quiet');
    lab.save({
      ...startingGrub(t, `configfile "(http,${SERVER_ADDRESS}:8080)/grub?by=grub"\n`, ['sleep']),
      'groups/node1.json': {
        profile: 'node',
        selector: { by: 'grub' },
        kernel_args: [...awkward, 'm="n o"', 'cpu=$grub_cpu', 'mac=${mac:hexhyp}'],
      },
      'profiles/node.json': {
        boot: { kernel: GUEST_FILES.kernel, initrd: ['--name main /assets/late'], args: ['initrd=main', ...args] },
      },
    });
    const server = await lab.serve();
    const machine = powerOn(lab.lan, { firmware: 'bios', mac: MAC, serial: 'starter' });

    await server.logged({ step: 'asset', path: 'late', status: 404 });
    lab.save({ 'assets/late': smallInitrd(t) });
    const [, commandLine] = await machine.until(/Kernel command line: BOOT_IMAGE=\S+ (.*?)\r?\n/);
    t.equal(commandLine, [...args, ...awkward, '"m=n o"', 'cpu=i386', `mac=${MAC}`].join(' '));
    t.match(machine.output, 'Trying again');
    await machine.until(/Freeing initrd memory/);
    t.notMatch(machine.output, 'Initramfs unpacking failed');
  },
);

t.test('GRUB stays while its machine is held, and leaves one that no group selects', needsGrub(), async (t) => {
  const lab = await createLab(t);
  // Without its own `sleep`, this GRUB gets through five minutes of tries at once.
  const config = `function sleep { set slept=1; }\nsource "(tftp,${SERVER_ADDRESS})/grub/grub.cfg"\n`;
  lab.save(startingGrub(t, config, []));
  const server = await lab.serve();
  const machine = powerOn(lab.lan, { firmware: 'bios', mac: MAC, serial: 'starter' });

  const held = () => server.records().filter(({ msg }) => /cannot read a UUID or serial/.test(msg));
  await server.until(() => held().length > 61);
  t.strictSame(held()[0].labels, { mac: MAC, arch: 'x86_64', hostname: '', domain: '' });
  t.notMatch(server.output, '"leave"');
  lab.save({ 'groups/starter.json': { profile: 'starter', selector: { mac: '52:54:00:00:00:99' } } });
  await server.logged({ step: 'leave', mac: MAC });
  t.ok(await machine.until(/No bootable device/));
});
