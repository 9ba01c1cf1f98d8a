export const OS_NAMES = ['flatcar', 'fedora-coreos', 'container-linux'] as const;
export type OsName = (typeof OS_NAMES)[number];

export const CHANNELS: Record<OsName, readonly string[]> = {
  flatcar: ['stable', 'beta', 'alpha', 'lts'],
  'fedora-coreos': ['stable', 'testing', 'next'],
  'container-linux': ['stable', 'beta', 'alpha'],
};

/** A profile's `os`. The channel is one of CHANNELS, and the version is `current` or digits and dots. */
export interface Os {
  name: OsName;
  channel: string;
  version: string;
  /** Set if it is installed, and not only run from RAM. */
  toDisk?: true;
}

/** A profile's `kubernetes`: the releases of the kubelet and the CNI plugins that its machines fetch. */
export interface KubernetesRelease {
  version: string;
  cniPlugins: string;
}

export const KUBERNETES_RELEASE = /^v1\.\d{1,3}\.\d{1,3}(?:-(?:alpha|beta|rc)\.\d{1,3})?$/;

export type Architecture = 'x86_64' | 'arm64';

/** The files that boot an OS from RAM, as paths under the assets folder. */
export interface OsImage {
  kernel: string;
  initrd: string;
  /** Fedora CoreOS fetches its root file system by itself, once the kernel runs. */
  rootfs?: string;
  /** What flatcar-install writes to a disk, and checks it by. */
  disk?: string;
  diskSignature?: string;
}
