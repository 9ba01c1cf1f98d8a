import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dataDirectory, macOf, newSshKey, profileNamed, writeFiles } from '../support/data.js';
import { eventually, firesteel, serve } from '../support/firesteel.js';
import { needs } from '../support/programs.js';
import { BLANK, installing, MAC, REAL_CONFIG, scriptIn } from './install-setup.js';

const CURL = needs({ curl: 'apt-get install curl' });
const LOCAL = /^iseq \$\{platform\} efi \|\| sanboot .*0x80/m;
const [TOKEN, OTHER_TOKEN] = ['a'.repeat(64), 'b'.repeat(64)];

t.test('a blank disk is installed once, with the real config', CURL, async (t) => {
  const diskName = `it's "a" $(touch x) \`disk\``;
  const world = await installing(t, { diskName, group: { kernel_args: ['a=1 b="$x y"', 'm=${mac}'] } });
  const installer = await world.liveConfig();
  t.notMatch(JSON.stringify(installer), '/etc/real');
  t.strictSame(JSON.parse((await world.get(`/ignition?mac=${MAC}`)).body), REAL_CONFIG);
  t.match(await world.machine(), { state: 'discovered' }, 'fetching things changes nothing');

  const configPath = await world.configPath();
  t.equal(await world.runScript(scriptIn(installer)), 0);
  t.match(
    world.noted('arguments'),
    `-d\n${world.disk}\n-C\nstable\n-V\n1.2.3\n-b\n${world.origin}/assets/flatcar\n-i\n`,
  );
  t.strictSame(JSON.parse(world.noted('config')), REAL_CONFIG);
  t.equal(world.noted('grub.cfg'), '\nset linux_append="$linux_append a=1 b=\\"\\$x y\\""\n');
  t.equal(world.noted('systemctl'), 'reboot\n');
  const machine = await world.machine();
  t.match(machine, { state: 'installed', install: { disk: world.disk }, boots: [{ outcome: 'done' }] });
  t.ok(machine.hardware.cpus > 0 && machine.hardware.memoryBytes > 0);

  t.match(await world.bootScript(), LOCAL);
  t.match((await world.get(`/grub?mac=${MAC}`)).body, /^exit 1$/m);
  t.equal((await world.get(configPath)).status, 503);
  writeFileSync(world.disk, BLANK);
  t.equal(await world.runScript(scriptIn(installer)), 1, 'an installer that was kept does not run again');
  t.equal(world.noted('arguments'), undefined);
  t.match((await world.run('explain', MAC)).stdout, /^boots +its own disk: it is installed/m);

  await world.api('PATCH', `/machines/${MAC}`, { localBoot: 'exit' });
  writeFiles(world.data, { 'groups/all.json': { profile: 'missing' } });
  await eventually(async () => (await world.get(`/ipxe?mac=${macOf(2)}`)).status === 503);
  t.match(await world.bootScript(), /installed\.\nset firesteel-leave 1\nexit 1\n$/, 'whatever its group says');
});

t.test('a disk that is not blank is wiped only when armed, and once', CURL, async (t) => {
  const world = await installing(t, { os: 'fedora-coreos', group: { kernel_args: ['a=1'] } });
  for (const [n, offset] of [510, 4 * 1024 * 1024, BLANK.length - 1].entries()) {
    writeFileSync(world.disk, Buffer.from(BLANK).fill(1, offset, offset + 1));
    t.equal(await world.boot(macOf(n)), 1);
    t.strictSame([world.noted('arguments'), world.noted('systemctl')], [undefined, undefined]);
  }
  t.match(await world.machine(), { state: 'failed', lastStep: { step: 'failed', detail: /is not blank/ } });
  t.match(await world.bootScript(), LOCAL, 'and the failure is not looped on');

  await world.api('POST', `/machines/${MAC}/reinstall`);
  for (const _ of [1, 2]) await world.liveConfig();
  t.match(await world.report('begin', { token: TOKEN, disk: '/dev/sdz' }), /^409 .*disk was changed/);
  t.match(await world.machine(), { state: 'armed' });
  t.equal(await world.boot(), 0);
  t.match(world.noted('arguments'), /^install\n.*disk\n--offline\n--ignition-file\n.*\n--append-karg\na=1\n$/);
  t.match(await world.bootScript(), LOCAL);

  await world.api('DELETE', `/machines/${MAC}`);
  const before = readFileSync(world.disk);
  t.equal(await world.boot(), 1, 'with its state lost');
  t.ok(readFileSync(world.disk).equals(before));
});

