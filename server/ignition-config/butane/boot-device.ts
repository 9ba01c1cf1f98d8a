// Fedora CoreOS's boot_device: an encrypted root, a mirrored boot disk, or both.
import { derived, generated } from '../origin.js';
import { quote, type Report } from '../report.js';
import { checkChoice, choices, forbid } from '../rules/values.js';
import type { Disk, Filesystem, Luks, Partition, Raid, Storage } from '../types.js';
import type { BootDevice, BootLuks } from './types.js';

const LAYOUTS = choices(['x86_64', 'aarch64', 'ppc64le'], {
  's390x-eckd': '3.5.0',
  's390x-virt': '3.5.0',
  's390x-zfcp': '3.5.0',
});

/** On these the root partition has no label, and is found by its number on `luks.device`. */
const S390_DISKS = new Map([
  ['s390x-eckd', { pattern: /\/dev\/dasd[a-z]$/, example: '/dev/dasda', root: 2 }],
  ['s390x-zfcp', { pattern: /\/dev\/sd[a-z]$/, example: '/dev/sda', root: 4 }],
]);

// The partitions of the Fedora CoreOS image, which each disk of a mirror repeats.
const BIOS = { label: 'bios', sizeMiB: 1, typeGuid: '21686148-6449-6E6F-744E-656564454649' };
const PREP = { label: 'prep', sizeMiB: 4, typeGuid: '9E1A2D38-C612-4316-AA26-8B49521E5A8B' };
const ESP = { label: 'esp', sizeMiB: 127, typeGuid: 'C12A7328-F81F-11D2-BA4B-00A0C93EC93B' };
const RESERVED = { label: 'reserved', sizeMiB: 1, typeGuid: '8DA63339-0007-60C0-C436-083AC8230908' };
const SYSTEM_PARTITIONS: Partition[] = [{ label: 'boot', sizeMiB: 384 }, { label: 'root' }];
const FIRMWARE_PARTITIONS: Record<string, Partition[]> = {
  x86_64: [BIOS, ESP],
  aarch64: [RESERVED, ESP],
  ppc64le: [PREP, RESERVED],
};

const usesClevis = ({ tpm2, tang }: BootLuks) => Boolean(tpm2 || tang?.length);
const fresh = (device: string, format: string, label: string): Filesystem => ({
  device,
  format,
  label,
  wipeFilesystem: true,
});

export function checkBootDevice(boot: BootDevice, report: Report): void {
  const { layout, luks = {}, mirror = {} } = boot;
  const mirrored = mirror.devices?.length ?? 0;
  const isS390 = layout?.startsWith('s390x');
  const isNewest = report.spec >= '3.6.0';
  if (layout !== undefined) checkChoice(boot, 'layout', 'layout', layout, LAYOUTS, report);
  else if (mirrored) {
    report[isNewest ? 'error' : 'warn'](
      boot,
      'mirror',
      'a mirror needs a "layout"',
      'Add one, such as layout: x86_64.',
    );
  }
  if (mirrored === 1) report.error(mirror, 'devices', 'a mirror needs two devices or more', 'Add another.');
  if (mirrored && isS390)
    report.error(boot, 'mirror', 'the boot disk of an s390x cannot be mirrored', 'Remove "mirror".');
  const disk = report.spec >= '3.5.0' ? S390_DISKS.get(layout ?? '') : undefined;
  if (disk && !disk.pattern.test(luks.device ?? '')) {
    const message = `the layout ${quote(layout ?? '')} needs a whole disk in luks.device`;
    report.error(boot, 'layout', message, `Give one such as ${disk.example}.`);
  }
  if (luks.cex?.enabled) {
    if (!isS390) report.error(luks, 'cex', 'only an s390x has CEX', 'Give an s390x layout, or remove "cex".');
    if (usesClevis(luks)) forbid(luks, ['cex'], 'together with "tang" or "tpm2"', report);
  } else if (isNewest && luks.device && !usesClevis(luks)) {
    report.error(luks, 'device', 'nothing would unlock the device', 'Add "tang", "tpm2" or "cex".');
  }
}

function mirrorStorage(devices: readonly string[], layout: string) {
  const firmware = FIRMWARE_PARTITIONS[layout] ?? [];
  const members = (label: string) => devices.map((_, index) => `/dev/disk/by-partlabel/${label}-${index + 1}`);
  const disks = devices.map((device, index): Disk => {
    const partitions = [...firmware, ...SYSTEM_PARTITIONS].map((one) => ({
      ...one,
      label: `${one.label}-${index + 1}`,
    }));
    return generated({ device, wipeTable: true, partitions }, devices, index);
  });
  const raid: Raid[] = [
    // With its metadata at the end, the boot loader can read either half as a plain filesystem.
    { name: 'md-boot', level: 'raid1', devices: members('boot'), options: ['--metadata=1.0'] },
    { name: 'md-root', level: 'raid1', devices: members('root') },
  ];
  const esps = firmware.includes(ESP)
    ? members('esp').map((device, index) => fresh(device, 'vfat', `esp-${index + 1}`))
    : [];
  return { disks: derived(devices, disks), raid, filesystems: [...esps, fresh('/dev/md/md-boot', 'ext4', 'boot')] };
}

function rootVolume(luks: BootLuks, device: string): Luks {
  const { device: _, discard, cex, ...clevis } = luks;
  return {
    name: 'root',
    label: 'luks-root',
    device,
    wipeVolume: true,
    ...(discard !== undefined && { discard }),
    ...(cex?.enabled ? { cex } : { clevis: derived(luks, clevis) }),
  };
}

/** The storage that a checked boot_device stands for, if any. */
export function bootStorage(boot: BootDevice): Storage | undefined {
  const { layout = 'x86_64', luks = {}, mirror: { devices = [] } = {} } = boot;
  const encrypted = usesClevis(luks) || luks.cex?.enabled;
  const mirror = devices.length ? mirrorStorage(devices, layout) : undefined;
  if (!encrypted && !mirror) return undefined;
  const s390 = S390_DISKS.get(layout);
  const plainRoot = mirror ? '/dev/md/md-root' : '/dev/disk/by-partlabel/root';
  const storage = {
    ...mirror,
    ...(encrypted && { luks: [rootVolume(luks, s390 ? `${luks.device}${s390.root}` : plainRoot)] }),
    filesystems: [...(mirror?.filesystems ?? []), fresh(encrypted ? '/dev/mapper/root' : plainRoot, 'xfs', 'root')],
  };
  return generated(storage, boot);
}
