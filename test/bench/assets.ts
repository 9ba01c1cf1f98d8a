import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { CLI, freePort } from '../support/firesteel.js';
import { findProgram } from '../support/programs.js';

const INITRD_MIB = 256;
const CLIENTS = 16;
const ROUNDS = 2;
const SECONDS = 3;
const START_TRIES = 200;

/** The settings of Debian's nginx.conf that bear on a large file. */
const nginxConfig = (folder, port) => `daemon off; worker_processes auto; pid ${folder}/nginx.pid; events {}
http {
  sendfile on; tcp_nopush on; access_log off;
  ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${folder}/${kind};`).join(' ')}
  server { listen 127.0.0.1:${port}; root ${folder}; }
}`;

async function answering(url) {
  for (let tries = 0; tries < START_TRIES; tries++) {
    if ((await fetch(url, { method: 'HEAD' }).catch(() => undefined))?.ok) return;
    await sleep(50);
  }
  throw new Error(`nothing serves ${url}`);
}

async function megabytesPerSecond(url) {
  const args = ['-t1', `-c${CLIENTS}`, `-d${SECONDS}s`, '--timeout', '30s', url];
  const { stdout } = await promisify(execFile)('wrk', args);
  const [, amount, prefix] = /Transfer\/sec:\s+([\d.]+)([KMG])B/.exec(stdout) ?? [];
  if (!amount || /Non-2xx|Socket errors/.test(stdout)) throw new Error(`wrk met errors:\n${stdout}`);
  return (Number(amount) * 1024 ** ('KMG'.indexOf(prefix) + 1)) / 1e6;
}

export async function benchAssets(): Promise<
  { work: string; ours: number; peer: string; theirs: number; unit: string }[]
> {
  const nginx = findProgram('nginx');
  if (!nginx || !findProgram('wrk')) throw new Error('needs nginx and wrk: apt-get install nginx-light wrk');
  const folder = mkdtempSync(join(tmpdir(), 'firesteel-bench-'));
  const stops = [];
  const start = (program, args) => {
    const child = spawn(program, args, { stdio: 'ignore' });
    const exited = once(child, 'exit');
    stops.push(() => {
      child.kill();
      return exited;
    });
  };
  try {
    // Under root, nginx's workers run as another user.
    chmodSync(folder, 0o755);
    for (const name of ['assets', 'groups', 'profiles']) mkdirSync(join(folder, name));
    writeFileSync(join(folder, 'assets/initrd'), Buffer.alloc(INITRD_MIB * 2 ** 20, randomBytes(2 ** 20)));
    const ports = [await freePort(), await freePort()];
    writeFileSync(join(folder, 'nginx.conf'), nginxConfig(folder, ports[1]));
    const addresses = ['--address', `127.0.0.1:${ports[0]}`, '--tftp-address', '127.0.0.1:0'];
    start(process.execPath, [CLI, 'serve', '--offline', '--data-path', folder, ...addresses]);
    start(nginx, ['-e', 'stderr', '-c', join(folder, 'nginx.conf')]);

    const urls = ports.map((port) => `http://127.0.0.1:${port}/assets/initrd`);
    await Promise.all(urls.map(answering));
    const means = [0, 0];
    // By turns, so that a busy moment of the machine falls on both.
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, url] of urls.entries()) means[index] += (await megabytesPerSecond(url)) / ROUNDS;
    }
    const [ours, theirs] = means.map(Math.round);
    return [{ work: `HTTP, ${INITRD_MIB} MiB initrd, ${CLIENTS} clients`, ours, peer: 'nginx', theirs, unit: 'MB/s' }];
  } finally {
    await Promise.all(stops.map((stop) => stop()));
    rmSync(folder, { recursive: true, force: true });
  }
}
