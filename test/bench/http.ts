import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { dataDirectory, macOf, newSshKey, writeFiles } from '../support/data.js';
import { CLI, eventually, freePort, plainEnv } from '../support/firesteel.js';
import { median } from './median.js';

const FLEET = 10_000;
const ROUNDS = 13;
const MATCHBOX_ROUNDS = 3;
const CONNECTIONS = 32;

const BARE = `const body = Buffer.alloc(Number(process.argv[2]), 'x');
require('node:http').createServer((_, response) => response.end(body)).listen(process.argv[1], '127.0.0.1')`;

/** What each client sends besides the MAC and UUID: the first script, a profile's own Ignition URL, and that of an `os`. */
const LABELS = 'hostname=node&domain=&serial=CZ12&arch=x86_64';
const QUERIES = {
  script:
    'hostname_hex=6e6f6465&domain_hex=&serial_hex=435a3132&arch=x86_64&firesteel_vendor=51454d55&firesteel_platform=efi',
  config: LABELS,
  live: `${LABELS}&firesteel=live`,
};

/** Asks for each machine in turn. With a limit, it ends after that many answers. */
const EACH_MACHINE = `local requests, sent, answered, limit = {}, 0, 0, 0
function init(args)
  if wrk.path == "/ignition" then wrk.headers["Accept"] = "application/vnd.coreos.ignition+json;version=3.5.0, */*;q=0.1" end
  for n = 0, tonumber(args[1]) - 1 do
    local mac = string.format("52-54-00-00-%02x-%02x", math.floor(n / 256), n % 256)
    local uuid = string.format("00000000-0000-4000-8000-%012x", n)
    requests[#requests + 1] = wrk.format("GET", wrk.path .. "?mac=" .. mac .. "&uuid=" .. uuid .. "&" .. args[3])
  end
  limit = tonumber(args[2])
  if limit == 0 then response = nil end
end
function request() sent = sent + 1; return requests[sent % #requests + 1] end
function response(status)
  answered = answered + 1
  if status ~= 200 then os.exit(1) elseif answered == limit then os.exit(0) end
end`;

/** About 2.5 kB of Butane, in which `tag` writes each of the machine's own values. */
function butane(tag) {
  const unit = (n) => `    - name: agent${n}.service
      enabled: true
      contents: |
        [Unit]
        Description=Agent ${n} on ${tag('hostname')}
        After=network-online.target
        Wants=network-online.target
        [Service]
        ExecStart=/usr/bin/docker run --rm --net host registry.example.com/agent:${n} --listen ${tag('ip')}:900${n}
        Restart=always
        [Install]
        WantedBy=multi-user.target\n`;
  return `variant: flatcar\nversion: 1.0.0\nsystemd:\n  units:\n${[1, 2, 3, 4, 5].map(unit).join('')}storage:
  files:
    - path: /etc/hostname
      mode: 0644
      contents:
        inline: ${tag('hostname')}
    - path: /etc/systemd/network/10-lan.network
      contents:
        inline: |
          [Match]
          MACAddress=${tag('mac')}
          [Network]
          Address=${tag('ip')}/16
          Gateway=10.0.0.1
    - path: /etc/sysctl.d/watches.conf
      contents:
        inline: fs.inotify.max_user_watches=16184\n`;
}

const PROFILES = {
  plain: {
    boot: {
      kernel: '/assets/vmlinuz',
      initrd: ['/assets/initrd.img'],
      args: ['ignition.config.url=http://boot/ignition?mac=${mac:hexhyp}'],
    },
  },
  os: { os: { name: 'flatcar', version: '1.2.3' }, boot: { args: ['console=ttyS0'] } },
  Mustache: { ignition_id: 'node.bu.mustache' },
  Go: { ignition_id: 'node.yaml' },
  'os and Mustache': { os: { name: 'flatcar', version: '1.2.3' }, ignition_id: 'node.bu.mustache' },
};

const groupOf = (n) => ({
  id: `node${n}`,
  profile: 'node',
  selector: { mac: macOf(n) },
  metadata: { hostname: `node${n}`, ip: `10.0.${n >> 8}.${n & 255}` },
});

function fleet(t, machines, profile) {
  return dataDirectory(t, {
    ...Object.fromEntries(Array.from({ length: machines }, (_, n) => [`groups/node${n}.json`, groupOf(n)])),
    'profiles/node.json': { id: 'node', ...PROFILES[profile], ssh_authorized_keys: [newSshKey('ops')] },
    'ignition/node.bu.mustache': butane((name) => `{{${name}}}`),
    'ignition/node.yaml': butane((name) => `{{.${name}}}`),
    'each-machine.lua': EACH_MACHINE,
  });
}

/** Starts a program with the arguments for a free port, with its log going to a file. */
async function listening(t, root, argsFor, program = process.execPath) {
  const port = await freePort();
  const log = openSync(join(root, `${port}.log`), 'w');
  const stdio = ['ignore', log, log];
  const started = performance.now();
  const child = spawn(program, argsFor(port), { env: plainEnv(), stdio });
  const exited = once(child, 'exit');
  const stop = () => child.kill('SIGKILL') && exited;
  t.teardown(stop);
  const origin = `http://127.0.0.1:${port}`;
  await eventually(() => fetch(`${origin}/healthz`).catch(() => undefined), 60);
  const peakMegabytes = () => /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1] / 1024;
  return { origin, stop, peakMegabytes, readyMs: performance.now() - started };
}

