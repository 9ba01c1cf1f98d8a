import { type BootClient, CLIENT_ARCHITECTURE, IPXE_FEATURE } from '../dhcp/pxe.js';
import type { Architecture } from '../model/os.js';

export interface Firmware {
  name: string;
  arch?: Architecture;
  /** The iPXE build that this firmware starts, as named at the TFTP root. */
  loader?: string;
  /** The build that replaces a cut-down iPXE, if `loader` cannot. */
  fullLoader?: string;
}

const X64_UEFI: Firmware = { name: 'x64 UEFI', arch: 'x86_64', loader: 'ipxe.efi' };

const FIRMWARE = new Map<number, Firmware>([
  // undionly.kpxe drives the NIC through the ROM, which is unreliable when the ROM is iPXE too.
  [CLIENT_ARCHITECTURE.bios, { name: 'BIOS', arch: 'x86_64', loader: 'undionly.kpxe', fullLoader: 'ipxe.pxe' }],
  [CLIENT_ARCHITECTURE.x64Uefi, X64_UEFI],
  [CLIENT_ARCHITECTURE.x64UefiAlternate, X64_UEFI],
  [CLIENT_ARCHITECTURE.arm64Uefi, { name: 'arm64 UEFI', arch: 'arm64' }],
  [CLIENT_ARCHITECTURE.ia32Uefi, { name: '32-bit x86 UEFI' }],
  [CLIENT_ARCHITECTURE.arm32Uefi, { name: '32-bit Arm UEFI' }],
  [CLIENT_ARCHITECTURE.x64Http, { name: 'x64 UEFI HTTP boot', arch: 'x86_64' }],
  [CLIENT_ARCHITECTURE.arm64Http, { name: 'arm64 UEFI HTTP boot', arch: 'arm64' }],
]);

export function firmwareOf({ architecture }: BootClient): Firmware {
  return FIRMWARE.get(architecture) ?? { name: `DHCP architecture ${architecture}` };
}

/** Whether this is an iPXE that can fetch the boot script, and start the kernel that the script names. */
function runsScript({ program, features }: BootClient): boolean {
  if (program !== 'iPXE') return false;
  if (!features) return true;
  const startsOnlyLoaders = features.has(IPXE_FEATURE.pxeImage) && !features.has(IPXE_FEATURE.bzImage);
  return features.has(IPXE_FEATURE.http) && !startsOnlyLoaders;
}

export interface BootFile {
  /** `replacement` is a loader for an iPXE that cannot run the script. */
  kind: 'script' | 'loader' | 'replacement';
  name: string;
}

/** The next link in the chain from firmware to iPXE to the script, if there is one for this client. */
export function bootFileFor(client: BootClient, scriptUrl: string): BootFile | undefined {
  if (client.httpBoot) return undefined;
  if (runsScript(client)) return { kind: 'script', name: scriptUrl };
  const { loader, fullLoader } = firmwareOf(client);
  if (!loader) return undefined;
  return client.program === 'firmware'
    ? { kind: 'loader', name: loader }
    : { kind: 'replacement', name: fullLoader ?? loader };
}
