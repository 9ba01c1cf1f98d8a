import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fault } from '../source/diagnostic.js';
import { shellQuoted } from '../source/shell.js';
import { findProgram } from './host.js';
import { LOOPBACK } from './stage.js';
import type { Program, Workspace } from './workspace.js';

/** The host key is new at each boot, so it is neither checked nor kept. */
const SETTINGS = ['IdentitiesOnly=yes', 'StrictHostKeyChecking=no', 'UserKnownHostsFile=/dev/null', 'LogLevel=error'];
/** QEMU accepts a connection whether or not the guest listens, and then tries the guest ever more rarely. */
const PROBE_SETTINGS = ['BatchMode=yes', 'ConnectTimeout=4'];
const PAUSE_MS = 500;

export interface Ssh {
  publicKeyFile: string;
  /** For a shell. */
  commandLine(port: number): string;
  /** Resolves once `core` can log in. `onRefusal` hears why each attempt failed. */
  ready(port: number, signal: AbortSignal, onRefusal?: (why: string) => void): Promise<void>;
  start(port: number, command: string): Program;
}

const shellWord = (word: string): string => (/^[\w@=:,./-]+$/.test(word) ? word : shellQuoted(word));

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, LOOPBACK);
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** Makes a throwaway key. Undefined if OpenSSH is not installed. */
export async function createSsh(workspace: Workspace): Promise<Ssh | undefined> {
  const [client, keygen] = [findProgram('ssh'), findProgram('ssh-keygen')];
  if (!client || !keygen) return undefined;
  const key = join(workspace.path, 'key');
  const made = await workspace.run(keygen, ['-q', '-t', 'ed25519', '-N', '', '-C', 'firesteel-vm', '-f', key]);
  if (made.status !== 0) throw fault(undefined, `ssh-keygen could not make a key: ${made.errors}`);

  // The user's own config is left out: a jump host or a shared connection meant for other hosts would misdirect this.
  const words = (port: number, more: readonly string[] = []) => [
    ...['-F', '/dev/null', '-i', key, '-p', String(port)],
    ...[...SETTINGS, ...more].map((setting) => `-o${setting}`),
    ...['--', `core@${LOOPBACK}`],
  ];
  return {
    publicKeyFile: `${key}.pub`,
    commandLine: (port) => ['ssh', ...words(port).filter((word) => word !== '--')].map(shellWord).join(' '),
    async ready(port, signal, onRefusal) {
      for (;;) {
        signal.throwIfAborted();
        const { status, errors } = await workspace.run(client, [...words(port, PROBE_SETTINGS), 'true']);
        if (status === 0) return;
        onRefusal?.(errors);
        await sleep(PAUSE_MS, undefined, { signal });
      }
    },
    start: (port, command) => workspace.start(client, [...words(port, ['BatchMode=yes']), command]),
  };
}
