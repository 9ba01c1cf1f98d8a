import t from 'tap';
import { createLab, GUEST_ARGS, GUEST_FILES, GUEST_OS, needsLab } from './lab.js';
import { SERVER_ADDRESS } from './lan.js';
import { powerOn } from './machine.js';

const MAC = '52:54:00:a1:9c:ae';
const SCRIPT = `http://${SERVER_ADDRESS}:8080/boot.ipxe`;

const groupFor = (key) => ({
  profile: 'node',
  selector: { mac: MAC },
  metadata: { hostname: 'node1' },
  ssh_authorized_keys: [key.publicKey],
  kernel_args: ['rack=7'],
});

/** The steps that the log tells of, with each repeat left out. */
const stepsOf = (server) => [...new Set(server.records().flatMap(({ step, mac }) => (mac === MAC && step) || []))];
const offersOf = (server) => [...new Set(server.records().flatMap(({ step, file }) => (step === 'offer' ? file : [])))];

t.test('SeaBIOS boots a profile that names its kernel, with a raw Ignition config', needsLab(), async (t) => {
  const lab = await createLab(t);
  const [key, otherKey] = [lab.makeKey('group'), lab.makeKey('other')];
  const ignitionUrl = `http://${SERVER_ADDRESS}:8080/ignition?uuid=\${uuid}&mac=\${mac:hexhyp}`;
  lab.save({
    'groups/node1.json': groupFor(key),
    'profiles/node.json': {
      id: 'node',
      ignition_id: 'node.ign',
      boot: {
        kernel: GUEST_FILES.kernel,
        initrd: [GUEST_FILES.initrd],
        args: [...GUEST_ARGS, `ignition.config.url=${ignitionUrl}`],
      },
    },
    'ignition/node.ign': {
      ignition: { version: '3.2.0' },
      storage: { files: [{ path: '/etc/motd', mode: 0o644, contents: { source: 'data:,from%20a%20raw%20config' } }] },
    },
  });
  const server = await lab.serve();
  const machine = powerOn(lab.lan, { firmware: 'bios', mac: MAC });

  t.strictSame(await machine.ssh(key.file, 'cat /etc/motd'), { status: 0, output: 'from a raw config' });
  t.match((await machine.ssh(key.file, 'cat /proc/cmdline')).output, / rack=7\s/);
  t.match(await machine.ssh(otherKey.file, 'true'), { status: 255, output: /Permission denied/ });
  await server.logged({ step: 'ignition' });
  t.strictSame(stepsOf(server), ['offer', 'first-script', 'script', 'asset', 'ignition']);
});

t.test("OVMF's own PXE stack boots an os profile, with a Butane template and a snippet", needsLab(), async (t) => {
  const lab = await createLab(t);
  const key = lab.makeKey('group');
  const butane = (path, text) =>
    `variant: flatcar\nversion: 1.0.0\nstorage:\n  files:\n    - path: ${path}\n      mode: 0644\n      contents:\n        inline: ${text}\n`;
  lab.save({
    'groups/node1.json': groupFor(key),
    'profiles/node.json': {
      os: GUEST_OS,
      boot: { args: GUEST_ARGS },
      ignition_id: 'node.bu.mustache',
      ignition_snippets: ['extra.bu'],
    },
    'ignition/node.bu.mustache': butane('/etc/hostname', '"{{hostname}}"'),
    'ignition/extra.bu': butane('/etc/motd', 'from a snippet'),
  });
  const server = await lab.serve();
  const machine = powerOn(lab.lan, { firmware: 'uefi', mac: MAC });

  t.strictSame(await machine.ssh(key.file, 'cat /etc/hostname'), { status: 0, output: 'node1' });
  t.strictSame(await machine.ssh(key.file, 'cat /etc/motd'), { status: 0, output: 'from a snippet' });
  t.match((await machine.ssh(key.file, 'cat /proc/cmdline')).output, / flatcar\.first_boot=1 .* rack=7\s/);
  await server.logged({ step: 'ignition' });
  t.strictSame(stepsOf(server), ['offer', 'loader', 'first-script', 'script', 'asset', 'ignition']);
  t.strictSame(offersOf(server), ['ipxe.efi', SCRIPT]);
});

t.test('the real BIOS loaders are each sent on to the script, not given a loader again', needsLab(), async (t) => {
  const lab = await createLab(t);
  // QEMU's ROM is a full iPXE and is never offered these, so a profile starts them in place of a kernel.
  const start = (loader) => ({ 'profiles/node.json': { boot: { kernel: `tftp://${SERVER_ADDRESS}/${loader}` } } });
  lab.save({ 'groups/node1.json': { profile: 'node', selector: { mac: MAC } }, ...start('undionly.kpxe') });
  const server = await lab.serve();
  powerOn(lab.lan, { firmware: 'bios', mac: MAC });

  await server.logged({ step: 'loader', file: 'undionly.kpxe' });
  lab.save(start('ipxe.pxe'));
  await server.until(/"file":"undionly\.kpxe".*"first-script".*"file":"ipxe\.pxe".*"first-script"/s);
  t.strictSame(offersOf(server), [SCRIPT]);
});
