import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { findUefi, installCommand } from '../../server/vm/host.js';
import { dataDirectory, newSshKey } from '../support/data.js';
import { firesteel } from '../support/firesteel.js';
import { startMirror } from '../support/mirror.js';

const MAC = '52:54:00:a1:9c:ae';
const REAL = 'http://matchbox.example.com:8080';

/** Stands in for QEMU: it prints its arguments, and what the server gives for the paths in ASK. */
const QEMU = `#!${process.execPath}
const words = process.argv.slice(2).join(' ');
(async () => {
  if (/-accel (kvm|hvf)/.test(words)) {
    if (process.env.ACCELERATOR === 'hangs') return setTimeout(() => {}, 60_000);
    if (process.env.ACCELERATOR !== 'works') process.exit(1);
  }
  if (!words.includes('-netdev')) return words.includes('-accel tcg') && process.env.ACCELERATOR === 'works' || console.log('No bootable device');
  console.log(words);
  for (const path of JSON.parse(process.env.ASK))
    console.log(await (await fetch('http://127.0.0.1:' + /10.0.2.2:(\\d+)/.exec(words)[1] + path)).text());
  console.log('the end');
})();
`;

const BASE = {
  'assets/k': 'kernel',
  'groups/a.json': { profile: 'a', selector: { mac: MAC } },
  'profiles/a.json': { boot: { kernel: '/assets/k' } },
};

async function vm(t, files, words, { ask = [], env = {} } = {}) {
  const dataPath = dataDirectory(t, { ...BASE, ...files });
  const [bin, temporary] = [dataDirectory(t, { 'qemu-system-x86_64': QEMU }), dataDirectory(t)];
  chmodSync(join(bin, 'qemu-system-x86_64'), 0o755);
  const flags = ['--data-path', dataPath, '--arch', 'x86_64', '--expect', 'the end', '--show-console'];
  const offline = words.includes('--mirror') ? [] : ['--offline'];
  const result = await firesteel(['vm', ...flags, ...offline, ...words], {
    env: { PATH: `${bin}:${process.env.PATH}`, TMPDIR: temporary, ASK: JSON.stringify(ask), ...env },
  });
  t.strictSame(readdirSync(temporary), [], 'leaves no file');
  t.notOk(existsSync(join(dataPath, 'state')), 'makes no state');
  return result;
}

const withArgs = (args, more = {}) => ({ 'profiles/a.json': { boot: { kernel: '/assets/k', args }, ...more } });
const IGNITION_URL = `ignition.config.url=${REAL}/ignition?mac=\${mac:hexhyp}`;

t.jobs = 2;

for (const [name, files, words, said] of [
  ['no group', {}, ['--mac', '52:54:00:a1:9c:af'], /^no group matches 52:54:00:a1:9c:af\n.*Group a wants mac=/],
  ['no profile', {}, ['--profile', 'aa'], /^--profile: there is no profile "aa"/],
  ['a broken group', { 'groups/b.json': '{' }, ['--mac', MAC], /^groups\/b\.json:1/],
  ['no asset', withArgs([`rootfs=${REAL}/assets/r`, IGNITION_URL]), ['--mac', MAC], /assets\/r is missing/],
  ['no image', { 'profiles/a.json': { os: { name: 'flatcar' } } }, ['--mac', MAC], /--offline forbids/],
  [
    'a config that does not render',
    { ...withArgs([IGNITION_URL], { ignition_id: 'a.bu.mustache' }), 'ignition/a.bu.mustache': '\n{{nothing}}' },
    ['--mac', MAC],
    /^ignition\/a\.bu\.mustache:2/,
  ],
  ['a URL that drops a label', withArgs([`ignition.config.url=${REAL}/ignition`]), ['--mac', MAC], /labels in the URL/],
  ['--run with no way in', {}, ['--mac', MAC, '--run', 'true'], /--run could not log in/],
  ['a multicast MAC', {}, ['--profile', 'a', '--mac', '01:00:00:00:00:01'], /QEMU cannot give a NIC/],
]) {
  t.test(`before QEMU starts: ${name}`, async (t) => {
    const { status, stderr } = await vm(t, files, words);
    t.equal(status, 1);
    t.match(stderr, said);
    t.notMatch(stderr, '-netdev');
  });
}

t.test('bad flags', async (t) => {
  for (const words of [
    [],
    ['--mac', 'x'],
    ...[
      ['--disk', '20'],
      ['--expect', ''],
    ].map((bad) => ['--mac', MAC, ...bad]),
  ])
    t.equal((await firesteel(['vm', ...words], { cwd: dataDirectory(t) })).status, 2, words.join(' '));
});

t.test('missing programs get the install command', async (t) => {
  t.match(await vm(t, {}, ['--mac', MAC], { env: { PATH: dataDirectory(t) } }), {
    status: 1,
    stderr: /^qemu-system-x86_64 is not installed\n {2}Install it: .*qemu/,
  });
  t.throws(() => findUefi('x86_64', []), /UEFI firmware for x86_64 is not installed/);
  t.equal(installCommand('uefi x86_64', 'ID=ubuntu\nID_LIKE=debian\n'), 'sudo apt-get install ovmf');
  t.equal(installCommand('uefi x86_64', 'ID="rocky"\nID_LIKE="rhel centos fedora"'), 'sudo dnf install edk2-ovmf');
  t.match(installCommand('qemu x86_64', 'ID=other'), /apt-get.*dnf.*pacman.*brew/);
});

