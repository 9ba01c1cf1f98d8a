// Where the programs that Kubernetes nodes fetch are kept, as paths under the assets folder.

/** `arch` is as Go calls it: amd64 or arm64. */
export const kubeletPath = (version: string, arch: string) => `kubernetes/${version}/${arch}/kubelet`;

export const cniPluginsPath = (version: string, arch: string) =>
  `cni-plugins/${version}/cni-plugins-linux-${arch}-${version}.tgz`;

/** Beside each file, its publisher's checksum. */
export const CHECKSUM_SUFFIX = '.sha256';
