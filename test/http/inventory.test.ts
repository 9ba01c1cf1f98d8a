import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { createBootService } from '../../server/boot/boot-service.js';
import { begin, finish } from '../../server/inventory/installs.js';
import { bootFileFor } from '../../server/netboot/boot-file.js';
import { administered, PROFILES } from '../admin/setup.js';
import { inventoryWith } from '../inventory/setup.js';
import { dataDirectory, macOf, profileIn, profileNamed } from '../support/data.js';
import { firesteel, serve, start } from '../support/firesteel.js';

const MAC = macOf(1);

t.test('a boot is recorded, and no request joins or changes machines', async (t) => {
  const { get, api } = await administered(t, {
    ...PROFILES,
    'groups/g.json': { profile: 'db', selector: { serial: 'S1' } },
    'assets/db/vmlinuz': 'kernel',
  });
  const said = 'uuid=AB-12&serial=S1&arch=arm64&firesteel_vendor=44656c6c&firesteel_platform=efi';
  for (const path of [`/ipxe?mac=${MAC}&${said}`, '/assets/db/vmlinuz', '/assets/none']) await get(path);
  for (const _ of [1, 2]) await get(`/ipxe?mac=${macOf(2)}&uuid=AB-12&name=x&rack=1`);
  t.match((await api('GET', `/machines/${MAC}`)).body, {
    ...{ macs: { length: 1 }, uuid: 'ab-12', serial: 'S1', vendor: 'Dell', firmware: 'uefi', architecture: 'arm64' },
    ...{ address: '127.0.0.1', group: 'g', state: 'assigned' },
    boots: [
      {
        outcome: 'failed',
        steps: [
          { step: 'script', group: 'g', profile: 'db', selector: 'serial=S1', detail: '/assets/db/vmlinuz' },
          { step: 'kernel', outcome: 'ok', detail: 'db/vmlinuz' },
          { step: 'kernel', outcome: 'failed', detail: /none: it is not in the assets folder/ },
        ],
      },
    ],
  });
  const { body } = await api('GET', `/machines/${macOf(2)}`);
  t.match(body, { state: 'discovered', name: undefined, lastStep: { count: 2, detail: 'no group matches' } });
  t.strictSame(body.labels, {});
});

t.test("operators' labels and claims select, and a request cannot override them", async (t) => {
  const { get, api, run } = await administered(t, {
    ...PROFILES,
    'profiles/other.json': profileNamed('other'),
    'groups/db.json': { profile: 'db', selector: { role: 'db' } },
    'groups/worker.json': { profile: 'worker', selector: { role: 'worker' } },
    'groups/strict.json': { profile: 'db', selector: { 'machine.zone': 'z', 'machine.labels.rack': '7' } },
  });
  const boots = async (mac, more = '') => profileIn((await get(`/ipxe?mac=${mac}${more}`)).body);
  await api('POST', '/machines', { macs: [MAC, macOf(2)], labels: { role: 'worker' }, enrolled: true });
  t.equal(await boots(macOf(2), '&role=db'), 'worker');
  t.equal(await boots(macOf(3), '&machine.zone=z&machine.labels.rack=7&zone=z&rack=7'), undefined);
  t.match((await run('explain', MAC)).stdout, /labels +role=worker\ngroup +worker .*an operator set worker/s);
  await api('PATCH', `/machines/${MAC}`, { zone: 'z', labels: { rack: '7' } });
  t.equal(await boots(MAC), 'db');
  await api('POST', '/claims', { name: 'c', profile: 'other' });
  t.equal(await boots(macOf(2)), 'other');
  t.match((await run('explain', MAC)).stdout, /group +claim\/c.*a claim holds the machine/s);
  await api('DELETE', '/claims/c');
  t.equal(await boots(MAC), 'db');
});

