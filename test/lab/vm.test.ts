import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dataDirectory, writeFiles } from '../support/data.js';
import { needsDebian } from '../support/debian.js';
import { CLI, eventually } from '../support/firesteel.js';
import { createNamespace, NAMESPACE_PROGRAMS } from '../support/namespace.js';
import { buildGuest, GUEST_PROGRAMS } from './guest.js';
import { GUEST_ARGS, GUEST_FILES, GUEST_OS } from './lab.js';
import { MACHINE_PROGRAMS } from './machine.js';

const MAC = '52:54:00:a1:9c:ae';
const UUID = '16e7d8a7-bfa9-428b-9117-363341bb330b';
const NOBODY = ['--reuid=65534', '--regid=65534', '--clear-groups', '--pdeathsig=KILL'];
const REAL = 'http://matchbox.example.com:8080';
/** The guest's init ends when Ignition fails, and the panic would cut off what Ignition said. */
const OUTLIVE_INIT = 'rdinit=/bin/busybox -- sh -c "/init; /bin/sleep 600"';

const LOADER = { '/usr/lib/ipxe/ipxe.efi': 'apt-get install ipxe' };
const needsVm = needsDebian(
  { ...NAMESPACE_PROGRAMS, ...GUEST_PROGRAMS, ...MACHINE_PROGRAMS, ...LOADER },
  { root: true },
);

const FILES = {
  'groups/node1.json': {
    profile: 'node',
    selector: { mac: MAC, serial: 'SN 1,2', uuid: UUID, hostname: 'dhcp-name', cidr: '192.0.2.0/24' },
    metadata: { name: 'node1' },
    kernel_args: ['rack=7'],
  },
  'groups/others.json': { profile: 'no-initrd' },
  'profiles/node.json': { os: GUEST_OS, boot: { args: GUEST_ARGS }, ignition_id: 'node.bu.mustache' },
  'profiles/no-initrd.json': { boot: { kernel: GUEST_FILES.kernel, args: GUEST_ARGS } },
  'profiles/bad-owner.json': { os: GUEST_OS, boot: { args: [...GUEST_ARGS, OUTLIVE_INIT] }, ignition_id: 'bad.ign' },
  'ignition/bad.ign': {
    ignition: { version: '3.3.0' },
    storage: { files: [{ path: '/x', user: { name: 'absent' } }] },
  },
  'profiles/for-matchbox.json': {
    ignition_id: 'node.bu.mustache',
    metadata: { name: 'from the profile' },
    boot: {
      kernel: REAL + GUEST_FILES.kernel,
      initrd: [REAL + GUEST_FILES.initrd],
      args: ['quiet', 'no_timer_check', `ignition.config.url=${REAL}/ignition?uuid=\${uuid}&mac=\${mac:hexhyp}`],
    },
  },
  'ignition/node.bu.mustache':
    'variant: flatcar\nversion: 1.0.0\nstorage:\n  files:\n    - path: /etc/motd\n      mode: 0644\n      contents:\n        inline: "{{name}}"\n',
};

/** The command lines of the processes that name this path. QEMU's have their commas doubled. */
function processesUsing(path) {
  const lines = readdirSync('/proc').map((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll(',,', ',');
    } catch {
      return '';
    }
  });
  return lines.filter((line) => line.includes(path));
}

