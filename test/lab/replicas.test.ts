import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dataDirectory, macOf, profileNamed } from '../support/data.js';
import { unpackDebian } from '../support/debian.js';
import { ETCD_PROGRAMS, startEtcd } from '../support/etcd.js';
import { CLI, firesteel, ROOT } from '../support/firesteel.js';
import { createBareLan } from './dhcp-lan.js';
import { buildGuest, GUEST_READY } from './guest.js';
import { GUEST_ARGS, GUEST_FILES, GUEST_OS, needsLab } from './lab.js';
import { BRIDGE, SERVER_ADDRESS } from './lan.js';
import { powerOn } from './machine.js';

const MAC = '52:54:00:a1:9c:ae';

t.jobs = 2;

t.test('a replica and then the leader of etcd die under load', needsLab(ETCD_PROGRAMS), async (t) => {
  const lan = await createBareLan(t);
  const etcd = await startEtcd(t, { namespace: lan.host });
  const data = dataDirectory(t, {
    'profiles/db.json': profileNamed('db'),
    'profiles/node.json': { os: GUEST_OS, boot: { args: GUEST_ARGS }, ignition_id: 'node.ign' },
    'ignition/node.ign': { ignition: { version: '3.2.0' } },
  });
  buildGuest({ kernel: join(data, GUEST_FILES.kernel), initrd: join(data, GUEST_FILES.initrd) });
  const common = ['--store', etcd.url('lab'), '--offline', '--data-path', data];
  const start = (...words) => lan.host.start(process.execPath, [CLI, ...words, ...common]);
  t.equal(await start('store', 'push').ended, 0);

  async function replica(...words) {
    const state = dataDirectory(t);
    const server = start('serve', '--state-path', state, '--admin-address', '127.0.0.1:0', ...words);
    const { http, admin } = await server.until(() => server.records().find(({ step }) => step === 'ready'));
    return { server, http, admin, token: readFileSync(join(state, 'admin-token'), 'utf8').trim() };
  }
  const [doomed, survivor] = await Promise.all([
    replica('--address', '127.0.0.1:0', '--tftp-address', '127.0.0.1:0'),
    replica('--interface', BRIDGE, '--dhcp-range', '192.0.2.100-192.0.2.199'),
  ]);

  const targets = [doomed, survivor].map(({ server: _, ...target }) => target);
  const task = JSON.stringify({ replicas: targets, guestMac: MAC });
  const load = lan.host.start(process.execPath, [...process.execArgv, `${ROOT}test/lab/replicas-load.ts`, task]);
  const acknowledged = () => load.records().filter(({ claim }) => claim);
  const more = (count) => {
    const wanted = acknowledged().length + count;
    return load.until(() => acknowledged().length >= wanted);
  };
  await load.until(() => [0, 1].every((n) => acknowledged().filter(({ replica }) => replica === n).length >= 15));
  await doomed.server.stop();
  await more(15);
  await etcd.members[await etcd.leader()].kill();
  await more(15);
  // Not sooner: the ROM gives up for good if a slow election outlasts its DHCP retries.
  const machine = powerOn(lan, { firmware: 'bios', mac: MAC });
  load.child.stdin.end();
  t.equal(await load.ended, 0);

  // A new process knows only what etcd does.
  const backup = dataDirectory(t);
  t.equal(await lan.host.start(process.execPath, [CLI, 'store', 'pull', ...common.slice(0, -1), backup]).ended, 0);
  const { records } = JSON.parse(readFileSync(join(backup, 'state/store.json'), 'utf8'));
  const claims = records.filter(({ key }) => key.startsWith('inventory/claims/')).map(({ value }) => value);
  const machineOf = new Map(claims.map(({ name, machine }) => [name, machine]));
  t.strictSame(
    acknowledged().filter(({ claim, machine }) => !machine || machineOf.get(claim) !== machine),
    [],
    'none is lost',
  );
  t.equal(new Set(machineOf.values()).size, claims.length, 'no machine is bound twice');
  t.strictSame(
    load.records().filter(({ wrongBoot }) => wrongBoot),
    [],
    'each claimed machine got its profile',
  );
  t.ok(await machine.until(GUEST_READY), 'a machine boots by a group that the dead replica saved');
});

t.test('two replicas hand out addresses on one LAN, and neither is a rival', needsLab(ETCD_PROGRAMS), async (t) => {
  const [lan, certs] = [await createBareLan(t), dataDirectory(t)];
  const tls = (host) => firesteel(['certs', '--out', certs, '--san', host]).then(() => certs);
  const etcd = await startEtcd(t, { namespace: lan.host, host: SERVER_ADDRESS, tls });
  const words = [
    ...['--dhcp-range', '192.0.2.100-192.0.2.199', '--store', etcd.url('lab'), '--store-ca-file', `${certs}/ca.crt`],
    ...['--store-cert-file', `${certs}/client.crt`, '--store-key-file', `${certs}/client.key`],
  ];
  const first = await lan.serve(dataDirectory(t), words);
  const box = await lan.addBox({ address: '192.0.2.2' });
  const serving = [CLI, 'serve', '--interface', 'eth0', '--offline', '--data-path', dataDirectory(t), ...words];
  const second = box.start(process.execPath, serving);
  await second.until(/"step":"ready"/);

  const busybox = join(unpackDebian(['busybox-static']), 'bin/busybox');
  const leaseFor = async (mac) => {
    const client = (await lan.addBox({ mac })).start(busybox, ['udhcpc', '-f', '-q', '-i', 'eth0', '-s', 'true']);
    return (await client.until(/lease of (\S+) obtained/))[1];
  };
  const before = await Promise.all([1, 2, 3].map((n) => leaseFor(macOf(n))));
  await first.stop();
  t.equal(new Set([...before, await leaseFor(macOf(4))]).size, 4);
  t.notMatch(first.output + second.output, /another DHCP server/);
});
