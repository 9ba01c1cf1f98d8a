// One Mustache template of an Ignition config serves all of a cluster's nodes. What differs is in their groups.
import type { Cluster, ClusterNode } from '../cluster.js';
import {
  INSTALL_UNIT,
  installScript,
  KUBELET_INSTALL_UNIT,
  KUBELET_PATH_UNIT,
  KUBELET_UNIT,
  kubeletConfig,
  kubeletUnit,
  nodeFlags,
  SHUTDOWN_SECONDS,
} from './kubelet.js';
import { NODE_PATHS, nodeMark } from './paths.js';

const SPEC = { version: '3.3.0' };
const FILE_MODE = 0o644;
const MAX_HOST_NAME_LENGTH = 64;

/** For a group's metadata. Snippets may use them too. */
export function nodeVariables(cluster: Cluster, node: ClusterNode): Record<string, string> {
  const { name, domain = name, role, root, zone } = node;
  return {
    cluster_name: cluster.name,
    node_name: name,
    role,
    hostname: domain.length <= MAX_HOST_NAME_LENGTH ? domain : name,
    kubelet_flags: nodeFlags(node),
    ...(zone && { zone }),
    ...(root && { root_device: root }),
  };
}

const lines = (...all: string[]) => `${all.join('\n')}\n`;

/** Ignition runs at each boot from the network, so a root on disk already has the file. */
function fileFrom(path: string, encoded: string) {
  return { path, mode: FILE_MODE, overwrite: true, contents: { source: `data:,${encoded}` } };
}

/** Braces are encoded too, so no text can become a tag. */
const file = (path: string, text: string) => fileFrom(path, encodeURIComponent(text));

/** Fedora CoreOS's own settings look for CNI plugins under /usr, where none can be added. */
const CONTAINERD_CONFIG = lines(
  'version = 2',
  '[plugins."io.containerd.grpc.v1.cri"]',
  'enable_selinux = true',
  '[plugins."io.containerd.grpc.v1.cri".cni]',
  `bin_dir = "${NODE_PATHS.cniPlugins}"`,
  `conf_dir = "${NODE_PATHS.cniConfig}"`,
  '[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]',
  'runtime_type = "io.containerd.runc.v2"',
  '[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]',
  'SystemdCgroup = true',
);

const CNI_LINKS = 'flannel* cni0 cilium_* lxc*';

/** Each OS would reboot by itself after an update, and all controllers at once. */
function forOs({ os }: Cluster) {
  if (os.name === 'flatcar') {
    const unmanaged = lines('[Match]', `Name=${CNI_LINKS}`, '[Link]', 'Unmanaged=yes');
    return {
      units: [{ name: 'locksmithd.service', mask: true }],
      files: [file('/etc/systemd/network/50-cni.network', unmanaged)],
    };
  }
  const devices = CNI_LINKS.split(' ').map((name) => `interface-name:${name}`);
  const files = [
    file('/etc/containerd/config.toml', CONTAINERD_CONFIG),
    file('/etc/zincati/config.d/90-kubernetes.toml', lines('[updates]', 'enabled = false')),
    file('/etc/NetworkManager/conf.d/90-cni.conf', lines('[keyfile]', `unmanaged-devices=${devices.join(';')}`)),
  ];
  return { units: [], files };
}

function kernelFiles({ proxyMode, networking }: Cluster) {
  const ipvs = proxyMode === 'ipvs' ? ['ip_vs', 'ip_vs_rr', 'ip_vs_wrr', 'ip_vs_sh'] : [];
  const settings = [
    'net.ipv4.ip_forward = 1',
    'net.bridge.bridge-nf-call-iptables = 1',
    'fs.inotify.max_user_instances = 8192',
    'fs.inotify.max_user_watches = 524288',
    // systemd turns the filter on for each new link, and it then drops what Cilium redirects.
    ...(networking === 'cilium'
      ? ['all', 'lxc*', 'cilium_*'].map((link) => `-net.ipv4.conf.${link}.rp_filter = 0`)
      : []),
  ];
  return [
    file('/etc/modules-load.d/kubernetes.conf', lines('overlay', 'br_netfilter', 'nf_conntrack', ...ipvs)),
    file('/etc/sysctl.d/90-kubernetes.conf', lines(...settings)),
    // udev would change the link's address after flannel has told it to the other nodes.
    file(
      '/etc/systemd/network/50-flannel.link',
      lines('[Match]', 'OriginalName=flannel*', '[Link]', 'MACAddressPolicy=none'),
    ),
  ];
}

const asJson = (config: object) => `${JSON.stringify({ ignition: SPEC, ...config }, null, 2)}\n`;

export function ignitionTemplate(cluster: Cluster): string {
  const own = forOs(cluster);
  return asJson({
    storage: {
      files: [
        fileFrom('/etc/hostname', '{{hostname}}%0A'),
        fileFrom(NODE_PATHS.mark, nodeMark(cluster.name, '{{node_name}}').replace('\n', '%0A')),
        file(NODE_PATHS.kubeletConfig, kubeletConfig(cluster)),
        file(NODE_PATHS.installScript, installScript(cluster)),
        file('/etc/systemd/logind.conf.d/kubelet.conf', lines('[Login]', `InhibitDelayMaxSec=${SHUTDOWN_SECONDS}`)),
        ...kernelFiles(cluster),
        ...own.files,
      ],
    },
    systemd: {
      units: [
        { name: 'containerd.service', enabled: true },
        { name: INSTALL_UNIT, enabled: true, contents: KUBELET_INSTALL_UNIT },
        { name: KUBELET_UNIT, contents: kubeletUnit('{{kubelet_flags}}') },
        { name: 'kubelet.path', enabled: true, contents: KUBELET_PATH_UNIT },
        ...own.units,
      ],
    },
  });
}

/** Formats a blank partition, keeps an ext4 file system, and stops at any other: it wipes nothing. */
export const ROOT_TEMPLATE = asJson({
  storage: { filesystems: [{ device: '{{root_device}}', format: 'ext4', wipeFilesystem: false }] },
});
