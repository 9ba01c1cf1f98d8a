import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { adminTarget } from '../../server/app/admin-target.js';
import { administered } from '../admin/setup.js';
import { dataDirectory, macOf, writeFiles } from '../support/data.js';
import { CLI, eventually, firesteel, plainEnv } from '../support/firesteel.js';

const json = async (result) => JSON.parse((await result).stdout);

t.test('a machine from add to forget', async (t) => {
  const { run } = await administered(t);
  const machines = (line) => run('machines', ...line.split(' '));
  t.match(await machines('list'), { status: 0, stdout: /^$/, stderr: 'No machines yet' });
  t.match(
    await machines(`add ${macOf(10)} ${macOf(11)} --name node10 --label rack=1 --label old=x --memory 64GB --physical`),
    {
      stdout: `node10 (${macOf(10)}) was added, and is registered.`,
    },
  );
  await machines(`add ${macOf(12)} --name node9 --enroll`);
  t.match(await machines('label 5254.0000.000B rack=7 old- zone=east --local-boot exit'), {
    stdout: /has zone=east rack=7, and the local boot method exit\n/,
  });
  t.match(await machines('enroll node10 node1'), { status: 1, stdout: /^$/, stderr: 'no machine "node1"' });
  t.equal(
    (await machines('list')).stdout,
    `NAME    MAC                STATE       ZONE  GROUP  PROFILE  ADDRESS  SEEN
node9   52:54:00:00:00:0c  available   -     -      -        -        -
node10  52:54:00:00:00:0a  registered  east  -      -        -        -
`,
  );
  t.match(await machines('enroll NODE10'), { stdout: /is enrolled, and is available/ });
  t.match(await json(machines('list --state available,failed --label rack=7 --json')), {
    length: 1,
    0: { localBoot: 'exit', capacity: { memoryBytes: 2 ** 36, virtual: false } },
  });
  t.match(await json(machines('reinstall node10 --json')), [{ state: 'armed' }]);
  t.match(await machines('show 52-54-00-00-00-0A'), { stdout: /^armed +its next install wipes.*^memory +64 GiB$/ms });
  t.match(await machines('reinstall node10 --cancel'), { stdout: /is not armed/ });
  t.match(await machines('forget node9 node10'), {
    status: 0,
    stdout: /node9 .* is forgotten.\nnode10 .* is forgotten/,
  });
  t.match(await machines('label node9 rack'), { status: 2, stderr: /key=value/ });
  t.match(await machines('list --state new'), { status: 1, stderr: /^state: must be one of discovered, / });
});

t.test('claims', async (t) => {
  const { run } = await administered(t);
  const words = (line) => run(...line.split(' '));
  t.match(await words('claims create db --profile db --min-memory 16G --label rack=7 --physical'), {
    status: 0,
    stdout: /^db is pending: \w/,
  });
  await words(`machines add ${macOf(1)} --name big --enroll --label rack=7 --memory 16GB --physical`);
  t.match(await words('claims list'), { stdout: /^db +bound +db +big \(.*\) +rack=7, 16 GiB memory, physical /m });
  t.match(await words('claims create x --profile bd'), { status: 1, stderr: /no profile "bd"/ });
  t.match(await words('claims create x --profile db --min-memory 16'), { status: 2, stderr: /unit/ });
  t.match(await words('machines forget big'), { status: 1, stderr: /claims release db/ });
  t.match(await words('claims release db'), { stdout: /db is released, and no longer holds big/ });
  t.same(await json(words('claims list --json')), []);
});