t.test('failures are told', CURL, async (t) => {
  const world = await installing(t);
  writeFiles(world.lab, { broken: '' });
  await world.boot();
  t.match((await world.machine()).install, { state: 'failed', reason: /status 3: no space left/ });
  rmSync(world.disk);
  await world.boot(macOf(2));
  t.match((await world.machine(macOf(2))).install, { state: 'failed', reason: /there is no disk/ });
  for (const digit of '123')
    t.equal(await world.report('begin', { token: digit.repeat(64) }, macOf(3)), '200 blank-only');
  t.match(await world.report('begin', { token: TOKEN }, macOf(3)), /^409 .*none reported/);
  t.match(await world.bootScript(macOf(3)), LOCAL);
});

t.test('a token is good for one report, of one machine', async (t) => {
  const world = await installing(t, {
    files: {
      'groups/own.json': { profile: 'live', selector: { mac: macOf(5) } },
      'profiles/live.json': profileNamed('a'),
    },
  });
  await world.api('POST', '/machines', { macs: [macOf(4)] });
  await world.get(`/ipxe?mac=${macOf(6)}&serial=other`);
  t.match(await world.report('done', { token: TOKEN }), /^409/);
  t.match(await world.report('begin', { token: '' }), /^400/);
  t.match(await world.report('begin', { token: TOKEN }, MAC, { origin: 'http://example.com' }), /^400/);
  t.match(await world.report('begin', { token: TOKEN, more: 'x'.repeat(140_000) }), /^400/);
  t.match(await world.report('begin', { token: TOKEN }, macOf(5)), /^409 no install is due/);
  for (const _ of [1, 2]) t.equal(await world.report('begin', { token: TOKEN }), '200 blank-only');
  t.match(await world.report('done', { token: OTHER_TOKEN }), /^409/);
  t.match(await world.report('done', { token: TOKEN }, macOf(2)), /^409/);

  const nics = [1, 2, 3, 4, 5, 6].map((n) => `nic\teth${n}\t${macOf(n)}\t${n === 3 ? 'usb' : 'other'}`);
  t.match(await world.report('done', { token: TOKEN, hardware: ['cpus\t4', ...nics].join('\n') }), /^200/);
  t.match(await world.report('failed', { token: TOKEN }), /^409/);
  t.strictSame((await world.machine()).macs, [MAC, macOf(2)], "only NICs that are nobody else's join it");
  t.match(await world.bootScript(macOf(2)), LOCAL);
  t.notMatch(readFileSync(join(world.data, 'state/journal.jsonl'), 'utf8'), TOKEN);

  world.child.kill('SIGKILL');
  await world.exited;
  t.match((await (await serve(t, world.data)).get(`/ipxe?mac=${macOf(2)}`)).body, LOCAL);
});

t.test('a live system never gets the config of another kind of boot', async (t) => {
  const live = { os: { name: 'flatcar', version: '1.2.3' }, ignition_id: 'a.ign' };
  const world = await installing(t);
  const becomes = async (profile, stage) => {
    const stale = await world.configPath();
    writeFiles(world.data, { 'profiles/node.json': profile });
    await eventually(async () => (await world.bootScript()).includes(`firesteel=${stage}`));
    t.equal((await world.get(stale)).status, 503);
  };
  await becomes(live, 'live');
  await becomes({ ...live, install: {} }, 'install');
  t.equal((await world.get('/ipxe?serial=1')).status, 400, 'nor is a machine with no MAC installed');
});

