import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { openAssets } from '../app/asset-library.js';
import { sharedSshKeys } from '../app/data-directory.js';
import { type CatalogFlags, checkHasGroups, readCatalog } from '../app/inspection.js';
import { logTo } from '../app/log-lines.js';
import type { ProgressListener } from '../assets/downloader.js';
import type { AssetLibrary } from '../assets/library.js';
import { LOADERS, remedyFor } from '../assets/loaders.js';
import { createBootService } from '../boot/boot-service.js';
import type { Machine } from '../model/machine.js';
import type { Architecture } from '../model/os.js';
import { type Diagnostic, Fault, fault, formatDiagnostic, printable, warning } from '../source/diagnostic.js';
import { type IdentityFlags, identify } from './identity.js';
import { checkAssets, checkChoice, leftoverOrigins, type Rehearsal, rehearse } from './preflight.js';
import { startPrivateServer } from './private-server.js';
import { type DiskName, diskNameIn, GATEWAY, SERIAL_PORTS } from './qemu.js';
import { fillStage } from './stage.js';

/** Where news and downloads are shown. */
export interface Display {
  say(line: string): void;
  update: ProgressListener;
  finish(): void;
}

export interface PreparationOptions {
  flags: CatalogFlags & IdentityFlags & { profile?: string | undefined; run?: string | undefined };
  arch: Architecture;
  uefi: boolean;
  folder: string;
  display: Display;
  /** Whether each step of the boot is told, or only what goes wrong. */
  tellsSteps: boolean;
  /** Aborts a download. */
  signal: AbortSignal;
  /** Takes what must be done at the end, however that comes. */
  defer(close: () => Promise<void>): void;
}

export interface Prepared extends Rehearsal {
  machine: Machine;
  scriptUrl: string;
  tftpRoot: string | undefined;
  diskName: DiskName;
}

/**
 * QEMU's DHCP gives every client the same boot file. So that is the script's URL, and iPXE is put at that very path
 * on QEMU's TFTP server: firmware takes the URL for a file's name, and iPXE takes it for a URL.
 */
async function placeLoader(assets: AssetLibrary, arch: Architecture, path: string): Promise<void> {
  const [name] = LOADERS.ipxe[arch];
  const loader = await assets.openLoader(name);
  if (!loader) throw fault(undefined, `there is no ${name}`, remedyFor(name));
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, await loader.handle.readFile().finally(() => loader.handle.close()));
}

function checkMac({ labels }: Machine): void {
  const mac = labels.get('mac') ?? '';
  if (/^.[02468ace](?::..){5}$/.test(mac)) return;
  throw fault(undefined, `QEMU cannot give a NIC the address ${mac}`, 'It takes 6 bytes, of which the first is even.');
}

/** Starts the private server, and makes sure that it has all that the machine will ask for. Throws a Fault. */
export async function prepare(options: PreparationOptions): Promise<Prepared> {
  const { flags, arch, folder, display, defer } = options;
  const tell = (diagnostics: readonly Diagnostic[]) => {
    for (const diagnostic of diagnostics) display.say(formatDiagnostic(diagnostic));
  };
  const catalog = await readCatalog(flags, folder);
  if (flags.profile === undefined) tell(checkHasGroups(flags, catalog));
  const machine = identify(catalog, flags, arch);
  checkMac(machine);
  tell(checkChoice(catalog, machine, flags.profile));

  const { server, stage } = await startPrivateServer({
    flags,
    catalog,
    folder,
    onLog({ step, isProblem, msg, hint }) {
      if (!step || step === 'reload') return;
      if (isProblem) tell([warning(undefined, `the server says: ${msg}`, hint)]);
      else if (options.tellsSteps) display.say(printable(msg));
    },
  });
  defer(server.close);
  // Failures come back as Faults, so only the library's news is shown.
  const news = logTo(({ isProblem, msg }) => isProblem || display.say(printable(msg)));
  const assets = openAssets(flags, catalog, news, display.update);
  defer(assets.close);
  options.signal.throwIfAborted();
  options.signal.addEventListener('abort', assets.close);

  const origin = `http://${GATEWAY}:${server.http.port}`;
  const hasAsset = (path: string) => assets.presence(path) !== 'missing';
  const console = SERIAL_PORTS[arch];
  const { real, gainedConsole } = fillStage(stage, {
    catalog,
    machine,
    profile: flags.profile,
    origin,
    console,
    hasAsset,
  });
  for (const files of server.catalog.folders) files.scan();
  const images = { image: assets.image, prefetch() {} };
  const boot = createBootService({ catalog: server.catalog, images, sshKeys: sharedSshKeys(flags) });
  const rehearsal = rehearse(boot, machine, origin);
  const { group, profile, ignition } = rehearsal;
  if (flags.run !== undefined && ignition === undefined) {
    const hint = 'Use "os", or add ignition.config.url=http://SERVER/ignition?mac=${mac:hexhyp} to the arguments.';
    throw fault(
      profile.locate(['boot']),
      '--run could not log in: no kernel argument leads to /ignition, which brings the key',
      hint,
    );
  }
  tell([...profile.warnings, ...group.warnings, ...rehearsal.warnings, ...leftoverOrigins(rehearsal, real)]);
  if (real.size > 0)
    display.say(printable(`URLs of ${[...real].join(' and ')} lead to the private server for this run`));
  if (gainedConsole.has(group.file)) display.say(`added console=${console} to the kernel arguments for this run`);
  if (group.loader === 'grub')
    display.say('the group asks for GRUB, and this machine boots by iPXE, without Secure Boot');

  const scriptUrl = `${origin}/boot.ipxe`;
  let tftpRoot = options.uefi ? join(folder, 'tftp') : undefined;
  try {
    if (profile.os) await assets.fetch(profile.os, arch);
    checkAssets(rehearsal, (path) => !hasAsset(path));
    if (tftpRoot)
      await placeLoader(assets, arch, join(tftpRoot, scriptUrl)).catch((thrown) => {
        if (!(thrown instanceof Fault) || arch !== 'x86_64') throw thrown;
        const { message, diagnostics } = thrown;
        tell([warning(undefined, `${message}; trying the iPXE in QEMU's NIC`, diagnostics[0]?.hint)]);
        tftpRoot = undefined;
      });
  } finally {
    display.finish();
  }
  const texts = [group, profile].map(({ file }) => readFileSync(join(stage, file), 'utf8'));
  return { ...rehearsal, machine, scriptUrl, tftpRoot, diskName: diskNameIn([...texts, ignition].join()) };
}
