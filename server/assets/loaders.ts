// The loaders that firesteel knows by name, and where a system's packages keep them.
import type { Group } from '../model/group.js';
import type { Architecture } from '../model/os.js';

interface Source {
  /** Where packages put it. */
  paths: readonly string[];
  /** The packages that hold it. */
  packages: string;
  /** Its path in iPXE's release. */
  released?: string;
}

/**
 * Debian's folder, then Fedora's and Arch's. Alpine's /usr/share/alpine-ipxe is left out: those builds are made to boot
 * Alpine from its own servers.
 */
function ipxe(released: string, ...names: string[]): Source {
  const paths = ['/usr/lib/ipxe', '/usr/share/ipxe'].flatMap((folder) => names.map((name) => `${folder}/${name}`));
  return { paths, packages: "the system's iPXE package, if it has this build", released };
}

const FEDORA = '/boot/efi/EFI/fedora';

function signedX64(...paths: string[]): Source {
  const packages = 'shim-signed and grub-efi-amd64-signed (Debian, Ubuntu) or shim-x64 and grub2-efi-x64 (Fedora)';
  return { paths, packages };
}

/** Debian's installer is the one package with arm64 loaders that installs on any architecture. */
function signedArm64(inInstaller: string, ...paths: string[]): Source {
  const installers = ['13', '12'].map(
    (release) => `/usr/lib/debian-installer/images/${release}/arm64/text/debian-installer/arm64/${inInstaller}`,
  );
  const packages = 'debian-installer-12-netboot-arm64 (Debian) or, on an arm64 host, its signed shim and GRUB';
  return { paths: [...paths, ...installers], packages };
}

const SOURCES = new Map<string, Source>([
  ['undionly.kpxe', ipxe('x86_64/undionly.kpxe', 'undionly.kpxe')],
  ['ipxe.pxe', ipxe('x86_64/ipxe.pxe', 'ipxe.pxe')],
  ['ipxe.efi', ipxe('x86_64/ipxe.efi', 'x86_64/ipxe.efi', 'ipxe-x86_64.efi', 'ipxe.efi')],
  ['snponly.efi', ipxe('x86_64/snponly.efi', 'x86_64/snponly.efi', 'ipxe-snponly-x86_64.efi', 'snponly.efi')],
  ['ipxe-arm64.efi', ipxe('arm64/ipxe.efi', 'arm64/ipxe.efi', 'arm64-efi/ipxe.efi', 'ipxe-arm64.efi')],
  ['shimx64.efi', signedX64('/usr/lib/shim/shimx64.efi.signed', `${FEDORA}/shimx64.efi`)],
  ['grubx64.efi', signedX64('/usr/lib/grub/x86_64-efi-signed/grubnetx64.efi.signed', `${FEDORA}/grubx64.efi`)],
  ['shimaa64.efi', signedArm64('bootnetaa64.efi', '/usr/lib/shim/shimaa64.efi.signed', `${FEDORA}/shimaa64.efi`)],
  [
    'grubaa64.efi',
    signedArm64('grubaa64.efi', '/usr/lib/grub/arm64-efi-signed/grubnetaa64.efi.signed', `${FEDORA}/grubaa64.efi`),
  ],
]);

/** The files of each loader that a group can choose. UEFI is offered the first, and shim has GRUB's name built in. */
export const LOADERS: Record<Group['loader'], Record<Architecture, readonly [string, ...string[]]>> = {
  ipxe: { x86_64: ['ipxe.efi', 'snponly.efi', 'undionly.kpxe', 'ipxe.pxe'], arm64: ['ipxe-arm64.efi'] },
  grub: { x86_64: ['shimx64.efi', 'grubx64.efi'], arm64: ['shimaa64.efi', 'grubaa64.efi'] },
};

export const isKnownLoader = (name: string): boolean => SOURCES.has(name);
export const isGrub = (name: string): boolean => Object.values(LOADERS.grub).some(([, grub]) => grub === name);
export const packagedPaths = (name: string): readonly string[] => SOURCES.get(name)?.paths ?? [];

/** The path of each loader that is in iPXE's release, by its name here. */
export const RELEASED_LOADERS = new Map(
  [...SOURCES].flatMap(([name, { released }]) => (released ? [[name, released] as const] : [])),
);

/** For a known loader that is missing. */
export function remedyFor(name: string): string {
  const own = `Install ${SOURCES.get(name)?.packages}, or put ${name} at the top of the assets folder.`;
  return RELEASED_LOADERS.has(name)
    ? `Run "firesteel assets fetch" where the source can be reached. Else: ${own}`
    : own;
}