t.test('a system that runs from RAM reports its hardware', CURL, async (t) => {
  const key = newSshKey('ops');
  const profile = (name) => ({ os: { name, version: '1.2.3' }, ssh_authorized_keys: [key] });
  for (const name of ['flatcar', 'container-linux']) {
    const world = await installing(t, { files: { 'profiles/node.json': profile(name) } });
    t.match(await world.report('hardware', { hardware: 'cpus\t9' }), /^409/);
    const config = await world.liveConfig();
    const { storage, systemd, ...rest } = config;
    t.strictSame(rest, JSON.parse((await world.get(`/ignition?mac=${MAC}`)).body));
    t.match(await firesteel(['ignition', 'build', join(dataDirectory(t, { 'a.ign': config }), 'a.ign')]), {
      status: 0,
    });
    t.equal(await world.runScript(scriptIn(config)), 0);
    t.match(await world.machine(), { lastStep: { step: 'done' }, capacity: { cpus: Number, virtual: Boolean } });
    t.match(await world.report('hardware', { hardware: 'cpus\t9' }), /^409/);
  }
});

const LINTERS = needs({ shellcheck: 'apt-get install shellcheck', 'systemd-analyze': 'apt-get install systemd' });

t.test('shellcheck and systemd-analyze accept all that is rendered', LINTERS, async (t) => {
  const files = {};
  const kinds = ['flatcar', 'fedora-coreos'].flatMap((name) =>
    [{}, { install: { disk: "/dev/disk/by-id/it's $a\\" } }].flatMap((install) =>
      [{}, { ignition_id: 'a.ign', boot: { args: ['console=ttyS0'] } }].map((more) => ({
        os: { name },
        ...install,
        ...more,
      })),
    ),
  );
  for (const [n, profile] of kinds.entries()) {
    files[`profiles/p${n}.json`] = profile;
    files[`groups/g${n}.json`] = { profile: `p${n}`, selector: { mac: macOf(n) } };
  }
  const world = await installing(t, { files });
  for (const n of kinds.keys()) {
    const config = await world.liveConfig(macOf(n));
    const [{ name, contents }] = config.systemd.units;
    const cwd = dataDirectory(t, { 'script.sh': scriptIn(config), [name]: contents });
    for (const [program, ...words] of [
      ['shellcheck', 'script.sh'],
      ['systemd-analyze', 'verify', `./${name}`],
    ]) {
      const { status, stdout, stderr } = spawnSync(program, words, { cwd, encoding: 'utf8' });
      t.strictSame(
        { status, said: stdout + stderr },
        { status: 0, said: '' },
        `${program} on ${JSON.stringify(kinds[n])}`,
      );
    }
  }
});

t.test('mistakes that could cost a disk are errors', async (t) => {
  const os = { name: 'flatcar' };
  const install = { disk: '/dev/sda' };
  for (const [profile, group, message] of [
    [{ os, instal: install }, {}, /unknown field "instal": the OS would run from RAM/],
    [{ os, install: {} }, {}, /no disk is named/],
    [{ os, install: { disk: '/dev/nvme0n1p2' } }, {}, /is a partition/],
    [{ os, install }, { install_disk: 'sdb' }, /not the path of a disk/],
    [{ os, install }, { instal_disk: '/dev/sdb' }, /could go to the wrong disk/],
    [{ os, install }, { install: { dsk: '/dev/sdb' } }, /could go to the wrong disk/],
    [{ os, install }, { kernel_args: ['ignition.config.url=http://x/'] }, /nothing would be installed/],
    [profileNamed('a', { install }), {}, /cannot install what this profile boots/],
  ]) {
    const data = dataDirectory(t, { 'profiles/p.json': profile, 'groups/g.json': { profile: 'p', ...group } });
    const { status, stdout, stderr } = await firesteel(['validate', '--data-path', data]);
    t.match({ status, said: stdout + stderr }, { status: 1, said: message });
  }
});
