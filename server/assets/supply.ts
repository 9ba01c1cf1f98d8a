import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Architecture, Os, OsName } from '../model/os.js';
import { errorCode, Fault, fault } from '../source/diagnostic.js';
import { downloadTo, type ProgressListener, type Publisher } from './downloader.js';
import { createFedoraCoreOs } from './fedora-coreos.js';
import { createFlatcar } from './flatcar.js';
import { downloadLoaders } from './ipxe-release.js';
import { createJobs } from './jobs.js';
import { downloadProgram } from './kubernetes.js';
import type { NodeProgram } from './kubernetes-layout.js';
import { CURRENT, describeOs, imagePaths, type Part } from './layout.js';
import { remedyFor } from './loaders.js';
import { createPins } from './pins.js';
import { createRemote } from './remote.js';

const LIMITS = {
  /** The largest real file, Fedora CoreOS's root file system, has about 1 GB. */
  maxBytes: 8 * 1024 ** 3,
  stallMs: 30_000,
  firstPauseMs: 2_000,
};

const FETCH_ELSEWHERE = 'Run "firesteel assets fetch" where the source can be reached, or put the file there.';

export interface SupplyOptions {
  offline: boolean;
  mirror?: string | undefined;
  /** A file of OpenPGP keys to trust in place of Flatcar's. */
  flatcarKey?: string | undefined;
  log: Logger;
  onProgress?: ProgressListener | undefined;
  limits?: Partial<typeof LIMITS>;
  /** In place of the built-in ones. No flag sets these. */
  anchors?: { flatcarFingerprint?: string; ipxeSha256?: string };
}

/** Brings what the assets folder lacks. Each failure is a Fault, and is logged once. */
export interface Supply {
  /** The OS with `current` replaced by its pin, if it has one. From memory. */
  pinned(os: Os, arch: Architecture): Os;
  reloadPins(): void;
  /** Why that file cannot be downloaded, if that is known without asking anybody. */
  obstacle(os: Os, path: string): Fault | undefined;
  /** The OS with `current` replaced by its pin, which is made if need be. */
  resolve(os: Os, arch: Architecture): Promise<Os>;
  /** Moves the pin to the newest release, but only once `prepare` has brought that. */
  update(os: Os, arch: Architecture, prepare: (newest: Os) => Promise<void>): Promise<void>;
  download(os: Os, arch: Architecture, part: Part, path: string): Promise<void>;
  downloadLoaders(name: string): Promise<void>;
  /** With its checksum. `path` is whichever of the two was asked for. */
  downloadProgram(program: NodeProgram, path: string): Promise<void>;
  close(): Promise<void>;
}

export function createSupply(root: string, onPinChange: () => void, options: SupplyOptions): Supply {
  const { offline, log, anchors } = options;
  const { maxBytes, stallMs, firstPauseMs } = { ...LIMITS, ...options.limits };
  const closing = new AbortController();
  const { signal } = closing;
  setMaxListeners(0, signal);

  const report = ({ message, diagnostics }: Fault) => log.error({ hint: diagnostics[0]?.hint }, message);
  const remote = createRemote({ mirror: options.mirror, stallMs, signal });
  const pins = createPins({ root, signal, onChange: onPinChange, onFault: report });
  const downloader = { root, remote, maxBytes, signal, log, onProgress: options.onProgress };
  const publishers: Partial<Record<OsName, Publisher>> = {
    flatcar: createFlatcar({ root, remote, keyFile: options.flatcarKey, fingerprint: anchors?.flatcarFingerprint }),
    'fedora-coreos': createFedoraCoreOs({ remote }),
  };

  const jobs = createJobs({
    firstPauseMs,
    onFailure(thrown) {
      if (signal.aborted) return fault(undefined, 'the download was stopped, since firesteel is shutting down');
      const hint =
        errorCode(thrown) && `Check that ${root} has room, and that the user that runs firesteel may write it.`;
      const failure =
        thrown instanceof Fault ? thrown : fault(undefined, `a download failed: ${(thrown as Error).message}`, hint);
      report(failure);
      return failure;
    },
  });

  function offlineFault(path: string, hint: string): Fault {
    return fault({ file: join(root, path) }, 'is missing, and --offline forbids downloading it', hint);
  }

  function obstacle(os: Os, path: string): Fault | undefined {
    if (publishers[os.name]) return offline ? offlineFault(path, FETCH_ELSEWHERE) : undefined;
    const hint = 'Put your own copy of the file at that path, or move the profile to its successor, Flatcar.';
    return fault({ file: join(root, path) }, 'is missing, and Container Linux is no longer published', hint);
  }

  /** Every job for an OS starts here, so that --offline is enforced in one place. */
  async function runFor(os: Os, path: string, name: string, work: (from: Publisher) => Promise<void>): Promise<void> {
    const publisher = publishers[os.name];
    if (offline || !publisher) throw obstacle(os, path);
    await jobs.run(name, async () => {
      signal.throwIfAborted();
      await work(publisher);
    });
  }

  function pinned(os: Os, arch: Architecture): Os {
    const version = os.version === CURRENT ? pins.get(os, arch) : undefined;
    return version ? { ...os, version } : os;
  }

  async function pin(os: Os, arch: Architecture, version: string, replace: boolean): Promise<void> {
    if (pins.get(os, arch) === version) return;
    const holding = await pins.set(os, arch, version, { replace });
    log.info({ version: holding }, `pinned ${describeOs(os, arch)} to ${holding}`);
  }

  return {
    pinned,
    obstacle,
    reloadPins: pins.reload,
    async resolve(os, arch) {
      if (pinned(os, arch).version === CURRENT) pins.reload();
      if (pinned(os, arch).version === CURRENT) {
        await runFor(os, imagePaths(os, arch).kernel, describeOs(os, arch), async (publisher) => {
          await pin(os, arch, await publisher.currentVersion(os, arch), false);
        });
      }
      return pinned(os, arch);
    },
    async update(os, arch, prepare) {
      if (offline)
        throw fault(undefined, '--update must ask the source for its newest release, which --offline forbids');
      if (!publishers[os.name]) return prepare(os);
      await runFor(os, imagePaths(os, arch).kernel, `update ${describeOs(os, arch)}`, async (publisher) => {
        const version = await publisher.currentVersion(os, arch);
        await prepare({ ...os, version });
        await pin(os, arch, version, true);
      });
    },
    download: (os, arch, part, path) =>
      runFor(os, path, path, (publisher) => downloadTo(path, () => publisher.download(os, arch, part), downloader)),
    async downloadLoaders(name) {
      if (offline) throw offlineFault(name, remedyFor(name));
      await jobs.run('loaders', () => downloadLoaders(downloader, anchors?.ipxeSha256));
    },
    async downloadProgram(program, path) {
      if (offline) throw offlineFault(path, FETCH_ELSEWHERE);
      await jobs.run(program.path, () => downloadProgram(program, downloader));
    },
    async close() {
      closing.abort();
      await jobs.settled();
      await remote.close();
    },
  };
}
