import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import processOnSpawn from 'process-on-spawn';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = `${ROOT}dist/cli/main.js`;

/** Without tap's loaders, which would slow each start. */
export const plainEnv = (more = {}) => ({ ...process.env, PLAIN_NODE_OPTIONS: more.NODE_OPTIONS ?? '', ...more });

// tap writes them into each child's NODE_OPTIONS by the same hook, whatever `env` says.
processOnSpawn.addListener(({ env }) => {
  env.NODE_OPTIONS = env.PLAIN_NODE_OPTIONS ?? env.NODE_OPTIONS ?? '';
});

/** Runs the built command to its end. */
export function firesteel(args, { env, ...options } = {}) {
  return new Promise((resolve) => {
    const settings = { env: plainEnv(env), timeout: 120_000, maxBuffer: 2 ** 28, ...options };
    execFile(process.execPath, [CLI, ...args], settings, (error, stdout, stderr) => {
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr });
    });
  });
}

/** The first truthy result of `look`, which is tried until it gives one. */
export async function eventually(look, seconds = 20) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(10)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`never came true: ${look}`);
}

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** Starts the built command with exactly these arguments, and waits until it listens. It is stopped when `t` ends. */
export async function start(t, args, { env, command = [process.execPath, CLI], ...options } = {}) {
  const child = spawn(command[0], [...command.slice(1), ...args], { env: plainEnv(env), ...options });
  const exited = once(child, 'close');
  t.teardown(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  const log = [];
  createInterface(child.stdout).on('line', (line) => log.push(JSON.parse(line)));
  const stderr = text(child.stderr);
  const ready = await eventually(async () => {
    if (child.exitCode !== null) throw new Error(`firesteel ended: ${await stderr}`);
    return log.find(({ step }) => step === 'ready');
  }, 60);
  /** Not `fetch`, which would tidy the path and refuses to set Host. */
  const get = async (path, headers = {}, method = 'GET') => {
    const [response] = await once(
      request(`http://${ready.http}`, { path, headers, method, agent: false }).end(),
      'response',
    );
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  };
  const logged = (pattern) => eventually(() => log.find(({ msg }) => pattern.test(msg)));
  return { child, exited, log, logged, ready, get, origin: `http://${ready.http}` };
}

/** Serves a data directory on free loopback ports. */
export function serve(t, dataPath, args = [], options = {}) {
  const ports = ['--address', '127.0.0.1:0', '--tftp-address', '127.0.0.1:0', '--admin-address', '127.0.0.1:0'];
  return start(t, ['serve', '--offline', ...ports, '--data-path', dataPath, ...args], options);
}
