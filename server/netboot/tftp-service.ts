import { availableParallelism } from 'node:os';
import type { Level } from 'pino';
import type { AssetLibrary } from '../assets/library.js';
import type { Pacer } from '../assets/pacer.js';
import { firstGrubConfig, grubQuestionIn, isFirstGrubConfig } from '../boot/grub-first-config.js';
import { createGrubWatch } from '../boot/grub-watch.js';
import { errorCode, Fault, printable } from '../source/diagnostic.js';
import { createLogLimit } from '../source/log-limit.js';
import type { Source } from '../tftp/content.js';
import { type Report, startTftpServer, type TftpServer } from '../tftp/server.js';
import type { Asking } from '../tftp/session.js';
import { createGrubConfigs, type GrubConfigsOptions } from './grub-configs.js';

const ASSETS = 'assets/';
/** Files that iPXE, shim, GRUB and PXELINUX look for on every boot, and do without. */
const OPTIONAL_FILES =
  /(^|\/)(autoexec\.ipxe|revocations\w*\.efi|shim_certificate\w*\.efi|\w+\.lst|grub\.cfg-[^/]+|pxelinux\.cfg\/[^/]+)$/i;
const MAX_QUOTED_LENGTH = 200;

const LOST_GRUB =
  "Debian 12's GRUB asks the next-server of the DHCP server that gave the address. Set that to this host, with no file name. If the console says that GRUB failed verification, shim and GRUB are from different makers.";

export interface TftpServiceOptions extends Omit<GrubConfigsOptions, 'mayComplain'> {
  host: string;
  port: number;
  assets: Pick<AssetLibrary, 'open' | 'openLoader'>;
  pace?: Pacer['pace'];
  maxBlockSize?: number | undefined;
  portRange?: { first: number; last: number } | undefined;
  maxTransfers?: number | undefined;
  macOf?: ((address: string) => string | undefined) | undefined;
  /** How long GRUB may take to ask for its config. */
  patienceMs?: number;
}

interface Line {
  level: Level;
  message: string;
  hint?: string | undefined;
  err?: unknown;
}

/** A client's text, made safe and short enough for a log line. */
const quote = (text: string) => printable(text.slice(0, MAX_QUOTED_LENGTH));

function describeFailure(name: string, error: unknown): Line {
  const message = `could not send ${name} over TFTP: ${printable(error instanceof Error ? error.message : String(error))}`;
  if (error instanceof Fault)
    return { level: 'error', message, hint: error.diagnostics.find(({ hint }) => hint)?.hint };
  if (errorCode(error) === 'EMFILE') {
    return {
      level: 'error',
      message,
      hint: 'Raise the limit on open files (ulimit -n), or lower --tftp-max-transfers.',
    };
  }
  return { level: 'error', message, err: error };
}

function describe(report: Report): Line {
  const name = quote(report.path);
  switch (report.outcome) {
    case 'sent':
      return { level: 'info', message: `sent ${name} over TFTP` };
    case 'unconfirmed':
      return { level: 'info', message: `sent ${name} over TFTP, but the client did not acknowledge the end` };
    case 'probed':
      return { level: 'debug', message: `told the size of ${name} over TFTP` };
    case 'not-found':
      return {
        level: OPTIONAL_FILES.test(report.path) ? 'debug' : 'warn',
        message: `${name} was asked for over TFTP, and is not there`,
        hint: 'TFTP serves loaders at its root, and the assets folder under assets/.',
      };
    case 'cancelled':
      return {
        level: 'warn',
        message: `the client cancelled ${name} over TFTP after ${report.bytes} bytes, with error ${report.code} "${quote(report.message)}"`,
      };
    case 'abandoned':
      return {
        level: 'warn',
        message: `the client stopped fetching ${name} over TFTP after ${report.bytes} bytes`,
        hint: report.answered
          ? 'If it stops at 0 bytes, the path may drop large packets: try --tftp-max-block-size 1024.'
          : 'It may have tired of waiting for a download. Otherwise a firewall may block the ports that transfers use: choose them with --tftp-port-range, and open them.',
      };
    case 'stopped':
      return { level: 'warn', message: `cut off ${name} over TFTP, as the server is stopping` };
    case 'refused':
      return { level: 'warn', message: `refused a TFTP request for ${name}: ${report.message}` };
    case 'busy':
      return {
        level: 'warn',
        message: `refused a TFTP request for ${name}: too many transfers are open`,
        hint: 'Raise --tftp-max-transfers, unless one client is flooding the server.',
      };
    case 'failed':
      return describeFailure(name, report.error);
  }
}

/**
 * Serves loaders at the root, assets under `assets/`, and GRUB's configs. Rejects with the system's error if it cannot
 * listen.
 */
export function startTftpService(options: TftpServiceOptions): Promise<TftpServer> {
  const { assets, macOf, recorder, log } = options;
  const mayComplain = createLogLimit({
    quietMs: 0,
    onFlood: () => log.warn('so many TFTP requests are failing that only some are logged'),
  });
  const answerGrub = createGrubConfigs({ ...options, mayComplain });
  const grubWatch = createGrubWatch({ ...options, hint: LOST_GRUB });

  async function open(path: string, asking: Asking): Promise<Source | undefined> {
    if (path.startsWith(ASSETS)) return assets.open(path.slice(ASSETS.length));
    const question = grubQuestionIn(asking.name);
    if (question) return answerGrub(question, asking);
    if (!isFirstGrubConfig(path)) return assets.openLoader(path);
    grubWatch.heardFrom(asking.address);
    return (await assets.openLoader(path)) ?? Buffer.from(firstGrubConfig(asking.local));
  }

  return startTftpServer({
    ...options,
    open,
    twoThreads: availableParallelism() > 1,
    onReport(report) {
      const { address, path, bytes, milliseconds } = report;
      // The answer to GRUB's question has a line of its own.
      if (grubQuestionIn(path) && (report.outcome === 'sent' || report.outcome === 'not-found')) return;
      if (report.outcome === 'sent') grubWatch.sent(address, path);
      const { level, message, ...details } = describe(report);
      const isProblem = level === 'warn' || level === 'error';
      const step = path.startsWith(ASSETS) ? 'asset' : isFirstGrubConfig(path) ? 'first-script' : 'loader';
      if (step !== 'first-script' && level !== 'debug') {
        const name = step === 'asset' ? path.slice(ASSETS.length) : path;
        recorder?.sent(step, address, name, isProblem ? message : undefined);
      }
      if (isProblem && !mayComplain(address)) return;
      log[level]({ step, mac: macOf?.(address), address, file: quote(path), bytes, milliseconds, ...details }, message);
    },
    onError: (err) => log.error({ err }, 'TFTP met an unexpected error, and carries on'),
  });
}
