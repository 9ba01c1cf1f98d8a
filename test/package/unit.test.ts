// No systemd runs the unit here: it is analysed, and held against a trace of the server with the unit's privileges.
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dataDirectory, macOf, profileNamed } from '../support/data.js';
import { CLI, ROOT } from '../support/firesteel.js';
import { createNamespace, NAMESPACE_PROGRAMS } from '../support/namespace.js';
import { needs } from '../support/programs.js';

const UNIT = join(ROOT, 'deploy/firesteel.service');
const SYSTEMD = { 'systemd-analyze': 'apt-get install systemd' };
const TRACING = { ...SYSTEMD, ...NAMESPACE_PROGRAMS, strace: 'apt-get install strace', curl: 'apt-get install curl' };
/** Out of 100, where a unit with no hardening has 96. */
const MAX_EXPOSURE = 20;
/** libuv does without io_uring where it is refused. */
const OPTIONAL_CALLS = /^io_uring_/;

const analyze = (...words) => spawnSync('systemd-analyze', words, { encoding: 'utf8' });
const setting = (name) => Array.from(readFileSync(UNIT, 'utf8').matchAll(RegExp(`^${name}=(.*)`, 'gm')), (m) => m[1]);

function callsIn(word) {
  if (!word.startsWith('@')) return [word];
  return analyze('syscall-filter', word)
    .stdout.match(/(?<=^ +)[@\w-]+$/gm)
    .flatMap(callsIn);
}

function allowedCalls() {
  const allowed = new Set();
  for (const line of setting('SystemCallFilter')) {
    for (const call of line.replace('~', '').split(' ').flatMap(callsIn)) {
      if (line.startsWith('~')) allowed.delete(call);
      else allowed.add(call);
    }
  }
  return allowed;
}

t.test('systemd accepts the unit, and finds it well confined', needs(SYSTEMD), async (t) => {
  t.has(analyze('verify', UNIT), { status: 0, stdout: '', stderr: '' });
  const { status, stdout } = analyze('security', '--offline=true', `--threshold=${MAX_EXPOSURE}`, UNIT);
  t.equal(status, 0, stdout.trim().split('\n').at(-1));
});

t.test('the server does nothing that the unit forbids', needs(TRACING, { root: true }), async (t) => {
  const data = dataDirectory(t, {
    'groups/all.json': { profile: 'node' },
    'profiles/node.json': profileNamed('node'),
    'assets/node/vmlinuz': 'kernel',
  });
  execFileSync('chown', ['-R', 'nobody', data]);
  const trace = join(dataDirectory(t), 'trace');
  const host = await createNamespace(t);
  host.ip('link add boot0 type veth peer name lan0', 'address add 192.0.2.1/24 dev boot0', 'link set boot0 up');
  host.ip('link set lan0 up');
  const capabilities = `-all,+${setting('AmbientCapabilities')[0].replace('CAP_', '').toLowerCase()}`;
  const user = ['--reuid=nobody', '--regid=65534', '--clear-groups', '--no-new-privs', '--pdeathsig=KILL'];
  const privileges = ['inh-caps', 'ambient-caps', 'bounding-set'].map((set) => `--${set}=${capabilities}`);
  const settings = { DATA_PATH: data, INTERFACE: 'boot0', DHCP_RANGE: '192.0.2.10-192.0.2.20', OFFLINE: 'true' };
  const variables = Object.entries(settings).flatMap(([name, value]) => ['-E', `FIRESTEEL_${name}=${value}`]);
  const command = ['setpriv', ...user, ...privileges, process.execPath, CLI, 'serve'];
  const server = host.start('strace', ['-f', '-qq', '-s0', '-o', trace, ...variables, ...command]);
  await server.until(/"step":"ready"/);

  const token = ['-H', `Authorization: Bearer ${readFileSync(join(data, 'state/admin-token'), 'utf8').trim()}`];
  const put = [
    '-X',
    'PUT',
    '-H',
    'If-Match: *',
    '--json',
    JSON.stringify({ text: '{ "profile": "node", "name": "edited" }' }),
  ];
  for (const words of [
    ['tftp://192.0.2.1/assets/node/vmlinuz'],
    ['http://192.0.2.1:8080/assets/node/vmlinuz'],
    [`http://192.0.2.1:8080/ipxe?mac=${macOf(1)}`],
    [...token, 'http://127.0.0.1:8082/metrics'],
    [...token, '--json', JSON.stringify({ macs: [macOf(2)] }), 'http://127.0.0.1:8082/api/v1/machines'],
    [...token, ...put, 'http://127.0.0.1:8082/api/v1/groups/all'],
  ]) {
    const curl = host.start('curl', ['--fail-with-body', '--silent', '--noproxy', '*', ...words]);
    t.equal(await curl.ended, 0, words.at(-1), { output: curl.output });
  }
  process.kill(Number.parseInt(readFileSync(trace, 'utf8'), 10), 'SIGTERM');
  t.equal(await server.ended, 0);

  const lines = readFileSync(trace, 'utf8')
    .split(/^\d+ +execve\(.*/m)
    .at(-1);
  const found = (pattern) => [...new Set(lines.match(pattern))].sort();
  const allowed = allowedCalls();
  const refused = found(/(?<=^\d+ +)\w+(?=\()/gm).filter((call) => !allowed.has(call) && !OPTIONAL_CALLS.test(call));
  t.same(refused, [], 'system calls');
  t.same(found(/(?<=socket\()AF_\w+/g), setting('RestrictAddressFamilies')[0].split(' '), 'address families');
  const written = found(/(?<=openat\(\w+, ")[^"]+(?=", O_(WRONLY|RDWR))/g);
  t.ok(written.length > 0);
  t.same(
    written.filter((path) => !path.startsWith(data) && path !== '/dev/null'),
    [],
    'files written',
  );
});
