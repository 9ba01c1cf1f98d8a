import t from 'tap';
import { smallInitrd } from './guest.js';
import { createLab, GUEST_ARGS, GUEST_OS, needsLab } from './lab.js';
import { SERVER_ADDRESS } from './lan.js';
import { ARM64_PROGRAMS, powerOn } from './machine.js';
import { arm64Kernel, signedLoaders } from './signed-loaders.js';

const [X86_MAC, ARM64_MAC] = ['52:54:00:a1:9c:ae', '52:54:00:a1:9c:af'];
const UUID = '01234567-89ab-cdef-0123-456789abcdef';
const SERIAL = 'R&D +1 #42/a=b%20c';
const ARM64_IMAGE = `assets/flatcar/${GUEST_OS.version}/arm64/flatcar_production_pxe`;

t.test('one os profile boots a mixed rack by shim and GRUB', needsLab(ARM64_PROGRAMS), async (t) => {
  const lab = await createLab(t, { nextServer: SERVER_ADDRESS });
  const key = lab.makeKey('group');
  const group = { profile: 'node', loader: 'grub', ssh_authorized_keys: [key.publicKey] };
  const profile = { os: GUEST_OS, boot: { args: GUEST_ARGS.filter((arg) => !/^(quiet|console=)/.test(arg)) } };
  lab.save({
    ...signedLoaders('x86_64'),
    ...signedLoaders('arm64'),
    [`${ARM64_IMAGE}.vmlinuz`]: arm64Kernel(),
    'groups/x86.json': {
      ...group,
      selector: { mac: X86_MAC, uuid: UUID, serial: SERIAL, arch: 'x86_64' },
      kernel_args: ['console=ttyS0', 'rack=7'],
    },
    'groups/rest.json': { ...group, ssh_authorized_keys: [], kernel_args: ['console=ttyAMA0', 'rack=8'] },
    'profiles/node.json': JSON.stringify(profile).slice(0, -1),
  });
  const server = await lab.serve();

  await t.test('Secure Boot: GRUB waits for a broken profile, and one group answers the whole boot', async (t) => {
    const machine = powerOn(lab.lan, { firmware: 'secure-boot', mac: X86_MAC, uuid: UUID, serial: SERIAL });
    t.match(await server.logged({ step: 'script', mac: X86_MAC }), { level: 'error', msg: /profiles\/node\.json/ });
    await machine.until(/Asking again/);
    lab.save({ 'profiles/node.json': profile });

    const { output } = await machine.ssh(key.file, 'cat /proc/cmdline');
    t.match(output, new RegExp(` ignition.config.url=http://${SERVER_ADDRESS}:8080/ignition\\S+ .* rack=7\\s`));
    t.match(machine.output, 'secureboot: Secure boot enabled');
    t.has(await server.logged({ step: 'ignition' }), { group: 'x86' });
    await machine.stop();
  });

  await t.test('arm64 gets its own loaders, kernel and initrd, and waits for a late one', async (t) => {
    const machine = powerOn(lab.lan, { firmware: 'arm64', mac: ARM64_MAC });
    await machine.until(/Trying again/);
    lab.save({ [`${ARM64_IMAGE}_image.cpio.gz`]: smallInitrd(t) });
    const [, commandLine] = await machine.until(/Kernel command line: (.*)\r?\n/);
    t.match(commandLine, /arm64\/flatcar_production_pxe\.vmlinuz flatcar\.first_boot=1 .* rack=8\s*$/);
    await machine.until(/Freeing initrd memory/);
    t.notMatch(machine.output, 'Initramfs unpacking failed');
    t.ok(await server.logged({ step: 'offer', mac: ARM64_MAC, file: 'shimaa64.efi' }));
  });
});
