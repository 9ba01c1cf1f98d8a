import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { errorCode, fault } from '../../source/diagnostic.js';
import { createLimit } from './limit.js';

export interface SshOptions {
  identityFile?: string | undefined;
  configFile?: string | undefined;
  /** How many connections may be open at once. */
  parallel: number;
  signal: AbortSignal;
}

export interface SshTarget {
  host: string;
  /** The name under which its key is kept, so that a node keeps its pin when its address changes. */
  alias: string;
  knownHostsFile: string;
  /** Whether a key is taken, and written to the file, if the file has none. */
  learn: boolean;
  /** Goes ahead of those that wait, as a controller must of a thousand workers that are switched off. */
  urgent: boolean;
}

export type SshResult =
  | { outcome: 'ran'; status: number; output: string; error: string }
  | { outcome: 'other-key' }
  | { outcome: 'unreachable'; error: string };

/** Runs a shell script as root. The script travels on standard input, and so may hold secrets. */
export type Ssh = (target: SshTarget, script: string) => Promise<SshResult>;

const SSH_FAILED = 255;
const LONGEST_RUN_MS = 90_000;
const MOST_OUTPUT_CHARACTERS = 1024 * 1024;

/** These come before the user's config, which could otherwise get round the pin or lend the node the agent. */
const SETTINGS = [
  'BatchMode=yes',
  'CheckHostIP=no',
  'ClearAllForwardings=yes',
  'ConnectTimeout=10',
  'ControlPath=none',
  'ForwardAgent=no',
  'ForwardX11=no',
  'GlobalKnownHostsFile=/dev/null',
  'HashKnownHosts=no',
  'IgnoreUnknown=KnownHostsCommand,UseKeychain',
  'KnownHostsCommand=none',
  'LogLevel=ERROR',
  'NoHostAuthenticationForLocalhost=no',
  'RemoteCommand=none',
  'RequestTTY=no',
  'ServerAliveInterval=10',
  'UpdateHostKeys=no',
  'VerifyHostKeyDNS=no',
];

/** ssh splits this setting at spaces, and expands % in it. */
const pathSetting = (path: string) => `"${resolve(path).replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;

export const lastLine = (text: string) => text.trim().split('\n').at(-1)?.trim() ?? '';

/** ssh ends with "Connection closed" when a jump host fails, and the cause is on the line before. */
const causeIn = (error: string) =>
  lastLine(error.replace(/\n(?:Connection closed|kex_exchange_identification).*/g, ''));

/** The alias tells the node's key from a jump host's, which is the business of the user's own known_hosts. */
const isOtherKey = (error: string, alias: string) =>
  [`key for ${alias} has changed`, `key is known for ${alias} and`].some((words) => error.includes(words));

export function createSsh({ identityFile, configFile, parallel, signal }: SshOptions): Ssh {
  const limit = createLimit(parallel);
  const wordsFor = ({ host, alias, knownHostsFile, learn }: SshTarget) => [
    ...(configFile ? ['-F', configFile] : []),
    ...(identityFile ? ['-i', identityFile] : []),
    ...SETTINGS.map((setting) => `-o${setting}`),
    `-oHostKeyAlias=${alias}`,
    `-oUserKnownHostsFile=${pathSetting(knownHostsFile)}`,
    `-oStrictHostKeyChecking=${learn ? 'accept-new' : 'yes'}`,
    ...['-l', 'core', '--', host, 'sudo -n sh -s'],
  ];

  return (target, script) =>
    limit(async () => {
      signal.throwIfAborted();
      const child = spawn('ssh', wordsFor(target), { signal, timeout: LONGEST_RUN_MS });
      const heard = { stdout: '', stderr: '' };
      for (const name of ['stdout', 'stderr'] as const) {
        child[name].setEncoding('utf8').on('data', (text: string) => {
          if (heard[name].length < MOST_OUTPUT_CHARACTERS) heard[name] += text;
        });
      }
      // The shell reads all of a group before it runs any, so a script that is cut short does nothing.
      child.stdin.on('error', () => {}).end(`{\n${script}\n} </dev/null\n`);
      const [status] = await once(child, 'close').catch((thrown) => {
        if (errorCode(thrown) !== 'ENOENT') throw thrown;
        throw fault(undefined, 'the program ssh is not installed', "Install OpenSSH's client.");
      });
      const { stdout: output, stderr: error } = heard;
      if (status !== null && status !== SSH_FAILED) return { outcome: 'ran', status, output, error: lastLine(error) };
      if (isOtherKey(error, target.alias)) return { outcome: 'other-key' };
      return { outcome: 'unreachable', error: causeIn(error) || 'the connection stalled' };
    }, target.urgent);
}
