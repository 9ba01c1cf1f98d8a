import type { MachineRecord } from '../inventory/records.js';
import type { LocalBootMethod } from '../model/machine.js';
import type { Profile } from '../model/profile.js';

/** That a machine is sent to its own disk, how and why. */
export interface LocalBoot {
  method: LocalBootMethod;
  reason: string;
}

/** An installed machine is, whatever its group says now. One whose install failed is, in place of another install. */
export function localBootOf(record: MachineRecord, profile: Profile | undefined): LocalBoot | undefined {
  const { install, armedAt, localBoot: method = 'auto' } = record;
  if (armedAt || !install) return undefined;
  if (install.state === 'installed') return { method, reason: 'it is installed' };
  return install.state === 'failed' && profile?.install ? { method, reason: 'its install failed' } : undefined;
}

/** `exit` ends only this script, so the first script is told to leave too. A status of 0 would open OVMF's menu. */
export const LEAVE_SETTING = 'firesteel-leave';
const EXIT = `set ${LEAVE_SETTING} 1\nexit 1\n`;
const SANBOOT = 'sanboot --no-describe --drive 0x80 ||\n';

const IPXE: Record<LocalBootMethod, string> = {
  auto: `iseq \${platform} efi || ${SANBOOT}${EXIT}`,
  sanboot: SANBOOT + EXIT,
  exit: EXIT,
};

const GRUB_BIOS_DISK = 'set root=(hd0)\n  if chainloader +1; then boot; fi';
/** The path at which firmware looks on a disk that has no boot entry. */
const GRUB_UEFI_DISK = `for firesteel_loader in /EFI/BOOT/BOOTX64.EFI /EFI/BOOT/BOOTAA64.EFI; do
    if search --no-floppy --file --set=root "$firesteel_loader"; then
      if chainloader "$firesteel_loader"; then boot; fi
    fi
  done`;

const GRUB: Record<LocalBootMethod, string> = {
  auto: `if [ "$grub_platform" = pc ]; then\n  ${GRUB_BIOS_DISK}\nfi\nexit 1\n`,
  sanboot: `if [ "$grub_platform" = pc ]; then\n  ${GRUB_BIOS_DISK}\nelse\n  ${GRUB_UEFI_DISK}\nfi\nexit 1\n`,
  exit: 'exit 1\n',
};

export function localBootScript(loader: 'ipxe' | 'grub', { method, reason }: LocalBoot): string {
  const news = `This machine goes on to its own disk: ${reason}.`;
  return loader === 'ipxe' ? `#!ipxe\necho ${news}\n${IPXE[method]}` : `echo "${news}"\n${GRUB[method]}`;
}
