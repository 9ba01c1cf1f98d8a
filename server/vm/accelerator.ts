import { setTimeout as sleep } from 'node:timers/promises';
import type { Architecture } from '../model/os.js';
import { hostArchitecture, type UefiFirmware } from './host.js';
import { type Accelerator, boardWords } from './qemu.js';
import type { Workspace } from './workspace.js';

/** A working accelerator needs a fraction of this. Past it, emulation joins the race. */
const HEAD_START_MS = 1_000;
const GIVE_UP_MS = 20_000;

/** What firmware prints when it has run, on a machine with no devices. */
const FINISH_LINES: Record<Architecture, string> = { x86_64: 'No bootable device', arm64: 'BdsDxe' };

interface Choice {
  accelerator: Accelerator;
  /** The reason for emulation. */
  why?: string;
}

/**
 * KVM or HVF if it really runs firmware, and sooner than emulation does. Inside another virtual machine /dev/kvm may
 * open, and then run nothing or be a hundred times slower.
 */
export async function chooseAccelerator(
  workspace: Workspace,
  qemu: string,
  { arch, uefi }: { arch: Architecture; uefi: UefiFirmware | undefined },
): Promise<Choice> {
  const emulation = (why: string): Choice => ({ accelerator: 'tcg', why });
  if (arch !== hostArchitecture()) return emulation(`this host is not ${arch}`);
  const native = process.platform === 'darwin' ? 'hvf' : 'kvm';
  const name = native.toUpperCase();
  const over = new AbortController();
  const { signal } = over;

  /** Resolves to undefined at the finish line, or to QEMU's complaint. */
  function trial(accelerator: Accelerator): Promise<string | undefined> {
    const firmware = arch === 'arm64' && uefi ? ['-bios', uefi.code] : [];
    const { child, ended } = workspace.start(qemu, [
      ...boardWords({ arch, accelerator, uefi: undefined }),
      ...firmware,
    ]);
    signal.addEventListener('abort', () => child.kill('SIGKILL'));
    let [output, errors] = ['', ''];
    child.stderr.on('data', (bytes) => {
      errors += bytes;
    });
    return new Promise((resolve) => {
      child.stdout.on('data', (bytes) => {
        output += bytes;
        if (output.includes(FINISH_LINES[arch])) resolve(undefined);
      });
      ended.then(() => resolve(errors.split('\n')[0]?.replace(/^.*qemu-system-\w+: /, '') || `${name} did not start`));
    });
  }

  return Promise.race([
    trial(native).then((complaint): Choice => (complaint ? emulation(complaint) : { accelerator: native })),
    sleep(HEAD_START_MS, undefined, { signal })
      .then(() => trial('tcg'))
      // A QEMU that cannot emulate is no rival.
      .then((complaint) => (complaint ? sleep(GIVE_UP_MS, undefined, { signal }) : undefined))
      .then(() => emulation(`${name} is slower here`)),
    sleep(GIVE_UP_MS, emulation(`${name} runs nothing here`), { signal }),
  ]).finally(() => over.abort());
}
