import { quote, type Report } from '../report.js';
import type { Disk, Filesystem, Partition, Raid, Storage } from '../types.js';
import { isSpec2 } from '../versions.js';
import { checkChoice, checkLabel, checkPath, choices, forbid, isSet, required } from './values.js';

const GUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
const MAX_PARTITION_LABEL = 36;
const FORMATS = choices(['ext4', 'btrfs', 'xfs', 'vfat', 'swap'], { none: '3.3.0' });
const MAX_LABEL = new Map(Object.entries({ ext4: 16, btrfs: 256, xfs: 12, swap: 15, vfat: 11 }));
const LEVELS_WITHOUT_SPARES = ['linear', 'raid0', '0', 'stripe'];
const RAID_LEVELS = choices([
  ...LEVELS_WITHOUT_SPARES,
  ...['raid1', '1', 'mirror', 'raid4', '4', 'raid5', '5', 'raid6', '6', 'raid10', '10'],
]);

export function identifyPartition(item: unknown): string {
  const { number, label } = item as Partition;
  return number ? `number=${number}` : `label=${label ?? ''}`;
}

export function checkPartitionNames(partition: Partition, report: Report): void {
  checkLabel(partition, 'a partition', MAX_PARTITION_LABEL, report);
  if (partition.label?.includes(':')) {
    const severity = isSpec2(report.spec) ? 'warn' : 'error';
    report[severity](partition, 'label', 'sgdisk cannot write a label that holds a colon', 'Remove the colon.');
  }
  for (const key of ['guid', 'typeGuid'] as const) {
    const guid = partition[key];
    if (!guid || GUID.test(guid)) continue;
    report.error(partition, key, `${quote(guid)} is not a GUID`, 'Write it like 0FC63DAF-8483-4772-8E79-3D69D8477DE4.');
  }
}

/** A partition that is to be deleted is not described. */
export function checkDeletion<T extends Partition>(partition: T, extent: (keyof T & string)[], report: Report): void {
  if (partition.shouldExist !== false) return;
  const described = [
    ...['label' as const, ...extent].filter((key) => partition[key] !== undefined),
    ...(['guid', 'typeGuid'] as const).filter((key) => partition[key]),
  ];
  forbid(partition, described, `when ${report.name('shouldExist')} is false`, report);
}

export function checkPartition(partition: Partition, report: Report): void {
  checkDeletion(partition, ['startMiB', 'sizeMiB'], report);
  if (!partition.number && partition.label === undefined) {
    report.error(partition, undefined, 'the partition has neither a number nor a label', 'Give one or both.');
  }
  checkPartitionNames(partition, report);
}

export interface Extent {
  partition: object;
  start: number | undefined;
  size: number | undefined;
}

/** A start of 0 is left to sgdisk, and a size of 0 fills what is free: only the rest is known without the disk. */
export function checkOverlaps(extents: readonly Extent[], report: Report): void {
  const ranges = extents.flatMap(({ partition, start, size }) => {
    if (!start || size === undefined) return [];
    const end = size ? start + size - 1 : start;
    return [{ partition, first: Math.min(start, end), last: Math.max(start, end) }];
  });
  let reached = -Infinity;
  for (const { partition, first, last } of ranges.sort((one, other) => one.first - other.first)) {
    if (first <= reached) {
      report.error(partition, undefined, 'the partition overlaps another', `Let it start at ${reached + 1} or later.`);
    }
    reached = Math.max(reached, last);
  }
}

/** Reports each partition that repeats an earlier one's number or label. */
export function checkDistinct(partitions: readonly Partition[], key: 'number' | 'label', report: Report): void {
  const seen = new Set<string | number>();
  for (const partition of partitions) {
    const value = partition[key];
    if (value === undefined || value === 0) continue;
    if (seen.has(value)) {
      report.error(
        partition,
        key,
        `two partitions have the ${key} ${quote(String(value))}`,
        `Give each its own ${key}.`,
      );
    }
    seen.add(value);
  }
}

/** Every release of Ignition up to 2.26 asks this, in all specs. */
export function checkNumberedForDeletion(partitions: readonly Partition[], report: Report): void {
  const unnumbered = partitions.find(({ number }) => !number);
  if (!unnumbered || !partitions.some(({ shouldExist }) => shouldExist === false)) return;
  const message = 'this partition has no number, on a disk where a partition is to be deleted';
  report.error(unnumbered, 'number', message, 'Give every partition of the disk a number.');
}

export function checkDisk(disk: Disk, report: Report): void {
  const { partitions = [] } = disk;
  checkPath(disk, 'device', disk.device, report);
  checkDistinct(partitions, 'label', report);
  checkNumberedForDeletion(partitions, report);
  checkOverlaps(
    partitions.map((partition) => ({ partition, start: partition.startMiB, size: partition.sizeMiB })),
    report,
  );
}

export function checkRaid(raid: Raid, report: Report): void {
  const { level = '', devices = [] } = raid;
  if (required(raid, 'level', 'a level such as raid1', report)) {
    checkChoice(raid, 'level', 'RAID level', level, RAID_LEVELS, report);
  }
  if (raid.spares && LEVELS_WITHOUT_SPARES.includes(level)) {
    report.error(raid, 'spares', `the level ${level} cannot have spares`, 'Remove them, or use a redundant level.');
  }
  if (!isSpec2(report.spec)) required(raid, 'devices', "the array's devices", report);
  for (const [index, device] of devices.entries()) checkPath(devices, index, device, report);
}

export function checkFilesystemLabel(filesystem: Filesystem, report: Report): void {
  const { format = '' } = filesystem;
  checkLabel(filesystem, format, MAX_LABEL.get(format) ?? Infinity, report);
}

const NEED_FORMAT = ['path', 'label', 'uuid', 'wipeFilesystem', 'options', 'mountOptions'] as const;

export function checkFilesystem(filesystem: Filesystem, report: Report): void {
  checkPath(filesystem, 'device', filesystem.device, report);
  if (filesystem.path) checkPath(filesystem, 'path', filesystem.path, report);
  if (filesystem.format) {
    checkChoice(filesystem, 'format', 'filesystem format', filesystem.format, FORMATS, report);
    checkFilesystemLabel(filesystem, report);
  } else if (NEED_FORMAT.some((key) => isSet(filesystem[key]))) {
    required(filesystem, 'format', 'a format such as ext4 or xfs', report);
  }
}

export function checkWholeDiskFilesystems({ disks, filesystems }: Storage, report: Report): void {
  if (!disks || !filesystems) return;
  const byDevice = new Map(disks.map((disk) => [disk.device, disk]));
  for (const filesystem of filesystems) {
    const disk = byDevice.get(filesystem.device);
    if (disk?.partitions?.length) {
      const message = "the filesystem takes the whole disk, and overwrites the disk's partitions";
      report.warn(filesystem, 'device', message, 'Name a partition, such as /dev/disk/by-partlabel/data.');
    } else if (disk?.wipeTable && !filesystem.wipeFilesystem) {
      const message = `the disk's ${report.name('wipeTable')} destroys this filesystem, which is not marked to be wiped`;
      report.warn(filesystem, 'device', message, `Remove it, or set ${report.name('wipeFilesystem')}.`);
    }
  }
}
