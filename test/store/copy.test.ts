import { chmodSync, existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { openFileStore } from '../../server/store/file-store.js';
import { readOnlyStore } from '../../server/store/state-reader.js';
import { dataDirectory, macOf, writeFiles } from '../support/data.js';
import { ETCD_PROGRAMS, startEtcd, startRelay } from '../support/etcd.js';
import { firesteel } from '../support/firesteel.js';
import { needs } from '../support/programs.js';
import { copy, FILES } from './fleet.js';

const machine = (n, more = {}) => ({
  key: `inventory/machines/${macOf(n)}`,
  value: { format: 1, macs: [macOf(n)], touched: true, ...more },
});
const LEASE = {
  key: 'leases/192.0.2.9',
  value: { client: macOf(1), kind: 'dynamic', expires: '2030-01-01T00:00:00Z' },
};
const stateIn = async (data) =>
  (await (await readOnlyStore(join(data, 'state'))).list(''))
    .filter(({ key }) => key !== 'inventory/head')
    .map(({ key, value }) => ({ key, value }));

async function dataWith(t, files, records) {
  const data = dataDirectory(t, files);
  const store = await openFileStore(join(data, 'state'));
  await store.commit(records);
  await store.close();
  return data;
}

t.test('push and pull', needs(ETCD_PROGRAMS), async (t) => {
  const url = (await startEtcd(t)).url('fleet');
  const files = {
    ...FILES,
    'groups/two.json':
      '\uFEFF// kept as typed\r\n{ "profile": "db", "loader": "grub", "selector": { "machine.name": "two" } }\r\n',
    'ignition/tree/run': Buffer.alloc(2 ** 21, Buffer.of(0xff, 0, 0xfe)),
    'partials/a.mustache': 'text',
  };
  const data = await dataWith(t, files, [
    machine(1, { armedAt: '2020-01-01T00:00:00Z' }),
    machine(2, { name: 'two' }),
    LEASE,
  ]);
  chmodSync(join(data, 'ignition/tree/run'), 0o755);
  t.match(await copy('push', url, data), { status: 0, stdout: /reinstall is not copied.*etcd: 9 added, 0 changed/s });

  const backup = join(dataDirectory(t), 'new');
  const inspect = (...words) => firesteel([...words, '--store', url, '--offline', '--data-path', dataDirectory(t)]);
  const [pulled, validated, explained, listed] = await Promise.all([
    copy('pull', url, backup),
    inspect('validate'),
    inspect('explain', macOf(2)),
    inspect('assets', 'list'),
  ]);
  t.match(pulled, { status: 0 });
  for (const name of Object.keys(files))
    t.ok(readFileSync(join(backup, name)).equals(readFileSync(join(data, name))), name);
  t.equal(statSync(join(backup, 'ignition/tree/run')).mode & 0o777, 0o700, 'a backup is private');
  t.strictSame(await stateIn(backup), [machine(1), machine(2, { name: 'two' }), LEASE]);
  t.match(validated, { status: 0, stdout: /2 groups, 2 profiles: 0 errors/ });
  t.match(explained, { status: 0, stdout: /group +two/ });
  t.match(listed, { status: 0, stdout: /^shim and GRUB/m });

  const other = await dataWith(t, FILES, [machine(3)]);
  const [replacing, overPull] = await Promise.all([
    copy('push', url, other, '--overwrite', 'catalog'),
    copy('pull', url, await dataWith(t, { 'groups/mine.json': {} }, [machine(4)])),
  ]);
  t.match(replacing, {
    status: 1,
    stdout: /remove +groups\/two.json.*nothing was written/s,
    stderr: /--overwrite state/,
  });
  t.match(overPull, { status: 1, stdout: /remove +groups\/mine.json/, stderr: /--overwrite all/ });

  rmSync(join(other, 'state'), { recursive: true });
  t.match(await copy('push', url, other, '--overwrite', 'all'), { status: 0, stdout: /0 changed, 3 removed/ });
  t.match(await copy('pull', url, backup, '--overwrite', 'catalog'), { status: 0 });
  t.notOk(existsSync(join(backup, 'groups/two.json')));
  t.equal((await stateIn(backup)).length, 3, 'a directory with no state leaves that in etcd alone');
});

t.test('TLS', needs(ETCD_PROGRAMS), async (t) => {
  const [certs, strangers] = [dataDirectory(t), dataDirectory(t)];
  const making = firesteel(['certs', '--out', strangers]);
  const tls = (host) => firesteel(['certs', '--out', certs, '--san', host]).then(() => certs);
  const etcd = await startEtcd(t, { tls });
  const url = etcd.url('');
  await making;
  const as = (ca, own) => [
    ...['--store-ca-file', `${ca}/ca.crt`],
    ...['--store-cert-file', `${own}/client.crt`, '--store-key-file', `${own}/client.key`],
  ];
  const push = (...words) => copy('push', url, dataDirectory(t, FILES), ...words);
  t.match(await push(...as(certs, certs)), { status: 0, stdout: /3 added/, stderr: /^$/ });
  const elsewhere = `etcd://${(await startRelay(t, etcd.endpoints[0])).endpoint}`;
  const [untrusted, unknown, misnamed] = await Promise.all([
    push(...as(strangers, certs)),
    push(...as(certs, strangers)),
    copy('pull', elsewhere, dataDirectory(t), ...as(certs, certs)),
  ]);
  t.match(misnamed, { status: 1, stderr: /out of reach/ }, 'the certificate is for another address');
  t.match(untrusted, { status: 1, stderr: /out of reach.*--store-ca-file/s });
  t.match(unknown, { status: 1, stderr: /out of reach.*--store-cert-file/s });
});

t.test('what is refused before etcd is asked', async (t) => {
  const data = dataDirectory(t, FILES);
  t.match(await copy('pull', 'etcd://root:secret@localhost', data), {
    status: 1,
    stderr: /^--store does not name(?!.*secret)/s,
  });
  t.match(await copy('pull', 'etcd://etcd.invalid', data), { status: 1, stderr: /etcd.invalid:2379 needs TLS/ });
  const writer = await openFileStore(join(data, 'state'));
  for (const verb of ['push', 'pull'])
    t.match(await copy(verb, 'etcd://', data), { status: 1, stderr: /is using this state folder/ });
  await writer.close();
  writeFiles(data, { 'groups/bad.json': { profile: 'none' } });
  t.match(await copy('push', 'etcd://', data), { status: 1, stderr: /groups\/bad.json.*nothing was pushed/s });
});
