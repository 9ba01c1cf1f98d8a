import { execFileSync, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { createPlainText } from '../../server/vm/console-text.js';
import { findProgram } from './programs.js';

/** What namespaces take, for `needs(NAMESPACE_PROGRAMS, { root: true })`. */
export const NAMESPACE_PROGRAMS = {
  ip: 'apt-get install iproute2',
  unshare: 'apt-get install util-linux',
  nsenter: 'apt-get install util-linux',
  setpriv: 'apt-get install util-linux',
};

const WAIT_MS = 150_000;
const TAIL_CHARACTERS = 6000;

const tailOf = ({ name, output }) =>
  `${name}:\n${stripVTControlCharacters(output.slice(-TAIL_CHARACTERS)).replace(/[^\n\P{Cc}]/gu, '')}`;

/**
 * A child process with its output kept. The kernel ends it when this process ends, by whatever signal. It joins
 * `neighbours`, whose last output is shown when a wait fails. A console's escape sequences are left out, since SeaBIOS's
 * timer may move the cursor in the middle of any word.
 */
function launch(name, command, neighbours, { ipc = false, isConsole = false, ...options } = {}) {
  const stdio = ['pipe', 'pipe', 'pipe', ...(ipc ? ['ipc'] : [])];
  // tap adds its loaders to every child's NODE_OPTIONS.
  const words = ['--pdeathsig', 'KILL', 'env', '-u', 'NODE_OPTIONS', ...command];
  const child = spawn(findProgram('setpriv'), words, { stdio, ...options });
  const changes = new EventEmitter().setMaxListeners(0);
  let running = true;
  const program = {
    name,
    child,
    /** Standard output and standard error so far. */
    output: '',
    /** Resolves to the exit status. */
    ended: once(child, 'close').then(([status]) => {
      running = false;
      changes.emit('change');
      return status;
    }),
    /** Resolves to the first match of a pattern in the output, or to the first true result of a function. */
    async until(wanted) {
      const signal = AbortSignal.timeout(WAIT_MS);
      for (;;) {
        const found = wanted instanceof RegExp ? wanted.exec(program.output) : wanted();
        if (found) return found;
        if (!running || signal.aborted) {
          const error = new Error(`${name} ${running ? 'timed out' : 'ended'} before ${wanted}`);
          throw Object.assign(error, { outputs: neighbours.map(tailOf) });
        }
        await once(changes, 'change', { signal }).catch(() => {});
      }
    },
    /** The lines of the output that are JSON objects. */
    records: () => [...program.output.matchAll(/^\{.*\}\n/gm)].map(([line]) => JSON.parse(line)),
    stop(signal = 'SIGKILL') {
      child.kill(signal);
      return program.ended;
    },
  };
  for (const stream of [child.stdout, child.stderr]) {
    const shown = isConsole ? createPlainText() : String;
    stream.setEncoding('utf8').on('data', (text) => {
      program.output += shown(text);
      changes.emit('change');
    });
  }
  neighbours.push(program);
  return program;
}

const SOCKET_MAKER = `
  const { address, port } = JSON.parse(process.argv[1]);
  const socket = require('node:dgram').createSocket({ type: 'udp4', reuseAddr: true });
  socket.bind(port, address, () => process.send('bound', socket));
`;

/**
 * A network namespace with only loopback in it, and so no route out. It has no name and lives only as long as its
 * processes, which end with the test `t` or with this process: nothing can be left behind.
 */
export async function createNamespace(t) {
  const programs = [];
  const holder = launch('unshare', ['unshare', '--net', 'sh', '-c', 'echo entered && exec cat'], programs);
  t.teardown(() => Promise.all(programs.map((program) => program.stop())));
  await holder.until(/^entered/);
  const enter = (name, words) => ['nsenter', `--net=/proc/${holder.child.pid}/ns/net`, findProgram(name), ...words];

  const namespace = {
    /** Names the namespace to `ip`, after `netns`. */
    id: holder.child.pid,
    /** Runs `ip` commands, such as `link set eth0 up`. */
    ip(...commands) {
      const [nsenter, ...words] = enter('ip', ['-batch', '-']);
      execFileSync(nsenter, words, { input: `${commands.join('\n')}\n`, stdio: 'pipe' });
    },
    start: (name, words, options) => launch(name, enter(name, words), programs, options),
    /** A UDP socket in the namespace, for use in this process. It may broadcast, and shares its port. */
    async udpSocket(port, address = '0.0.0.0') {
      const words = ['--eval', SOCKET_MAKER, JSON.stringify({ address, port })];
      const maker = namespace.start(process.execPath, words, { ipc: true });
      const failed = maker.ended.then(() => [undefined, undefined]);
      const [, socket] = await Promise.race([once(maker.child, 'message'), failed]);
      await maker.stop();
      if (!socket) throw new Error(`could not bind ${address}:${port}: ${maker.output}`);
      t.teardown(() => socket.close());
      socket.setBroadcast(true);
      return socket;
    },
  };
  namespace.ip('link set lo up');
  return namespace;
}
