// The rules that spec 2 does not share with spec 3.
import { quote, type Report } from '../report.js';
import {
  checkDeletion,
  checkDistinct,
  checkFilesystemLabel,
  checkNumberedForDeletion,
  checkOverlaps,
  checkPartitionNames,
} from '../rules/disks.js';
import { checkMode } from '../rules/modes.js';
import { checkUnitFile } from '../rules/units.js';
import { checkChoice, checkPath, choices, forbid, isSet, required } from '../rules/values.js';
import { account } from '../schema.js';
import type { Account } from '../types.js';
import type * as spec from './types.js';

const SECTORS_PER_MIB = 2048;
const FORMATS = choices(['ext4', 'btrfs', 'xfs'], { swap: '2.1.0', vfat: '2.1.0' });

const inSectors = (partition: spec.Partition) => partition.start !== undefined || partition.size !== undefined;
const inMiB = (partition: spec.Partition) => partition.startMiB !== undefined || partition.sizeMiB !== undefined;

export function checkPartition(partition: spec.Partition, report: Report): void {
  checkPartitionNames(partition, report);
  checkDeletion(partition, ['start', 'size'], report);
  if ((partition.start ?? 0) % SECTORS_PER_MIB) {
    report.error(partition, 'start', 'the partition does not start on a whole MiB', 'Give a multiple of 2048 sectors.');
  }
  if (report.spec >= '2.3.0' && inSectors(partition)) {
    report.warn(partition, undefined, '"start" and "size" are deprecated', 'Use "startMiB" and "sizeMiB".');
  }
}

export function checkDisk(disk: spec.Disk, report: Report): void {
  const { partitions = [] } = disk;
  checkPath(disk, 'device', disk.device, report);
  checkDistinct(partitions, 'number', report);
  const unset = report.spec < '2.3.0' ? 0 : undefined;
  checkOverlaps(
    partitions.map((partition) => ({ partition, start: partition.start, size: partition.size ?? unset })),
    report,
  );
  if (partitions.some(inSectors) && partitions.some(inMiB)) {
    report.error(disk, 'partitions', 'the partitions mix sectors and MiB', 'Use "startMiB" and "sizeMiB" throughout.');
  }
  checkNumberedForDeletion(partitions, report);
}

function warnOfCreate(owner: object, report: Report): void {
  if (report.spec < '2.1.0') return;
  report.warn(owner, 'create', '"create" is deprecated', 'Use the fields beside it, which replace its own.');
}

export function checkMount(mount: spec.Mount, report: Report): void {
  checkPath(mount, 'device', mount.device, report);
  checkChoice(mount, 'format', 'filesystem format', mount.format ?? '', FORMATS, report);
  checkFilesystemLabel(mount, report);
  if (!mount.create) return;
  const rivals = (['wipeFilesystem', 'options'] as const).filter((key) => isSet(mount[key]));
  forbid(mount, rivals, 'together with "create"', report);
  warnOfCreate(mount, report);
}

export function checkFilesystem(filesystem: spec.Filesystem, report: Report): void {
  if (filesystem.path === undefined) required(filesystem, 'mount', 'either "mount" or "path"', report);
  else if (filesystem.mount) forbid(filesystem, ['path'], 'together with "mount"', report);
  else checkPath(filesystem, 'path', filesystem.path, report);
}

export function checkNode(node: spec.StorageNode, report: Report): void {
  required(node, 'filesystem', 'the name of a filesystem, such as root', report);
  checkPath(node, 'path', node.path, report);
}

function checkNodeWithMode(node: spec.Directory, kind: 'file' | 'directory', report: Report): void {
  checkNode(node, report);
  checkMode(node, kind, report);
  if (node.mode === undefined && report.spec >= '2.2.0') {
    report.warn(node, undefined, 'the mode is missing, so it will be 0000', 'Give a mode, such as 420 for 0644.');
  }
}

export function checkDirectory(directory: spec.Directory, report: Report): void {
  checkNodeWithMode(directory, 'directory', report);
}

export function checkFile(file: spec.File, report: Report): void {
  checkNodeWithMode(file, 'file', report);
  if (file.overwrite && file.append) forbid(file, ['append'], 'together with "overwrite"', report);
}

export function checkStorage(storage: spec.Storage, report: Report): void {
  const { filesystems = [], files = [], directories = [], links = [] } = storage;
  const names = new Set(['root']);
  for (const filesystem of filesystems) {
    const { name = '' } = filesystem;
    if (names.has(name)) {
      report.warn(filesystem, 'name', `this hides an earlier filesystem ${quote(name)}`, 'Give it another name.');
    }
    names.add(name);
  }
  for (const node of [...files, ...directories, ...links]) {
    if (!node.filesystem || names.has(node.filesystem)) continue;
    const hint = 'Define it in "filesystems", unless another config does.';
    report.warn(node, 'filesystem', `this config has no filesystem ${quote(node.filesystem)}`, hint);
  }
}

export function checkNetworkUnit(unit: spec.NetworkUnit, report: Report): void {
  checkUnitFile(unit, ['.network', '.netdev', '.link'], report);
}

export function checkUser(user: spec.User, report: Report): void {
  if (!user.create) return;
  const rivals = (Object.keys(account) as (keyof Account)[]).filter((key) => isSet(user[key]));
  forbid(user, rivals, 'together with "create"', report);
  warnOfCreate(user, report);
}
