import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { chmod, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { findProgram } from '../support/programs.js';
import { request } from '../tftp/client.js';
import { median } from './median.js';

const run = promisify(execFile);
const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const LOOPBACK = '127.0.0.1';
/** dnsmasq serves TFTP on port 69 only, so it gets a loopback address of its own, and needs root. */
const DNSMASQ = { address: '127.0.69.1', port: 69 };
const ROUNDS = 5;
const START_TRIES = 100;
const START_TRY_MS = 50;

const WORKLOADS = [
  { work: 'TFTP, one UEFI client (blksize 1468, window 4)', size: 12_000_000, clients: 1, window: 4 },
  { work: 'TFTP, 100 UEFI clients', size: 800_000, clients: 100, window: 4 },
  { work: 'TFTP, one lock-step client (blksize 1468)', size: 6_000_000, clients: 1, window: 1 },
];

interface Server {
  name: string;
  address: string;
  port: number;
  program: string | undefined;
  words: string[];
  /** A slow peer is measured once, to keep the run short. */
  rounds?: number;
}

async function freeEndpoint() {
  const socket = createSocket('udp4').bind(0, LOOPBACK);
  await once(socket, 'listening');
  const { address, port } = socket.address();
  await new Promise<void>((resolve) => socket.close(resolve));
  return { address, port };
}

/** Ours comes first. */
async function serversOf(folder: string): Promise<Server[]> {
  const [ours, atftpd, npm] = await Promise.all([freeEndpoint(), freeEndpoint(), freeEndpoint()]);
  const npmServer = `const tftp = require('tftp-server'), server = tftp.createServer('udp4');
    server.register(tftp.serveStatic(process.argv[1]));
    server.bind(${JSON.stringify(npm)});`;
  const words = (text: string, ...rest: string[]) => [...text.split(' '), ...rest];
  return [
    {
      name: 'firesteel',
      ...ours,
      program: process.execPath,
      words: words(
        `dist/cli/main.js serve --offline --address ${LOOPBACK}:0 --tftp-address ${LOOPBACK}:${ours.port} --data-path`,
        folder,
      ),
    },
    {
      name: 'dnsmasq',
      ...DNSMASQ,
      program: process.getuid?.() === 0 ? findProgram('dnsmasq') : undefined,
      words: words(
        `--keep-in-foreground --conf-file=/dev/null --pid-file= --port=0 --bind-interfaces --listen-address=${DNSMASQ.address} --enable-tftp --tftp-max=500`,
        `--tftp-root=${folder}`,
      ),
    },
    {
      name: 'atftpd',
      ...atftpd,
      program: findProgram('atftpd'),
      words: words(
        `--daemon --no-fork --no-multicast --maxthread 500 --bind-address ${LOOPBACK} --port ${atftpd.port}`,
        folder,
      ),
    },
    { name: 'tftp-server (npm)', ...npm, program: process.execPath, words: ['-e', npmServer, folder], rounds: 1 },
  ];
}

async function answers({ address, port }: Server): Promise<boolean> {
  const socket = createSocket('udp4').bind(0, LOOPBACK);
  const answered = once(socket, 'message').then(() => true);
  try {
    for (let tries = 0; tries < START_TRIES; tries++) {
      socket.send(request('missing'), port, address);
      if (await Promise.race([answered, delay(START_TRY_MS, false)])) return true;
    }
    return false;
  } finally {
    socket.close();
  }
}

async function megabytesPerSecond(
  client: string,
  server: Server,
  { size, clients, window }: (typeof WORKLOADS)[number],
) {
  const { stdout } = await run(client, [server.address, server.port, `assets/${size}`, clients, window].map(String));
  const [bytes, seconds] = stdout.split(' ').map(Number);
  if (bytes !== size * clients) throw new Error(`${server.name} sent ${bytes} bytes, not ${size * clients}`);
  return bytes / seconds / 1e6;
}

/** The built server beside each peer that is installed. Needs a C compiler, for its client. */
export async function benchTftp(): Promise<
  { work: string; ours: number; peer: string; theirs: number; unit: string }[]
> {
  const compiler = findProgram('cc');
  if (!compiler) throw new Error('the TFTP benchmark needs cc: apt-get install gcc libc6-dev');
  const folder = await mkdtemp(join(tmpdir(), 'firesteel-tftp-'));
  const children: ChildProcess[] = [];
  try {
    // The peers read as the user nobody.
    await chmod(folder, 0o755);
    for (const name of ['assets', 'groups', 'profiles']) await mkdir(join(folder, name));
    for (const { size } of WORKLOADS) await writeFile(join(folder, 'assets', String(size)), randomBytes(size));
    const client = join(folder, 'load-client');
    await run(compiler, ['-O2', '-o', client, join(ROOT, 'test/tftp/load-client.c')]);

    const servers: Server[] = [];
    for (const server of await serversOf(folder)) {
      if (!server.program) continue;
      children.push(spawn(server.program, server.words, { cwd: ROOT, stdio: 'ignore' }));
      if (!(await answers(server))) throw new Error(`${server.name} did not start: ${server.words.join(' ')}`);
      servers.push(server);
    }

    const rows = [];
    for (const workload of WORKLOADS) {
      const rates = servers.map((): number[] => []);
      // In turns, so that a busy moment falls on all alike.
      for (let round = 0; round < ROUNDS; round++) {
        for (const [index, server] of servers.entries()) {
          if (round < (server.rounds ?? ROUNDS)) rates[index].push(await megabytesPerSecond(client, server, workload));
        }
      }
      const [ours, ...theirs] = rates.map(median);
      rows.push(
        ...theirs.map((rate, index) => ({
          work: workload.work,
          ours,
          peer: servers[index + 1].name,
          theirs: rate,
          unit: 'MB/s',
        })),
      );
    }
    return rows;
  } finally {
    await Promise.all(children.map((child) => child.kill() && once(child, 'exit')));
    await rm(folder, { recursive: true });
  }
}
