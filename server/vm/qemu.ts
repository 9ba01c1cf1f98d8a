import type { Machine } from '../model/machine.js';
import type { Architecture } from '../model/os.js';
import type { UefiFirmware } from './host.js';
import { LOOPBACK } from './stage.js';

/** Where a guest of user-mode networking finds the host's loopback. */
export const GATEWAY = '10.0.2.2';
export const SERIAL_PORTS: Record<Architecture, string> = { x86_64: 'ttyS0', arm64: 'ttyAMA0' };

export type Accelerator = 'kvm' | 'hvf' | 'tcg';

/** What is needed to run firmware. */
interface Board {
  arch: Architecture;
  accelerator: Accelerator;
  /** Undefined for BIOS. QEMU writes to the variables. */
  uefi: UefiFirmware | undefined;
}

export interface Hardware extends Board {
  machine: Machine;
  memory: number;
  disk: { path: string; name: DiskName } | undefined;
  scriptUrl: string;
  /** A folder from which the firmware loads iPXE. Without one, the NIC's ROM must be iPXE. */
  tftpRoot: string | undefined;
  sshPort: number;
}

/** The devices that give a disk each of Linux's usual names. */
const DISKS = {
  sda: ['-device', 'virtio-scsi-pci', '-device', 'scsi-hd,drive=disk,bootindex=2'],
  vda: ['-device', 'virtio-blk-pci,drive=disk,bootindex=2'],
  nvme0n1: ['-device', 'nvme,drive=disk,serial=firesteel,bootindex=2'],
};
export type DiskName = keyof typeof DISKS;

/** The name by which a machine's files call its disk. */
export function diskNameIn(text: string): DiskName {
  return (Object.keys(DISKS) as DiskName[]).find((name) => text.includes(`/dev/${name}`)) ?? 'sda';
}

/** QEMU's `key=value,…`, in which a comma is doubled. Empty values are left out. */
function settings(values: Record<string, string | undefined>): string {
  return Object.entries(values)
    .flatMap(([key, value]) => (value ? `${key}=${value.replaceAll(',', ',,')}` : []))
    .join(',');
}

export function boardWords({ arch, accelerator, uefi }: Board): string[] {
  const emulated = accelerator === 'tcg';
  // With graphics off, SeaBIOS writes to the serial port. Pointer authentication is very slow to emulate.
  const [board, emulatedCpu] = arch === 'x86_64' ? ['q35,graphics=off', 'max'] : ['virt,gic-version=max', 'cortex-a57'];
  const flash = (file: string, readonly: string) => [
    '-drive',
    settings({ if: 'pflash', format: 'raw', readonly, file }),
  ];
  return [
    ...['-nodefaults', '-no-user-config', '-display', 'none', '-serial', 'stdio', '-M', board],
    ...['-accel', accelerator, '-cpu', emulated ? emulatedCpu : 'host', '-smp', emulated ? '1' : '2'],
    ...(uefi ? [...flash(uefi.code, 'on'), ...flash(uefi.variables, 'off')] : []),
  ];
}

export function qemuWords(hardware: Hardware): string[] {
  const { machine, memory, disk, scriptUrl, tftpRoot, sshPort } = hardware;
  const { mac, uuid, serial, hostname, domain } = Object.fromEntries(machine.labels);
  const network = settings({
    id: 'net',
    bootfile: scriptUrl,
    tftp: tftpRoot,
    hostfwd: `tcp:${LOOPBACK}:${sshPort}-:22`,
    hostname,
    domainname: domain,
  });
  return [
    ...boardWords(hardware),
    ...['-m', String(memory), '-smbios', settings({ type: '1', uuid, serial })],
    // UEFI's network stack does not start without a source of randomness.
    ...['-device', 'virtio-rng-pci', '-netdev', `user,${network}`],
    ...['-device', `virtio-net-pci,netdev=net,mac=${mac},bootindex=1${tftpRoot ? ',romfile=' : ''}`],
    ...(disk
      ? [
          '-drive',
          settings({ if: 'none', id: 'disk', format: 'raw', cache: 'unsafe', file: disk.path }),
          ...DISKS[disk.name],
        ]
      : ['-no-reboot']),
  ];
}
