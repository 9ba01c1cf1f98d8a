import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { get as httpGet } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';
import t from 'tap';
import { dataDirectory, profileNamed } from '../support/data.js';
import { CLI, eventually, firesteel, plainEnv, serve, start } from '../support/firesteel.js';
import { needs } from '../support/programs.js';

const SIZE = 40_000_000;
const root = dataDirectory(t, {
  'groups/a.json': { profile: 'p' },
  'profiles/p.json': profileNamed('p'),
  'assets/big': Buffer.alloc(SIZE),
});
const LOOPBACK = {
  FIRESTEEL_ADDRESS: '127.0.0.1:0',
  FIRESTEEL_TFTP_ADDRESS: '127.0.0.1:0',
  FIRESTEEL_ADMIN_ADDRESS: '127.0.0.1:0',
};

t.test('it says what it loaded, what it listens on and what to do next', async (t) => {
  const { ready, logged } = await start(t, ['serve'], { env: { ...LOOPBACK, FIRESTEEL_DATA_PATH: root } });
  t.match(ready, { msg: /HTTP on http:\/\/127.0.0.1:[1-9]\d+, TFTP on 127.0.0.1:[1-9]/, hint: /--interface/ });
  t.ok(await logged(/^loaded 1 group and 1 profile from /));
  t.has(await logged(/assets\/p\/vmlinuz is missing/), { level: 'warn', file: 'profiles/p.json' });
});

t.test('what stops it comes with the remedy', async (t) => {
  const { ready } = await serve(t, root);
  const failure = (...args) => firesteel(['serve', '--data-path', root, ...args], { env: LOOPBACK });
  t.match(await failure('--address', ready.http), {
    status: 1,
    stderr: /HTTP cannot listen on .*: the port is taken\n.*--address/,
  });
  t.match(await failure('--tftp-address', ready.tftp), {
    status: 1,
    stderr: /TFTP cannot listen on .*: the port is taken/,
  });
  t.match(await failure('--interface', 'nosuch0'), { status: 1, stderr: /nosuch0/ });
  t.match(await failure('--data-path', `${root}/absent`), {
    status: 1,
    stderr: /no such data directory\n.*firesteel init/,
  });
  t.match(await failure('--ssh-key', `${root}/groups/a.json`), {
    status: 1,
    stderr: /a.json:1:1: this is not an OpenSSH public key/,
  });
  t.match(await failure('--address', '8080'), { status: 2, stderr: /HOST:PORT/ });
  t.match(await failure('--adress', ':1'), { status: 2, stderr: /Did you mean --address/ });
});

t.test(
  'without privileges, the default TFTP port is a warning',
  needs({ unshare: 'apt-get install util-linux' }, { root: true }),
  async (t) => {
    const command = [
      'unshare',
      '--net',
      'sh',
      '-c',
      'ip link set lo up && exec setpriv --bounding-set -net_bind_service "$@"',
      '-',
      process.execPath,
      CLI,
    ];
    const { ready, logged } = await start(t, ['serve', '--data-path', root], { command });
    t.has(ready, { http: '127.0.0.1:8080', tftp: undefined });
    t.match(await logged(/TFTP cannot listen on 127.0.0.1:69: the port needs privileges/), {
      level: 'warn',
      hint: /sudo/,
    });
  },
);

t.test('on SIGTERM a download finishes', async (t) => {
  const { child, exited, origin, logged } = await serve(t, root);
  const [response] = await once(httpGet(`${origin}/assets/big`), 'response');
  child.kill('SIGTERM');
  await logged(/^stopping/);
  t.equal((await buffer(response)).length, SIZE);
  t.strictSame(await exited, [0, null]);
});

t.test(
  'on a terminal the log is prose, and a request cannot add a line to it',
  needs({ script: 'apt-get install bsdutils' }),
  async (t) => {
    const terminal = spawn(
      'script',
      ['-qefc', `exec "${process.execPath}" "${CLI}" serve --data-path "${root}"`, '/dev/null'],
      { env: plainEnv(LOOPBACK) },
    );
    t.teardown(() => void terminal.stdin.end('\x03'));
    let screen = '';
    terminal.stdout.on('data', (bytes) => {
      screen += stripVTControlCharacters(String(bytes));
    });
    const origin = await eventually(() => /HTTP on (\S+),/.exec(screen)?.[1]);
    await fetch(`${origin}/ipxe?mac=x%0Aforged`);
    await fetch(`${origin}/ipxe?mac=52-54-00-00-00-01`);
    t.ok(
      await eventually(() =>
        /^\d\d:\d\d:\d\d 52:54:00:00:00:01 {2}sent the boot script: group a, profile p\r$/m.test(screen),
      ),
    );
    t.match(screen, '"x\\u000aforged" is not a MAC address');
  },
);
