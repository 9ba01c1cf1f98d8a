import { GUEST_READY } from './guest.js';

const OVMF = { code: '/usr/share/OVMF/OVMF_CODE_4M.fd', variables: '/usr/share/OVMF/OVMF_VARS_4M.fd' };
/** With Microsoft's keys enrolled, as a server is sold. */
const SECURE_OVMF = { code: '/usr/share/OVMF/OVMF_CODE_4M.ms.fd', variables: '/usr/share/OVMF/OVMF_VARS_4M.ms.fd' };
const AAVMF = { code: '/usr/share/AAVMF/AAVMF_CODE.fd', variables: '/usr/share/AAVMF/AAVMF_VARS.fd' };

export const MACHINE_PROGRAMS = {
  'qemu-system-x86_64': 'apt-get install qemu-system-x86 ipxe-qemu seabios',
  [OVMF.code]: 'apt-get install ovmf',
  ssh: 'apt-get install openssh-client',
};

export const ARM64_PROGRAMS = {
  'qemu-system-aarch64': 'apt-get install qemu-system-arm',
  [AAVMF.code]: 'apt-get install qemu-efi-aarch64',
};

const X86 = { program: 'qemu-system-x86_64', cpu: 'qemu64,+rdrand' };
const ARM64 = { program: 'qemu-system-aarch64', cpu: 'cortex-a57' };

/** With no ROM on the NIC, UEFI boots by its own network stack, which needs a source of randomness. */
const uefi = (system, { code, variables }, ...words) => ({
  ...system,
  words: [
    ...words,
    ...['-device', 'virtio-rng-pci'],
    ...['-drive', `if=pflash,format=raw,readonly=on,file=${code}`],
    ...['-drive', `if=pflash,format=raw,snapshot=on,file=${variables}`],
  ],
  nic: ',romfile=',
});
const WITHOUT_PXE = ['IPv4', 'IPv6'].flatMap((ip) => ['-fw_cfg', `name=opt/org.tianocore/${ip}PXESupport,string=n`]);

const FIRMWARE = {
  /** SeaBIOS, whose NIC has iPXE for a ROM. */
  bios: { ...X86, words: ['-M', 'q35,graphics=off'], nic: '' },
  uefi: uefi(X86, OVMF, '-M', 'q35'),
  'http-boot': uefi(X86, OVMF, '-M', 'q35', ...WITHOUT_PXE),
  'secure-boot': uefi(X86, SECURE_OVMF, '-M', 'q35,smm=on', '-global', 'driver=cfi.pflash01,property=secure,value=on'),
  arm64: uefi(ARM64, AAVMF, '-M', 'virt'),
};

/** Powers on an emulated machine that boots from the network first, and has a `disk` if it is given a file. Its `output` is the serial console. It stops when the LAN does. */
export function powerOn(lan, { firmware, mac, serial, uuid, disk }) {
  const { program, cpu, words, nic } = FIRMWARE[firmware];
  const machine = lan.host.start(
    program,
    [
      ...['-accel', 'tcg', '-cpu', cpu, '-m', '512', '-nodefaults', '-no-reboot'],
      ...['-display', 'none', '-serial', 'stdio'],
      ...['-netdev', `tap,id=n,ifname=${lan.addPort()},script=no,downscript=no`],
      ...['-device', `virtio-net-pci,netdev=n,mac=${mac},bootindex=1${nic}`],
      ...(disk
        ? ['-drive', `if=none,id=d,format=raw,file=${disk}`, '-device', 'virtio-blk-pci,drive=d,bootindex=2']
        : []),
      ...(serial ? ['-smbios', `type=1,serial=${serial.replaceAll(',', ',,')}`] : []),
      ...(uuid ? ['-uuid', uuid] : []),
      ...words,
    ],
    { isConsole: true },
  );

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
