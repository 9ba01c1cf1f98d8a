import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { isFile } from '../assets/folder.js';
import type { Architecture } from '../model/os.js';
import { type Fault, fault } from '../source/diagnostic.js';

type System = 'debian' | 'fedora' | 'arch' | 'macos';
type Need = `qemu ${Architecture}` | `uefi ${Architecture}` | 'ssh';

export interface UefiFirmware {
  code: string;
  variables: string;
}

const INSTALLERS: Record<System, string> = {
  debian: 'sudo apt-get install',
  fedora: 'sudo dnf install',
  arch: 'sudo pacman -S',
  macos: 'brew install',
};

const PACKAGES: Record<Need, Record<System, string>> = {
  'qemu x86_64': { debian: 'qemu-system-x86', fedora: 'qemu-system-x86', arch: 'qemu-system-x86', macos: 'qemu' },
  'qemu arm64': {
    debian: 'qemu-system-arm',
    fedora: 'qemu-system-aarch64',
    arch: 'qemu-system-aarch64',
    macos: 'qemu',
  },
  'uefi x86_64': { debian: 'ovmf', fedora: 'edk2-ovmf', arch: 'edk2-ovmf', macos: 'qemu' },
  'uefi arm64': { debian: 'qemu-efi-aarch64', fedora: 'edk2-aarch64', arch: 'edk2-aarch64', macos: 'qemu' },
  ssh: { debian: 'openssh-client', fedora: 'openssh-clients', arch: 'openssh', macos: 'openssh' },
};

const QEMU: Record<Architecture, string> = { x86_64: 'qemu-system-x86_64', arm64: 'qemu-system-aarch64' };

/** Code and variables under share/: Debian's, Fedora's, Arch's, then those of QEMU itself, which Homebrew installs. */
const UEFI_FILES: Record<Architecture, [string, string][]> = {
  x86_64: [
    ['OVMF/OVMF_CODE_4M.fd', 'OVMF/OVMF_VARS_4M.fd'],
    ['OVMF/OVMF_CODE.fd', 'OVMF/OVMF_VARS.fd'],
    ['edk2/ovmf/OVMF_CODE.fd', 'edk2/ovmf/OVMF_VARS.fd'],
    ['edk2/x64/OVMF_CODE.4m.fd', 'edk2/x64/OVMF_VARS.4m.fd'],
    ['qemu/edk2-x86_64-code.fd', 'qemu/edk2-i386-vars.fd'],
  ],
  arm64: [
    ['AAVMF/AAVMF_CODE.fd', 'AAVMF/AAVMF_VARS.fd'],
    ['edk2/aarch64/QEMU_EFI-pflash.raw', 'edk2/aarch64/vars-template-pflash.raw'],
    ['edk2/aarch64/QEMU_CODE.fd', 'edk2/aarch64/QEMU_VARS.fd'],
    ['qemu/edk2-aarch64-code.fd', 'qemu/edk2-arm-vars.fd'],
  ],
};

const OS_RELEASE = '/etc/os-release';

function describeSystem(): string {
  if (process.platform === 'darwin') return 'ID=macos';
  return existsSync(OS_RELEASE) ? readFileSync(OS_RELEASE, 'utf8') : '';
}

/** The command for the system that an os-release file describes, or one for each if that is none of them. */
export function installCommand(need: Need, osRelease = describeSystem()): string {
  const names = Array.from(osRelease.matchAll(/^ID(?:_LIKE)?=(.*)/gm), ([, value = '']) => value.split(/\W+/)).flat();
  const all = Object.keys(INSTALLERS) as System[];
  const own = all.filter((system) => names.includes(system));
  return (own.length > 0 ? own : all).map((system) => `${INSTALLERS[system]} ${PACKAGES[need][system]}`).join(', or ');
}

export const notInstalled = (what: string, need: Need): Fault =>
  fault(undefined, `${what} is not installed`, `Install it: ${installCommand(need)}`);

export function findProgram(name: string): string | undefined {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .filter(Boolean)
    .map((folder) => resolve(folder, name))
    .find(isFile);
}

export const hostArchitecture = (): Architecture => (process.arch === 'arm64' ? 'arm64' : 'x86_64');

/** Throws a Fault. */
export function findQemu(arch: Architecture): string {
  const path = findProgram(QEMU[arch]);
  if (!path) throw notInstalled(QEMU[arch], `qemu ${arch}`);
  return path;
}

export const shareFolders = (qemu: string): string[] => [join(dirname(realpathSync(qemu)), '../share'), '/usr/share'];

/** Throws a Fault. */
export function findUefi(arch: Architecture, shares: readonly string[]): UefiFirmware {
  const found = shares
    .flatMap((share) =>
      UEFI_FILES[arch].map(([code, variables]) => ({ code: join(share, code), variables: join(share, variables) })),
    )
    .find(({ code, variables }) => isFile(code) && isFile(variables));
  if (!found) throw notInstalled(`UEFI firmware for ${arch}`, `uefi ${arch}`);
  return found;
}
