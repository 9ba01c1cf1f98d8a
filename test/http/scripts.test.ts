import t from 'tap';
import { dataDirectory, macOf, newSshKey, profileIn, profileNamed } from '../support/data.js';
import { serve } from '../support/firesteel.js';

const key = newSshKey('ops');
const SERIAL = 'A&B +#1 é${x}';
const cases = {
  lacking: {
    boot: { kernel: '/k', initrd: ['/a/one.img?v=1', '--name two /b', '/three'], args: ['quiet', 'initrd=two'] },
  },
  magic: { boot: { kernel: '/k', initrd: ['/one', '/x.conf /etc/x.conf'], args: ['initrd=initrd.magic'] } },
  long: { boot: { kernel: '/k', args: ['x'.repeat(2048)] } },
  bare: { os: { name: 'flatcar', version: '1.2.3' } },
  flatcar: { os: { name: 'flatcar', version: '1.2.3' }, boot: { args: ['console=ttyS0'] }, ssh_authorized_keys: [key] },
  fcos: { os: { name: 'fedora-coreos', version: '42.20250101.3.0' }, ssh_authorized_keys: [key] },
  legacy: { os: { name: 'container-linux', version: '2512.3.0' }, ssh_authorized_keys: [key] },
};
const root = dataDirectory(t, {
  ...Object.fromEntries(
    Object.entries(cases).flatMap(([name, profile]) => [
      [`profiles/${name}.json`, profile],
      [`groups/${name}.json`, { profile: name, selector: { case: name } }],
    ]),
  ),
  'groups/serial.json': {
    profile: 'flatcar',
    selector: { serial: SERIAL },
    kernel_args: ['last'],
    ssh_authorized_keys: [`${key}2`],
  },
  'groups/node.json': { profile: 'node', selector: { mac: macOf(1) } },
  'profiles/node.json': profileNamed('node'),
});
const { get, origin, ready, logged } = await serve(t, root);
const kernelLine = async (query, headers) => /^kernel .*/m.exec((await get(`/ipxe?${query}`, headers)).body)?.[0];

t.test('the first script asks until it is answered', async (t) => {
  const { body } = await get('/boot.ipxe');
  t.match(body, /^#!ipxe\n.*:ask\nchain [^\n]*mac=\$\{netX\/mac:hexhyp\}[^\n]* \|\|\n.*sleep \d+\n.*goto ask\n/s);
  t.equal((await get(`/unmatched?mac=${macOf(2)}`)).status, 200);
  t.equal((await get(`/unmatched?mac=${macOf(1)}`)).status, 404);
  t.equal((await get('//boot.ipxe.0')).body, body);
});

t.test('statuses', async (t) => {
  t.equal(profileIn((await get('/ipxe?mac=52-54-00-00-00-01&mac=junk')).body), 'node', 'the first value counts');
  t.equal((await get(`/ipxe?mac=${macOf(2)}`)).status, 404);
  t.equal((await get('/ipxe?mac=')).status, 404);
  t.equal((await get('/ipxe?mac=52-54')).status, 400);
  t.equal((await get('/ipxe?serial_hex=4')).status, 400);
  t.equal((await get('/ipxe?case=long')).status, 503);
  t.equal((await get(`/ignition?mac=${macOf(1)}`)).status, 404);
  t.equal((await get(`/generic?mac=${macOf(1)}`)).status, 404);
  t.equal((await get('/healthz')).status, 200);
  t.equal((await get('/groups/node.json')).status, 404);
  t.equal((await get('/ipxe', {}, 'POST')).status, 405);
  t.match(await get(`/ipxe?mac=${macOf(1)}`, {}, 'HEAD'), {
    status: 200,
    body: /^$/,
    headers: { 'content-length': /^[1-9]/ },
  });
});

t.test('the log tells what each machine got, and why not', async (t) => {
  t.has(await logged(/sent the boot script/), {
    step: 'script',
    mac: macOf(1),
    group: 'node',
    address: '127.0.0.1',
  });
  t.has(await logged(/\(404\): no group matches/), { mac: macOf(2), status: 404 });
  t.match(await logged(/profiles\/long.json:4:13: the kernel arguments/), { level: 'error', hint: /Shorten/ });
});

t.test('initrd= is added for each image that lacks it, in order', async (t) => {
  t.equal(await kernelLine('case=lacking'), 'kernel /k quiet initrd=one.img initrd=two initrd=three');
  t.equal(await kernelLine('case=magic'), 'kernel /k initrd=initrd.magic');
});

t.test('os stands for the files and arguments', async (t) => {
  t.equal(
    await kernelLine('case=flatcar'),
    `kernel /assets/flatcar/1.2.3/flatcar_production_pxe.vmlinuz initrd=flatcar_production_pxe_image.cpio.gz flatcar.first_boot=1 ignition.config.url=${origin}/ignition?case=flatcar&firesteel=live console=ttyS0`,
  );
  t.match(
    (await get('/ipxe?case=fcos')).body,
    / initrd=main coreos.live.rootfs_url=http:\S+rootfs\S+ ignition.firstboot ignition.platform.id=metal ignition.config.url=\S+\ninitrd --name main /,
  );
  t.match(await kernelLine('case=legacy'), / coreos.first_boot=yes coreos.config.url=http/);
  t.equal(JSON.parse((await get('/ignition?case=legacy')).body).ignition.version, '2.2.0');
  const [, bare] = /config.url=http:..[^/]+(\S+)/.exec(await kernelLine('case=bare'));
  t.equal((await get(bare)).status, 200, 'with no config, Ignition is not sent to a 404');
  t.equal((await get('/ignition?case=bare')).status, 404);
});

t.test('one group answers the whole boot', async (t) => {
  const line = await kernelLine(
    `mac=52-54-00-00-00-09&serial_hex=${Buffer.from(SERIAL).toString('hex')}&x=%0Ashell%20%7C%7C%22'`,
  );
  const [, url] = / ignition.config.url=http:\/\/[\d.:]+(\/[\w?&=%.-]+) console=ttyS0 last$/.exec(line);
  t.strictSame(JSON.parse((await get(url)).body).passwd.users[0].sshAuthorizedKeys, [key, `${key}2`]);
  t.equal(
    (await get(`/ipxe?case=flatcar&x=${'y'.repeat(2000)}`)).status,
    400,
    'labels that the kernel would cut short',
  );
});

t.test('URLs name this server as the machine reached it', async (t) => {
  const urlFor = async (headers) => /url=(\S+)\/ignition/.exec(await kernelLine('case=flatcar', headers))?.[1];
  t.equal(await urlFor({ Host: 'boot.example.com:81' }), 'http://boot.example.com:81');
  t.equal(await urlFor({ Host: 'boot.example.com' }), `http://boot.example.com:${ready.http.split(':')[1]}`);
  t.equal(await urlFor({ Host: 'boot.example.com', 'User-Agent': 'iPXE/1.21.1' }), 'http://boot.example.com');
  t.equal((await get('/ipxe?case=flatcar', { Host: 'a || shell' })).status, 400);
});