const ours = (t, root) =>
  listening(t, root, (port) => [
    CLI,
    'serve',
    '--offline',
    '--data-path',
    root,
    '--address',
    `127.0.0.1:${port}`,
    '--tftp-address',
    '127.0.0.1:0',
    '--admin-address',
    '127.0.0.1:0',
  ]);

/** `work` is a data directory, how many machines ask, for which path and with which query. */
async function perSecond(
  { root, machines, path, query },
  { origin },
  { limit = 0, seconds = 1, connections = CONNECTIONS } = {},
) {
  const args = [
    '-t1',
    `-c${connections}`,
    `-d${limit ? 120 : seconds}s`,
    '--timeout=60s',
    '-s',
    join(root, 'each-machine.lua'),
  ];
  args.push(origin + path, '--', machines, limit, query);
  const started = performance.now();
  const { stdout } = await promisify(execFile)('wrk', args.map(String));
  if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(`wrk met errors:\n${stdout}`);
  return limit ? limit / ((performance.now() - started) / 1000) : Number(/Requests\/sec:\s+([\d.]+)/.exec(stdout)[1]);
}

/** The round with the median ratio. Its two halves are a second apart, so both met the same noise. */
async function turnByTurn(count, ours, theirs) {
  const rounds = new Map();
  for (let round = 0; round < count; round++) {
    const rates = { ours: await ours(), theirs: await theirs(), unit: 'requests/s' };
    rounds.set(rates.ours / rates.theirs, rates);
  }
  return rounds.get(median([...rounds.keys()]));
}

/** The bare server sends as many bytes. */
async function besideBare(t, work, server) {
  const { length } = await (await fetch(`${server.origin}${work.path}?mac=${macOf(0)}&${work.query}`)).text();
  const bare = await listening(t, work.root, (port) => ['-e', BARE, port, length]);
  const rates = await turnByTurn(
    ROUNDS,
    () => perSecond(work, server),
    () => perSecond(work, bare),
  );
  await bare.stop();
  return { ...rates, peer: 'bare node:http' };
}

export async function benchScripts(t) {
  const rows = [];
  for (const profile of ['plain', 'os']) {
    for (const machines of [3, FLEET]) {
      const root = fleet(t, machines, profile);
      const server = await ours(t, root);
      const work = `/ipxe, ${machines} groups, ${profile} profile`;
      rows.push({ work, ...(await besideBare(t, { root, machines, path: '/ipxe', query: QUERIES.script }, server)) });
      if (machines === FLEET) rows.push({ work: `${work}: peak memory`, ours: server.peakMegabytes(), unit: 'MB' });
      await server.stop();
    }
  }
  return rows;
}

export async function benchIgnition(t) {
  const rows = [];
  for (const [profile, query] of Object.entries({
    Mustache: QUERIES.config,
    Go: QUERIES.config,
    'os and Mustache': QUERIES.live,
  })) {
    const load = { root: fleet(t, FLEET, profile), machines: FLEET, path: '/ignition', query };
    const server = await ours(t, load.root);
    const work = `/ignition, ${FLEET} machines, ${profile}`;
    const first = await perSecond(load, server, { limit: FLEET });
    const repeat = await besideBare(t, load, server);
    rows.push({ ...repeat, work: `${work}: first`, ours: first }, { ...repeat, work: `${work}: repeat` });
    rows.push({ work: `${work}: peak memory`, ours: server.peakMegabytes(), unit: 'MB' });
    await server.stop();
  }
  return rows;
}

/** matchbox reads every group for each request, so with many it gets few connections, or none would end in a round. */
export async function benchMatchbox(t) {
  const rows = [];
  for (const [profile, path, query] of [
    ['plain', '/ipxe', QUERIES.script],
    ['Go', '/ignition', QUERIES.config],
  ]) {
    for (const machines of [3, FLEET]) {
      const load = { root: fleet(t, machines, profile), machines, path, query };
      const flags = (port) => [`-address=127.0.0.1:${port}`, `-data-path=${load.root}`, '-assets-path='];
      const [server, peer] = [await ours(t, load.root), await listening(t, load.root, flags, process.env.MATCHBOX_BIN)];
      const patience = { seconds: 3, ...(machines === FLEET && { connections: 2 }) };
      await perSecond(load, server, { limit: FLEET });
      const rates = await turnByTurn(
        MATCHBOX_ROUNDS,
        () => perSecond(load, server),
        () => perSecond(load, peer, patience),
      );
      await Promise.all([server.stop(), peer.stop()]);
      rows.push({ work: `${path}, ${machines} groups`, ...rates, peer: 'matchbox' });
    }
  }
  return rows;
}

export async function benchCatalog(t) {
  const root = fleet(t, FLEET, 'plain');
  const { origin, readyMs } = await ours(t, root);
  const delays = [];
  for (let n = 0; n < 21; n++) {
    const saved = performance.now();
    writeFiles(root, { [`groups/node${n}.json`]: { ...groupOf(n), kernel_args: ['edited'] } });
    await eventually(async () => (await (await fetch(`${origin}/ipxe?mac=${macOf(n)}`)).text()).includes('edited'));
    delays.push(performance.now() - saved);
  }
  return [
    { work: `start to ready, ${FLEET} groups`, ours: readyMs, unit: 'ms' },
    { work: `a save to served, ${FLEET} groups: slowest of ${delays.length}`, ours: Math.max(...delays), unit: 'ms' },
  ];
}