t.test('firesteel vm, as an unprivileged user with no route out', needsVm, async (t) => {
  const namespace = await createNamespace(t);
  const root = dataDirectory(t);
  // The user may read it, and not write it.
  const dataPath = join(root, 'my data, too');
  writeFiles(dataPath, FILES);
  buildGuest({ kernel: join(dataPath, GUEST_FILES.kernel), initrd: join(dataPath, GUEST_FILES.initrd) });
  execFileSync('chmod', ['-R', 'a+rX', root]);
  const asNobody = (words, env = {}) =>
    namespace.start('setpriv', [...NOBODY, ...words], { cwd: root, env: { PATH: process.env.PATH, ...env } });

  function vm(t, ...words) {
    const temporary = join(root, `tmp, ${readdirSync(root).length}`);
    mkdirSync(temporary);
    chmodSync(temporary, 0o777);
    const flags = ['--offline', '--data-path', dataPath, '--memory', '512', '--timeout', '200'];
    const program = asNobody([process.execPath, CLI, 'vm', ...flags, ...words], { TMPDIR: temporary });
    const leftovers = () => [...readdirSync(temporary), ...processesUsing(temporary)];
    async function endsWith(status) {
      t.equal(await program.ended, status, `exits ${status}`, { output: program.output });
      t.strictSame(leftovers(), [], 'leaves no file or process');
    }
    return Object.assign(program, { leftovers, endsWith });
  }

  const ports = ['--tftp-address', '127.0.0.1:0', '--state-path', join(root, 'state')];
  const real = namespace.start(process.execPath, [CLI, 'serve', '--offline', '--data-path', dataPath, ...ports]);
  await real.until(/"step":"ready"/);
  t.jobs = 2;

  t.test('UEFI: --expect, then --run', async (t) => {
    const command = 'cat /proc/cmdline; ls /sys/firmware';
    const run = vm(t, '--mac', MAC, '--uefi', '--expect', 'guest: ready at 10.0.2.15', '--run', command);
    await run.endsWith(0);
    t.match(run.output, / flatcar\.first_boot=1 .* rack=7\s/);
    t.match(run.output, /^efi$/m);
  });

  t.test('BIOS: --run, as the machine that the group selects', async (t) => {
    const run = vm(t, '--mac', MAC, '--run', 'cat /proc/cmdline /etc/motd; ls /sys/firmware');
    await run.endsWith(0);
    t.match(run.output, / rack=7\s+node1/);
    t.match(run.output, `uuid=${UUID}&hostname=dhcp-name&domain=&serial=SN%201%2C2&`);
    t.notMatch(run.output, /^efi$/m);
  });

  t.test("the console of a matchbox profile, and the printed ssh command, until Ctrl-C's signal", async (t) => {
    const run = vm(t, '--profile', 'for-matchbox');
    const [, ssh] = await run.until(/^SSH is up: (.*)\n/m);
    t.match(run.output, /^guest: ready at/m);
    const client = asNobody(['sh', '-c', `${ssh} cat /etc/motd`]);
    t.strictSame([await client.ended, client.output], [0, 'from the profile']);
    run.child.kill('SIGINT');
    await run.endsWith(0);
  });

  t.test('a panic fails the run at once, with the end of the console', async (t) => {
    const run = vm(t, '--mac', '52:54:00:00:00:02', '--disk', '1G', '--expect', 'never');
    await run.endsWith(1);
    t.match(run.output, /the end of the console\n.*Unable to mount root fs.*\nthe kernel panicked\n$/s);
  });

  t.test("so does Ignition's failure", async (t) => {
    const run = vm(t, '--profile', 'bad-owner', '--run', 'true');
    await run.endsWith(1);
    t.match(run.output, /no such user "absent".*\nIgnition failed\n$/s);
  });

  t.test('a command that fails', async (t) => {
    const run = vm(t, '--mac', MAC, '--run', 'echo "no $USER" >&2; exit 3');
    await run.endsWith(1);
    t.match(run.output, /^no core\n.*guest: ready.*the command ended with status 3\n$/ms);
  });

  t.test('a timeout', async (t) => {
    const run = vm(t, '--mac', MAC, '--expect', 'never', '--timeout', '1');
    await run.endsWith(1);
    t.match(run.output, 'timed out after 1 s while waiting for "never"');
  });

  t.test('SIGTERM and SIGKILL', async (t) => {
    const started = async () => {
      const run = vm(t, '--mac', MAC, '--uefi', '--expect', 'never');
      await run.until(/^log in/m);
      await eventually(() => run.leftovers().some((line) => line.includes('qemu-system')));
      return run;
    };
    const terminated = await started();
    terminated.child.kill('SIGTERM');
    await terminated.endsWith(1);
    const killed = await started();
    await killed.stop('SIGKILL');
    await t.resolves(eventually(() => killed.leftovers().length === 0));
  });

  t.test('the server on the same data directory has heard of none of it', async (t) => {
    t.strictSame(
      real.records().filter(({ mac }) => mac),
      [],
    );
    t.equal(real.child.exitCode, null);
  });
});
