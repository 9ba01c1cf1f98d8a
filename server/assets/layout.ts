import type { Architecture, Os, OsImage, OsName } from '../model/os.js';

export type Part = keyof OsImage;

export const CURRENT = 'current';
export const ARCHITECTURES: readonly Architecture[] = ['x86_64', 'arm64'];
/** Versions from outside become parts of paths, iPXE scripts and kernel command lines. */
export const VERSION_PATTERN = /^\d{1,12}(\.\d{1,12}){0,7}$/;
/** Pins, records and the signing key. Like every name that starts with a dot, it is never served. */
export const BOOKKEEPING = '.firesteel';
export const FEDORA_ARCHITECTURES: Record<Architecture, string> = { x86_64: 'x86_64', arm64: 'aarch64' };

const FIRST_FEDORA_WITH_DOTTED_KERNEL = 42;

/** The names are matchbox's, so that a folder filled by its scripts serves as it is. */
const FOLDERS: Record<OsName, string> = {
  flatcar: 'flatcar',
  'fedora-coreos': 'fedora-coreos',
  'container-linux': 'coreos',
};

export function isImagePath(path: string): boolean {
  return Object.values(FOLDERS).some((folder) => path.startsWith(`${folder}/`));
}

/** Where the files of an OS lie under the assets folder. Only `current` differs from one channel to the next. */
export function imagePaths({ name, channel, version, toDisk }: Os, arch: Architecture): OsImage {
  const release = version === CURRENT && channel !== 'stable' ? `${CURRENT}-${channel}` : version;
  const folder = FOLDERS[name];
  if (name === 'fedora-coreos') {
    const stem = `${folder}/fedora-coreos-${release}-live`;
    const cpu = FEDORA_ARCHITECTURES[arch];
    const separator = Number.parseInt(version, 10) < FIRST_FEDORA_WITH_DOTTED_KERNEL ? '-' : '.';
    return {
      kernel: `${stem}-kernel${separator}${cpu}`,
      initrd: `${stem}-initramfs.${cpu}.img`,
      rootfs: `${stem}-rootfs.${cpu}.img`,
    };
  }
  const stem = `${folder}/${release}/${arch === 'x86_64' ? '' : `${arch}/`}${folder}_production_pxe`;
  const live = { kernel: `${stem}.vmlinuz`, initrd: `${stem}_image.cpio.gz` };
  if (!toDisk || name !== 'flatcar') return live;
  // flatcar-install asks for BASE/VERSION/NAME, so here the architecture comes before the release.
  const disk = `${folder}/${arch === 'x86_64' ? '' : `${arch}/`}${release}/flatcar_production_image.bin.bz2`;
  return { ...live, disk, diskSignature: `${disk}.sig` };
}

export function partsOf(image: OsImage): [Part, string][] {
  return Object.entries(image) as [Part, string][];
}

/** The path and, for a Fedora CoreOS kernel, its other spelling: one that was put there by hand may have either. */
export function spellings(path: string): string[] {
  const other = path.replace(/(?<=-live-kernel)[-.]/, (separator) => (separator === '.' ? '-' : '.'));
  return other === path ? [path] : [path, other];
}

export function describeOs({ name, channel, version }: Os, arch: Architecture): string {
  return `${name} ${channel} ${version} (${arch})`;
}
