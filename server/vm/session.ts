import { once } from 'node:events';
import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CatalogFlags } from '../app/inspection.js';
import type { Architecture, OsName } from '../model/os.js';
import { fault, printable } from '../source/diagnostic.js';
import { chooseAccelerator } from './accelerator.js';
import { type Checks, runChecks } from './headless.js';
import {
  findQemu,
  findUefi,
  hostArchitecture,
  installCommand,
  notInstalled,
  shareFolders,
  type UefiFirmware,
} from './host.js';
import type { IdentityFlags } from './identity.js';
import { type Display, type Prepared, prepare } from './preparation.js';
import { type Hardware, qemuWords } from './qemu.js';
import { createSsh, freePort } from './ssh.js';
import { attachTerminal } from './terminal.js';
import { createWorkspace, type Program, type Workspace } from './workspace.js';

export interface VmFlags extends CatalogFlags, IdentityFlags, Checks {
  profile?: string | undefined;
  arch?: Architecture | undefined;
  uefi?: boolean | undefined;
  emulate?: boolean | undefined;
  /** In MiB. */
  memory?: number | undefined;
  /** In bytes. */
  disk?: number | undefined;
  /** In seconds. */
  timeout?: number | undefined;
}

interface Session {
  flags: VmFlags;
  display: Display;
  stop: AbortController;
  workspace: Workspace;
  defer(close: () => Promise<void>): void;
}

/** These run from RAM. A profile with a kernel of its own is most often one of them. */
const MEMORY_MIB: Record<OsName | 'other', number> = {
  flatcar: 3072,
  'fedora-coreos': 4096,
  'container-linux': 2048,
  other: 3072,
};
const HEADLESS_SECONDS = 600;

const isHeadless = ({ expect, run }: Checks): boolean => expect !== undefined || run !== undefined;

function withOwnVariables({ code, variables }: UefiFirmware, folder: string): UefiFirmware {
  const own = join(folder, 'variables.fd');
  // Not copyFile, which would keep the mode of a read-only original.
  writeFileSync(own, readFileSync(variables));
  return { code, variables: own };
}

function emptyDisk(folder: string, bytes: number): string {
  const path = join(folder, 'disk.img');
  writeFileSync(path, '');
  truncateSync(path, bytes);
  return path;
}

function describe({ group, profile, machine }: Prepared, hardware: Hardware, why: string | undefined): string[] {
  const { arch, uefi, memory, disk, accelerator } = hardware;
  const labels = Array.from(machine.labels).flatMap(([key, value]) => (value ? `${key}=${value}` : []));
  const parts = [`${arch} ${uefi ? 'UEFI' : 'BIOS'}`, `${memory} MiB`, disk ? `an empty /dev/${disk.name}` : 'no disk'];
  return [
    `machine  ${labels.join(' ')}`,
    `boots    profile ${profile.id}, as group ${group.id}`,
    `on       ${parts.join(', ')}, ${accelerator === 'tcg' ? `emulation (${why})` : accelerator.toUpperCase()}`,
  ].map(printable);
}

/** Resolves once QEMU has ended, to its complaint if it failed. */
async function endOf({ child, ended }: Program): Promise<string | undefined> {
  let errors = '';
  child.stderr.on('data', (bytes) => {
    errors += bytes;
  });
  const status = await ended;
  return status === 0
    ? undefined
    : `QEMU failed (${errors.trim().replaceAll('\n', '; ') || (child.signalCode ?? status)})`;
}

async function boot({ flags, display, stop, workspace, defer }: Session): Promise<void> {
  const { signal } = stop;
  const stopped = once(signal, 'abort');
  const headless = isHeadless(flags);
  const arch = flags.arch ?? hostArchitecture();
  const program = findQemu(arch);
  const uefi =
    flags.uefi || arch === 'arm64'
      ? withOwnVariables(findUefi(arch, shareFolders(program)), workspace.path)
      : undefined;
  const ssh = await createSsh(workspace);
  if (!ssh && flags.run !== undefined) throw notInstalled('ssh', 'ssh');

  const sshKey = [...(flags.sshKey ?? []), ...(ssh ? [ssh.publicKeyFile] : [])];
  const prepared = await prepare({
    ...{ flags: { ...flags, sshKey }, arch, uefi: uefi !== undefined },
    ...{ folder: workspace.path, display, tellsSteps: headless, signal, defer },
  });
  const { accelerator, why } = flags.emulate
    ? ({ accelerator: 'tcg', why: '--emulate' } as const)
    : await chooseAccelerator(workspace, program, { arch, uefi });
  const sshPort = await freePort();
  signal.throwIfAborted();
  const memory = flags.memory ?? MEMORY_MIB[prepared.profile.os?.name ?? 'other'];
  const disk = flags.disk ? { path: emptyDisk(workspace.path, flags.disk), name: prepared.diskName } : undefined;
  const hardware = { ...prepared, arch, accelerator, uefi, memory, disk, sshPort };
  for (const line of describe(prepared, hardware, why)) display.say(line);
  const getsKey = prepared.ignition !== undefined;
  if (!ssh) display.say(`warning: no key is added, since ssh is not installed: ${installCommand('ssh')}`);
  else display.say(`log in   ${ssh.commandLine(sshPort)}`);
  if (ssh && !getsKey)
    display.say('warning: no kernel argument leads to /ignition, so the machine may never get the key');

  const qemu = workspace.start(program, qemuWords(hardware));
  // Before the server closes, which would wait for the guest's downloads.
  defer(async () => void qemu.child.kill('SIGKILL'));
  const ended = endOf(qemu);
  const seconds = flags.timeout ?? (headless ? HEADLESS_SECONDS : undefined);
  const late = seconds === undefined ? [] : [sleep(seconds * 1000, `timed out after ${seconds} s`, { ref: false })];

  if (headless) {
    const off = ended.then(
      (complaint) => complaint ?? `the machine ${disk ? 'powered off' : 'powered off or rebooted'}`,
    );
    const cutShort = Promise.race([off, stopped.then(() => 'interrupted'), ...late]);
    const { failure, tail } = await runChecks({ checks: flags, qemu, ssh, sshPort, cutShort });
    if (failure === undefined) return;
    if (tail.length > 0) display.say(`--- the end of the console\n${tail.join('\n')}\n---`);
    throw fault(undefined, failure);
  }

  display.say('Ctrl-C stops the machine. Ctrl-V Ctrl-C sends it a Ctrl-C.');
  const detach = attachTerminal(qemu, () => stop.abort());
  if (ssh && getsKey) {
    const announce = () => display.say(`\nSSH is up: ${ssh.commandLine(sshPort)}`);
    // It is refused only when the session ends first.
    ssh.ready(sshPort, signal).then(announce, () => {});
  }
  const failure = await Promise.race([ended, stopped.then(() => undefined), ...late]).finally(detach);
  if (failure) throw fault(undefined, failure);
}

/** Boots one machine until it ends, its checks are decided or `stop` aborts. Leaves nothing behind. Throws a Fault. */
export async function runVm(flags: VmFlags, display: Display, stop: AbortController): Promise<void> {
  const workspace = createWorkspace();
  const closers = [workspace.close];
  try {
    await boot({ flags, display, stop, workspace, defer: (close) => closers.unshift(close) });
  } catch (thrown) {
    const beforeBoot = stop.signal.aborted && thrown === stop.signal.reason;
    throw beforeBoot ? fault(undefined, 'interrupted before the machine started') : thrown;
  } finally {
    stop.abort();
    for (const close of closers) await close();
  }
}
