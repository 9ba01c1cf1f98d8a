import { GUEST_READY } from './guest.js';

const OVMF = { code: '/usr/share/OVMF/OVMF_CODE_4M.fd', variables: '/usr/share/OVMF/OVMF_VARS_4M.fd' };

export const MACHINE_PROGRAMS = {
  'qemu-system-x86_64': 'apt-get install qemu-system-x86 ipxe-qemu seabios',
  [OVMF.code]: 'apt-get install ovmf',
  ssh: 'apt-get install openssh-client',
};

const FIRMWARE = {
  /** SeaBIOS, whose NIC has iPXE for a ROM. */
  bios: { words: ['-M', 'q35,graphics=off'], nic: '' },
  /** With no ROM on the NIC, OVMF boots by its own PXE stack, which needs a source of randomness. */
  uefi: {
    words: [
      ...['-M', 'q35', '-device', 'virtio-rng-pci'],
      ...['-drive', `if=pflash,format=raw,readonly=on,file=${OVMF.code}`],
      ...['-drive', `if=pflash,format=raw,snapshot=on,file=${OVMF.variables}`],
    ],
    nic: ',romfile=',
  },
};

/** Powers on an emulated machine with no disk. Its `output` is the serial console. It stops when the LAN does. */
export function powerOn(lan, { firmware, mac, serial }) {
  const { words, nic } = FIRMWARE[firmware];
  const machine = lan.host.start('qemu-system-x86_64', [
    ...['-accel', 'tcg', '-cpu', 'qemu64,+rdrand', '-m', '512', '-nodefaults', '-no-reboot'],
    ...['-display', 'none', '-serial', 'stdio'],
    ...['-netdev', `tap,id=n,ifname=${lan.addPort()},script=no,downscript=no`],
    ...['-device', `virtio-net-pci,netdev=n,mac=${mac},bootindex=1${nic}`],
    ...(serial ? ['-smbios', `type=1,serial=${serial.replaceAll(',', ',,')}`] : []),
    ...words,
  ]);

  /** Waits for the guest, and runs a command in it as `core`. */
  async function ssh(keyFile, command) {
    const [, address] = await machine.until(GUEST_READY);
    const settings = ['BatchMode=yes', 'IdentitiesOnly=yes', 'StrictHostKeyChecking=no', 'LogLevel=error'];
    const client = lan.host.start('ssh', [
      ...['-n', '-F', 'none', '-i', keyFile],
      ...[...settings, 'UserKnownHostsFile=/dev/null'].flatMap((setting) => ['-o', setting]),
      ...[`core@${address}`, command],
    ]);
    return { status: await client.ended, output: client.output };
  }

  return Object.assign(machine, { ssh });
}
