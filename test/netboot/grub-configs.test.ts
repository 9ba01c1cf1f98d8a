import t from 'tap';
import { dataDirectory, macOf, newSshKey, profileIn, profileNamed } from '../support/data.js';
import { serve } from '../support/firesteel.js';
import { fetchFile } from '../tftp/client.js';

const root = dataDirectory(t, {
  'groups/rack.json': { profile: 'os', loader: 'grub', selector: { mac: macOf(1) } },
  'groups/held.json': { profile: 'absent', selector: { mac: macOf(2) } },
  'groups/wide.json': { profile: 'wide', selector: { mac: macOf(3) } },
  'groups/narrow.json': { profile: 'narrow', selector: { mac: macOf(3), serial: 'a/./b&c' } },
  'profiles/os.json': { os: { name: 'fedora-coreos', version: '42.1' }, ssh_authorized_keys: [newSshKey('ops')] },
  'profiles/wide.json': profileNamed('wide'),
  'profiles/narrow.json': profileNamed('narrow'),
  'groups/typo.json': { profile: 'typo', selector: { mac: macOf(4) } },
  'profiles/typo.json': { boot: { kernel: '/assets/k', initrd: ['/assets/intird'] } },
  'assets/shimx64.efi': 'shim',
  'assets/private.txt': 'not a loader',
});
const { get, origin, ready, logged } = await serve(t, root);
const tftp = { address: '127.0.0.1', port: Number(ready.tftp.split(':')[1]) };
const read = async (name) => String((await fetchFile(tftp, name)).bytes);
const ask = (n, rest = '&serial=', about = 'machine') => read(`/grub/${about}?mac=${macOf(n)}${rest}`);

t.test("each build's grub.cfg is the first config, over TFTP and HTTP", async (t) => {
  const first = await read('/grub/grub.cfg');
  t.match(first, 'source "(tftp,127.0.0.1)/grub/machine?');
  for (const name of ['grub.cfg', '/EFI/fedora/grub.cfg', '/debian-installer/arm64/grub/grub.cfg']) {
    t.equal(await read(name), first);
  }
  t.equal((await get('/grub/grub.cfg')).body, first);
  await t.rejects(read('assets/grub.cfg'), { code: 1 });
});

t.test(
  "the files come over TFTP in the machine's architecture, and the kernel's URLs name the HTTP port",
  async (t) => {
    for (const [arch, cpu] of Object.entries({ x86_64: 'x86_64', arm64: 'aarch64' })) {
      const config = await ask(1, `&arch=${arch}&serial=`);
      t.match(config, `linux "(tftp,127.0.0.1)/assets/fedora-coreos/fedora-coreos-42.1-live-kernel.${cpu}"`);
      t.match(
        config,
        `"coreos.live.rootfs_url=${origin}/assets/fedora-coreos/fedora-coreos-42.1-live-rootfs.${cpu}.img"`,
      );
      t.match(
        config,
        `"ignition.config.url=${origin}/ignition?mac=52-54-00-00-00-01&arch=${arch}&serial=&firesteel=live"`,
      );
      t.match((await get(`/ipxe?mac=${macOf(1)}&arch=${arch}`)).body, `-live-kernel.${cpu} `);
    }
  },
);

t.test('a GRUB that cannot read the serial number waits, where that could change the group', async (t) => {
  t.equal(profileIn(await ask(3, '&serial=a/./b&c')), 'narrow');
  t.equal(profileIn(await ask(3)), 'wide');
  await t.rejects(ask(3, ''), { code: 1 });
  t.match(await logged(/groups\/narrow.json.*cannot read a UUID or serial/), { level: 'error', mac: macOf(3) });
  t.match(await ask(1, ''), /^linux /);
});

t.test('GRUB is not given a kernel whose initrd is missing', async (t) => {
  await t.rejects(ask(4), { code: 1 });
  t.match(await logged(/no GRUB config for group typo: .*assets\/intird is missing/), { level: 'error' });
});

t.test('only a machine that no group selects is told to leave', async (t) => {
  for (const n of [2, 9]) await t.rejects(ask(n), { code: 1 });
  await t.rejects(read('grub/machine?mac=junk'), { code: 1 });
  t.match(await logged(/no GRUB config for group held: .*no profile "absent"/), { hint: String });
  t.match(await logged(/no GRUB config: no group matches/), { mac: macOf(9) });
  t.match(await logged(/no GRUB config: "junk" is not a MAC/), { level: 'warn' });
  for (const n of [1, 2]) await t.rejects(ask(n, '&serial=', 'unmatched'), { code: 1 });
  t.match(await ask(9, '&serial=', 'unmatched'), /^exit 1$/m);
});

t.test('HTTP has the loaders at its root, as firmware and shim ask for them', async (t) => {
  const headers = { 'content-type': 'application/efi', 'content-length': '4' };
  t.has(await get('/shimx64.efi', {}, 'HEAD'), { status: 200, headers });
  t.has(await get('//shimx64.efi'), { status: 200, headers, body: 'shim' });
  for (const path of ['/revocations.efi', '/private.txt', '/..%2Fassets%2Fshimx64.efi']) {
    t.equal((await get(path)).status, 404, path);
  }
});
