// What an OS cannot do, or is likely not to do as the user expects, although Ignition accepts it.
import { quote, type Report } from '../report.js';
import type { Disk, Partition, Storage } from '../types.js';
import type { Translation } from './translation.js';

const BOOT_DISK = '/dev/disk/by-id/coreos-boot-disk';
const MIN_ROOT_MIB = 8192;
const IMAGE_PARTITIONS = new Map(
  Object.entries({ 'BIOS-BOOT': 1, 'PowerPC-PReP-boot': 1, 'EFI-SYSTEM': 2, boot: 3, root: 4 }),
);

function saysAnything(value: unknown): boolean {
  return typeof value !== 'object' || Object.values(value ?? {}).some(saysAnything);
}

function checkFlatcar({ luks = [] }: Storage, report: Report): void {
  for (const volume of luks) {
    if (!saysAnything(volume.clevis ?? {})) continue;
    report.error(volume, 'clevis', 'the flatcar variant has no Clevis', 'Unlock the volume with "key_file".');
  }
}

function checkRoot(root: Partition, partitions: readonly Partition[], report: Report): void {
  if (root.sizeMiB) {
    if (root.sizeMiB >= MIN_ROOT_MIB) return;
    report.warn(root, 'sizeMiB', 'the root partition is smaller than 8 GiB', `Give it ${MIN_ROOT_MIB} MiB or more.`);
  } else if (partitions.some((other) => other !== root && !other.startMiB)) {
    const message = 'another partition will start right after the root partition, which then cannot grow';
    report.warn(root, 'label', message, 'Give the root a "size_mib", or the other a "start_mib".');
  }
}

function checkFcosDisk(disk: Disk, { report, dialect }: Translation): void {
  const { partitions = [] } = disk;
  for (const partition of partitions) {
    const { label, number } = partition;
    if (label === 'root' && dialect.version >= '1.3.0') checkRoot(partition, partitions, report);
    if (disk.wipeTable || label === undefined) continue;
    const inImage = IMAGE_PARTITIONS.get(label);
    if (inImage && number !== inImage) {
      const message = `${quote(label)} is partition ${inImage} of the image, so this makes a second one of that label`;
      report.warn(partition, 'label', message, `Write number: ${inImage}, or choose another label.`);
    }
    if (!number && disk.device !== BOOT_DISK && dialect.version >= '1.6.0') {
      const message = 'a partition with no number is made again, not reused, when the machine is provisioned again';
      report.warn(partition, undefined, message, 'Give it a "number", or set "wipe_table" on the disk.');
    }
  }
}

export function checkVariant(storage: Storage, translation: Translation): void {
  if (translation.dialect.variant === 'flatcar') checkFlatcar(storage, translation.report);
  else for (const disk of storage.disks ?? []) checkFcosDisk(disk, translation);
}
