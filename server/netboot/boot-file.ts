import { LOADERS } from '../assets/loaders.js';
import type { Prospect } from '../boot/boot-service.js';
import { type BootClient, CLIENT_ARCHITECTURE, HTTP_CLASS, IPXE_FEATURE, PXE_CLASS } from '../dhcp/pxe.js';
import type { Architecture } from '../model/os.js';

export interface Firmware {
  name: string;
  /** Absent if there is no loader for it. */
  arch?: Architecture;
}

const X64_UEFI: Firmware = { name: 'x64 UEFI', arch: 'x86_64' };

const FIRMWARE = new Map<number, Firmware>([
  [CLIENT_ARCHITECTURE.bios, { name: 'BIOS', arch: 'x86_64' }],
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
  /** A name at the TFTP root, or a URL. */
  name: string;
  /** For option 60 of the reply. */
  vendorClass: string;
  /** The loader's name in the asset library; the script has none. */
  loader?: string;
}

/**
 * The next link in the chain from firmware to a kernel, if there is one for this client. `origin` is this server's URL,
 * and `chosen` what is known of the machine's group.
 */
export function bootFileFor(client: BootClient, origin: string, chosen: Omit<Prospect, 'id'>): BootFile | undefined {
  const { arch } = firmwareOf(client);
  if (!arch) return undefined;
  const vendorClass = client.httpBoot ? HTTP_CLASS : PXE_CLASS;
  const offer = (kind: BootFile['kind'], loader: string): BootFile => ({
    kind,
    name: client.httpBoot ? `${origin}/${loader}` : loader,
    vendorClass,
    loader,
  });
  if (runsScript(client)) return { kind: 'script', name: `${origin}/boot.ipxe`, vendorClass };
  const kind = client.program === 'firmware' ? 'loader' : 'replacement';
  // Only UEFI's own network stack is given shim: started by the iPXE of 2019, it cannot load GRUB.
  const family = chosen.loader === 'grub' && kind === 'loader' ? 'grub' : 'ipxe';
  if (client.architecture !== CLIENT_ARCHITECTURE.bios) {
    // An ipxe.efi that has taken the NIC from the firmware may hang as it hands it back (seen: that of 2019, on OVMF).
    const mustReturn = chosen.mayLeave && family === 'ipxe' && arch === 'x86_64' && kind === 'loader';
    return offer(kind, mustReturn ? 'snponly.efi' : LOADERS[family][arch][0]);
  }
  // undionly.kpxe drives the NIC through the ROM, which is unreliable when the ROM is iPXE too.
  return offer(kind, kind === 'loader' ? 'undionly.kpxe' : 'ipxe.pxe');
}