t.test('an import is all or nothing, and an export imports again unchanged', async (t) => {
  const { run, api, get, data } = await administered(t);
  const imported = (text, server = run) => {
    writeFiles(data, { 'm.csv': text });
    return server('machines', 'import', join(data, 'm.csv'));
  };
  const all = async (server = api) => (await server('GET', '/machines')).body.machines;
  t.match(await imported(`Name;MAC;Rack;Serial\na;${macOf(1)};-7 é;S\n`), {
    stdout: /^1 machine: 1 added, 0 updated, 0 unchanged\nLabels from columns: rack\nLeft out.*"Serial"\n$/,
  });
  t.match(await imported(`name,mac\nb,${macOf(2)}\n\na,${macOf(3)}\n`), {
    status: 1,
    stderr: /m.csv: row 4: the name a belongs to.*nothing was imported/s,
  });
  t.match(await all(), { length: 1, 0: { state: 'available' } });

  await get(`/ipxe?mac=${macOf(5)}&arch=arm64&serial=${encodeURIComponent('=1+1\x9b2J\u202e')}`);
  const before = await all();
  const { stdout: csv } = await run('machines', 'export');
  t.match(csv, ",'=1+1");
  for (const words of [['export'], ['list'], ['list', '--json'], ['show', macOf(5)]])
    t.notMatch((await run('machines', ...words)).stdout, /[\x9b\u202e]/, words.join(' '));
  t.match(await imported(csv), { stdout: /0 added, 0 updated, 2 unchanged/ });
  t.same(await all(), before);
  const other = await administered(t);
  await imported(csv, other.run);
  t.match(await all(other.api), [before[0], { id: macOf(5), enrolled: false, architecture: 'arm64' }]);
  t.match(await run('machines', 'import', 'none.csv'), { status: 1, stderr: /none.csv: no such file/ });
});

t.test('watch shows each step once, and says when the server stops', async (t) => {
  const server = await administered(t, {
    'groups/all.json': { profile: 'p' },
    'profiles/p.json': { boot: { kernel: 'k' } },
  });
  const child = spawn(process.execPath, [CLI, 'machines', 'watch', macOf(1), '--data-path', server.data], {
    env: plainEnv(),
  });
  t.teardown(() => child.kill());
  const ended = once(child, 'close');
  const seen = { stdout: '', stderr: '' };
  for (const name of Object.keys(seen)) child[name].on('data', (chunk) => (seen[name] += chunk));
  await eventually(() => seen.stderr.includes('Watching'));
  await server.get(`/ipxe?mac=${macOf(2)}`);
  for (const path of ['ipxe', 'ignition']) await server.get(`/${path}?mac=${macOf(1)}`);
  await eventually(() => seen.stdout.includes('ignition'));
  await server.api('POST', `/machines/${macOf(1)}/enroll`);
  await eventually(() => seen.stdout.includes('is available'));
  server.child.kill('SIGTERM');
  t.same(await ended, [1, null]);
  t.same(seen.stdout.match(/(?<=:01 {2})\w+ \w+/g).sort(), [
    'ignition absent',
    'is available',
    'is discovered',
    'script ok',
  ]);
  t.notMatch(seen.stdout, macOf(2));
  t.match(seen.stderr, 'the server has stopped');
});

t.test('a command says why it cannot reach the server', async (t) => {
  const { run, data, port, token, ready, child, exited } = await administered(t);
  const elsewhere = (address, FIRESTEEL_ADMIN_TOKEN) =>
    firesteel(['ui', '--admin-address', address], { cwd: dataDirectory(t), env: { FIRESTEEL_ADMIN_TOKEN } });
  const link = `http://127.0.0.1:${port}/#token=${token}\n`;
  t.equal((await run('ui')).stdout, link);
  t.equal((await run('ui', '--admin-address', '127.0.0.1:0')).stdout, link, "the server's own flag");
  t.equal((await firesteel(['ui', '--state-path', join(data, 'state')])).stdout, link);
  t.equal((await elsewhere(`127.0.0.1:${port}`, `${token}\r\n`)).stdout, link);
  const fails = async (result, stderr) => t.match(await result, { status: 1, stdout: /^$/, stderr }, String(stderr));
  await fails(elsewhere(`127.0.0.1:${port}`, 'x'.repeat(43)), /refused the token from FIRESTEEL_ADMIN_TOKEN/);
  await fails(elsewhere(`127.0.0.1:${port}`, ''), /no admin token.*FIRESTEEL_ADMIN_TOKEN/s);
  await fails(elsewhere(ready.http, token), /not as firesteel's admin API/);
  await fails(elsewhere('', token), /no server with an admin API is running/);
  t.throws(() => adminTarget({ dataPath: data, adminAddress: 'http://192.0.2.1:8082' }), /in the clear/);

  rmSync(join(data, 'state/admin-token'));
  mkdirSync(join(data, 'state/admin-token'));
  await fails(run('ui'), /admin-token: no admin token.*as the user that runs the server/s);
  child.kill('SIGKILL');
  await exited;
  await fails(firesteel(['ui', '--data-path', data], { env: { FIRESTEEL_ADMIN_TOKEN: token } }), /no server/);
});