t.test('DHCP knows of labels and claims', async (t) => {
  const { inventory, catalog } = await inventoryWith(t, { 'groups/g.json': { profile: 'p', selector: { rack: '7' } } });
  const { couldMatch } = createBootService({ catalog, inventory });
  await inventory.import([
    { macs: [macOf(1)], labels: { rack: '7' } },
    { macs: [macOf(2)], zone: 'z' },
    { macs: [macOf(3)] },
  ]);
  await inventory.claims.create({ name: 'c', profile: 'p', requirements: { labels: { zone: 'z' } } });
  const groups = [1, 2, 3, 4].map((n) => couldMatch({ mac: macOf(n), uuids: [], arch: 'x86_64' })?.id);
  t.strictSame(groups, ['g', 'claim/c', undefined, undefined]);

  const client = { mac: macOf(1), uuids: [], arch: 'x86_64' };
  const loader = () => bootFileFor({ architecture: 7, program: 'firmware' }, '', couldMatch(client)).name;
  t.equal(loader(), 'ipxe.efi');
  await inventory.records.change(() => begin(inventory, macOf(1), 'token', { profile: 'p', disk: '/dev/sda' }));
  await inventory.records.change(() => finish(inventory, macOf(1), 'token', { state: 'installed' }));
  t.equal(loader(), 'snponly.efi');
});

t.test('a machine that may turn out to match no group gets a loader that can return to the firmware', async (t) => {
  const { inventory, catalog } = await inventoryWith(t, {
    'groups/g.json': { profile: 'p', selector: { serial: 'S' } },
  });
  const prospect = createBootService({ catalog, inventory }).couldMatch({ mac: macOf(1), uuids: [], arch: 'x86_64' });
  t.equal(bootFileFor({ architecture: 7, program: 'firmware' }, '', prospect).name, 'snponly.efi');
});

t.test('templates read machine.*, afresh for each machine and each change', async (t) => {
  const texts = {
    'a.mustache': '{{machine.name}} {{machine.labels.rack}} {{machine.serial}}',
    'a.tmpl': '{{.machine.name}} {{.machine.labels.rack}} {{.machine.serial}}',
  };
  for (const [name, text] of Object.entries(texts)) {
    const { get, api, run } = await administered(t, {
      'profiles/p.json': profileNamed('p', { generic_id: name }),
      'groups/g.json': { profile: 'p' },
      [`generic/${name}`]: text,
    });
    const ask = (n, serial = 'S') => get(`/generic?mac=${macOf(n)}&serial=${encodeURIComponent(serial)}`);
    t.match(await run('validate'), { status: 0 });
    t.equal((await ask(1)).status, 503, 'a name that nobody gave is not a blank');
    for (const n of [1, 2]) await api('POST', '/machines', { macs: [macOf(n)], name: `n${n}`, labels: { rack: 'a' } });
    t.strictSame([(await ask(1)).body, (await ask(2)).body], ['n1 a S', 'n2 a S']);
    await api('PATCH', '/machines/n1', { labels: { rack: 'b' } });
    t.equal((await ask(1)).body, 'n1 b S');
    await get(`/ipxe?mac=${MAC}&serial=$(reboot)`);
    t.equal((await ask(1, '')).status, 400, 'what it once said of itself is still its own text');
  }
});

t.test('the state folder', async (t) => {
  const data = dataDirectory(t, {
    ...PROFILES,
    'profiles/disk.json': { os: { name: 'flatcar' }, install: { disk: '/dev/sda' } },
    'groups/a.json': { profile: 'db' },
    'groups/b.json': { profile: 'disk', selector: { mac: MAC } },
    'damaged/store.json': '{',
    file: '',
  });
  const unwritable = await serve(t, data, ['--state-path', join(data, 'file/state')]);
  await unwritable.logged(/cannot be written.*no install starts/);
  t.equal(unwritable.ready.admin, undefined);
  t.equal((await unwritable.get(`/ipxe?mac=${macOf(2)}`)).status, 200);
  t.equal((await unwritable.get(`/ipxe?mac=${MAC}`)).status, 503);

  const first = await serve(t, data);
  const again = (...more) =>
    firesteel(['serve', '--offline', '--data-path', data, '--address', '127.0.0.1:0', ...more]);
  t.match(await again(), { status: 1, stderr: /another firesteel .* is using this state folder/ });
  t.match(await again('--address', first.ready.http), { status: 1, stderr: /HTTP/ });
  t.match(await again('--state-path', join(data, 'damaged')), { status: 1, stderr: /damaged/ });
  t.equal(readFileSync(join(data, 'damaged/store.json'), 'utf8'), '{');
  const matchbox = await start(t, ['-address=127.0.0.1:0', `-data-path=${data}`, '-assets-path=']);
  t.equal((await matchbox.get(`/ipxe?mac=${macOf(2)}`)).status, 200);
});