t.test("--profile keeps the group's metadata, keys and arguments", async (t) => {
  const key = newSshKey('ops');
  const group = { Profile: 'a', selector: { mac: MAC }, metadata: { x: 'mine' }, ssh_authorized_keys: [key] };
  const files = {
    'groups/a.json': `\ufeff// first\r\n${JSON.stringify({ ...group, Kernel_Args: ['rack=7'] })}`,
    'profiles/b.json': {
      boot: { kernel: '/assets/k', args: ['b', IGNITION_URL] },
      ignition_id: 'b.bu',
      generic_id: 'x',
    },
    'ignition/b.bu':
      'variant: fcos\nversion: 1.4.0\nstorage:\n  files:\n    - path: /x\n      contents:\n        local: x\n',
    'ignition/x': `${REAL}/ignition`,
    'generic/x': 'x is {{.x}}',
  };
  const ask = ['ipxe', 'generic', 'ignition'].map((path) => `/${path}?mac=${MAC}`);
  const { status, stderr } = await vm(t, files, ['--profile', 'b'], { ask, env: { FIRESTEEL_MAC: MAC } });
  t.equal(status, 0);
  t.match(
    stderr,
    /kernel \/assets\/k b ignition\.config\.url=http:\/\/10\.0\.2\.2:\d+\/ignition\S+ rack=7 console=ttyS0\n/,
  );
  t.match(stderr, 'x is mine');
  t.match(stderr, key);
  t.match(stderr, `warning: the Ignition config names ${REAL}`);
});

t.test("an installer's later group is served, and another machine's is not", async (t) => {
  const metadata = { endpoint: `${REAL}/ignition`, other: 'http://other.example.com/metadata', disk: '/dev/vda' };
  const files = {
    'groups/a.json': { profile: 'a', selector: { mac: MAC }, metadata },
    'groups/later.json': { profile: 'a', selector: { mac: MAC, os: 'installed' }, metadata: { stage: 'later' } },
    'groups/other.json': { profile: 'a', selector: { serial: 'other' }, metadata: { stage: 'secret' } },
  };
  const ask = [`mac=${MAC}`, `mac=${MAC}&os=installed`, 'serial=other'].map((query) => `/metadata?${query}`);
  const { stderr } = await vm(t, files, ['--mac', MAC, '--disk', '1.5GiB', '--memory', '2G'], { ask });
  t.match(stderr, /ENDPOINT=.?http:\/\/10\.0\.2\.2:/);
  t.match(stderr, metadata.other);
  t.match(stderr, 'STAGE=later');
  t.notMatch(stderr, 'secret');
  t.match(stderr, /-m 2048 .*virtio-blk-pci/);
  t.notMatch(stderr, '-no-reboot');
});

t.test('a state folder among the assets is not served', async (t) => {
  const assets = dataDirectory(t, { k: 'the kernel', 'kept/admin-token': 'secret' });
  const words = ['--mac', MAC, '--assets-path', assets, '--state-path', join(assets, 'kept')];
  const { stderr } = await vm(t, {}, words, { ask: ['/assets/k', '/assets/kept/admin-token'] });
  t.match(stderr, 'the kernel\n');
  t.notMatch(stderr, 'secret');
});

t.test('a missing image is downloaded first', async (t) => {
  const mirror = await startMirror();
  t.teardown(mirror.close);
  await mirror.publishFlatcar({ version: '1.2.3' });
  const words = ['--mac', MAC, '--mirror', mirror.url, '--flatcar-key', mirror.keyFile];
  const { status, stderr } = await vm(t, { 'profiles/a.json': { os: { name: 'flatcar' } } }, words);
  t.equal(status, 0);
  t.match(stderr, /flatcar\/1\.2\.3\/flatcar_production_pxe\.vmlinuz: .* MB.*emulation \(.*-accel tcg .*-m 3072 /s);
});

t.test('a console is added ahead of the arguments for init', async (t) => {
  const { stderr } = await vm(t, withArgs(['console=tty0', '-- single']), ['--mac', MAC], {
    ask: [`/ipxe?mac=${MAC}`],
  });
  t.match(stderr, 'kernel /assets/k console=tty0 console=ttyS0 -- single\n');
});

t.test(
  'an accelerator is used only if it works',
  { skip: process.arch !== 'x64' && 'needs an x86_64 host' },
  async (t) => {
    const under = async (ACCELERATOR) => (await vm(t, {}, ['--mac', MAC], { env: { ACCELERATOR } })).stderr;
    t.match(await under('works'), /no disk, (KVM|HVF)\n.*-cpu host/s);
    t.match(await under('hangs'), /emulation \(\w+ is slower here\).*-accel tcg/s);
  },
);
