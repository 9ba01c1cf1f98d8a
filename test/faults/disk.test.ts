import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dataDirectory, macOf, profileIn, writeFiles } from '../support/data.js';
import { CLI, eventually, firesteel, freePort, plainEnv, serve } from '../support/firesteel.js';
import { NAMESPACE_PROGRAMS } from '../support/namespace.js';
import { needs } from '../support/programs.js';
import { CATALOG } from './setup.js';

const MOUNTS = needs({ ...NAMESPACE_PROGRAMS, mount: 'apt-get install mount' }, { root: true });
const BY_LABEL = { 'groups/db.json': { profile: 'db', selector: { role: 'db' } } };
/** Too long for what is left of the journal's last page. */
const LABELS = { role: 'db', ...Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`l${n}`, 'x'.repeat(200)])) };

/** A data directory on a small disk, which only a mount namespace has. `outside` leads there from this process. */
async function smallDisk(t) {
  const path = dataDirectory(t);
  const script = 'mount -t tmpfs -o size=1m tmpfs "$0" && echo mounted && exec cat';
  const holder = spawn('unshare', ['--mount', 'sh', '-c', script, path]);
  t.teardown(() => holder.kill());
  await once(holder.stdout, 'data');
  const enter = ['nsenter', `--mount=/proc/${holder.pid}/ns/mnt`];
  const outside = `/proc/${holder.pid}/root${path}`;
  writeFiles(outside, { ...CATALOG, ...BY_LABEL });
  return {
    path,
    outside,
    enter,
    serve: () => serve(t, path, [], { command: [...enter, process.execPath, CLI] }),
    fill: () => t.throws(() => writeFileSync(join(outside, 'ballast'), Buffer.alloc(2 ** 21)), { code: 'ENOSPC' }),
    free: () => rmSync(join(outside, 'ballast')),
    protect: () => execFileSync(enter[0], [enter[1], 'mount', '-o', 'remount,ro', path]),
  };
}

async function call({ ready }, data, method, path, body) {
  const token = readFileSync(join(data, 'state/admin-token'), 'utf8').trim();
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json', 'if-match': '*' };
  const response = await fetch(`http://${ready.admin}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
  return { status: response.status, text: await response.text() };
}

const addDb = (server, data, n) => call(server, data, 'POST', '/machines', { macs: [macOf(n)], labels: LABELS });
const profileOf = async (server, n) => profileIn((await server.get(`/ipxe?mac=${macOf(n)}`)).body);

function crash({ child, exited }) {
  child.kill('SIGKILL');
  return exited;
}

t.test('a full disk refuses changes, loses none, and stops no boot', MOUNTS, async (t) => {
  const disk = await smallDisk(t);
  const server = await disk.serve();
  t.equal((await addDb(server, disk.outside, 1)).status, 201);
  const groups = () =>
    readdirSync(`${disk.outside}/groups`).map((name) => readFileSync(`${disk.outside}/groups/${name}`));
  const before = groups();

  disk.fill();
  t.match(await addDb(server, disk.outside, 2), { status: 503, text: /no space left.*Make room/ });
  const edit = await call(server, disk.outside, 'PUT', '/groups/all', { text: '{ "profile": "db" }' });
  t.match(edit, { status: /^5/, text: /space|full/ });
  t.same(groups(), before);
  t.same([await profileOf(server, 1), await profileOf(server, 2)], ['db', 'worker']);

  disk.free();
  t.equal((await addDb(server, disk.outside, 3)).status, 201, 'it needs no restart');

  disk.fill();
  await crash(server);
  const again = await disk.serve();
  t.match(await again.logged(/cannot be written.*no space left/), { hint: /Make room/ });
  t.same([await profileOf(again, 1), await profileOf(again, 2), await profileOf(again, 3)], ['db', 'worker', 'db']);
});

t.test('a log on a full disk stops no boot, and catches up', MOUNTS, async (t) => {
  const disk = await smallDisk(t);
  // No other test takes a port of this address.
  const [address, state] = [`127.0.8.1:${await freePort()}`, dataDirectory(t)];
  const flags = ['--address', address, '--tftp-address', '127.0.0.1:0', '--admin-address', '', '--state-path', state];
  const command = [process.execPath, CLI, 'serve', '--offline', '--data-path', disk.path, ...flags];
  disk.fill();
  const words = [disk.enter[1], 'sh', '-c', 'exec "$@" >"$0/log"', disk.path, ...command];
  const child = spawn(disk.enter[0], words, { env: plainEnv() });
  t.teardown(() => child.kill('SIGKILL'));
  const boot = async (n) => (await fetch(`http://${address}/ipxe?mac=${macOf(n)}`).catch(() => ({}))).ok;
  t.match(String(await once(child.stderr, 'data')), /^The log cannot be written \(ENOSPC/);
  await eventually(() => boot(1));

  disk.free();
  await eventually(async () => (await boot(2)) && readFileSync(`${disk.outside}/log`, 'utf8').includes(macOf(2)));
  t.match(readFileSync(`${disk.outside}/log`, 'utf8'), macOf(1));

  disk.fill();
  for (let n = 0; n < 50; n++) await boot(n);
  child.kill('SIGTERM');
  t.same(await once(child, 'exit'), [0, null]);
});

t.test('a state folder that is read-only is still gone by', MOUNTS, async (t) => {
  const disk = await smallDisk(t);
  const server = await disk.serve();
  await addDb(server, disk.outside, 1);
  await crash(server);
  disk.protect();
  const again = await disk.serve();
  t.match(await again.logged(/cannot be written.*read-only file system.*no install starts/), { hint: /--state-path/ });
  t.equal(await profileOf(again, 1), 'db');
});

t.test('a damaged journal stops the start at its line, and loses nothing once mended', async (t) => {
  const data = dataDirectory(t, { ...CATALOG, ...BY_LABEL });
  const server = await serve(t, data);
  await addDb(server, data, 1);
  await crash(server);
  const journal = join(data, 'state/journal.jsonl');
  const whole = readFileSync(journal);
  appendFileSync(journal, 'rubbish\n');
  const refusal = await firesteel(['serve', '--offline', '--data-path', data, '--address', '127.0.0.1:0']);
  t.match(refusal, { status: 1, stderr: /journal.jsonl:\d+.*damaged.*\n.*Nothing was changed/ });
  t.equal(readFileSync(journal, 'utf8'), `${whole}rubbish\n`);
  writeFileSync(journal, whole);
  t.equal(await profileOf(await serve(t, data), 1), 'db');
});
