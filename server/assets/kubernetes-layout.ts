// Where the programs that Kubernetes nodes fetch are kept, as paths under the assets folder.
import { posix } from 'node:path';
import type { Architecture, KubernetesRelease } from '../model/os.js';

/** `arch` is as Go calls it: amd64 or arm64. */
export const kubeletPath = (version: string, arch: string) => `kubernetes/${version}/${arch}/kubelet`;

export const cniPluginsPath = (version: string, arch: string) =>
  `cni-plugins/${version}/cni-plugins-linux-${arch}-${version}.tgz`;

export const isProgramPath = (path: string) => /^(?:kubernetes|cni-plugins)\//.test(path);

/** Beside each file, its publisher's checksum. */
export const CHECKSUM_SUFFIX = '.sha256';

const GO_ARCHITECTURES: Record<Architecture, string> = { x86_64: 'amd64', arm64: 'arm64' };

/** A file that nodes fetch, and where it is published. */
export interface NodeProgram {
  path: string;
  url: string;
}

export function programsOf({ version, cniPlugins }: KubernetesRelease, architecture: Architecture): NodeProgram[] {
  const arch = GO_ARCHITECTURES[architecture];
  const archive = cniPluginsPath(cniPlugins, arch);
  return [
    { path: kubeletPath(version, arch), url: `https://dl.k8s.io/release/${version}/bin/linux/${arch}/kubelet` },
    {
      path: archive,
      url: `https://github.com/containernetworking/plugins/releases/download/${cniPlugins}/${posix.basename(archive)}`,
    },
  ];
}

export const pathsOf = ({ path }: NodeProgram) => [path, path + CHECKSUM_SUFFIX];
