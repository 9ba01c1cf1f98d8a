// The kubelet's units and files. None is secret: Ignition writes them, and bootstrap keeps them up to date.
import { CHECKSUM_SUFFIX, cniPluginsPath, kubeletPath } from '../../assets/kubernetes-layout.js';
import { type Cluster, type ClusterNode, formatTaint } from '../cluster.js';
import { flags } from '../manifests/pod-parts.js';
import { patched, toYaml } from '../objects.js';
import { NODE_PATHS } from './paths.js';

export const KUBELET_UNIT = 'kubelet.service';
export const INSTALL_UNIT = 'kubelet-install.service';
export const SHUTDOWN_SECONDS = 45;

export function kubeletConfig(cluster: Cluster): string {
  const usual = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    authentication: {
      anonymous: { enabled: false },
      webhook: { enabled: true },
      x509: { clientCAFile: NODE_PATHS.clientCa },
    },
    authorization: { mode: 'Webhook' },
    cgroupDriver: 'systemd',
    clusterDNS: [cluster.dnsServiceIp],
    clusterDomain: cluster.domainSuffix,
    containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
    // It would not start on a node that has swap, such as zram. Pods get none of it all the same.
    failSwapOn: false,
    readOnlyPort: 0,
    // /etc/resolv.conf names systemd-resolved on loopback, where CoreDNS would find only itself.
    resolvConf: '/run/systemd/resolve/resolv.conf',
    rotateCertificates: true,
    shutdownGracePeriod: `${SHUTDOWN_SECONDS}s`,
    shutdownGracePeriodCriticalPods: '15s',
    staticPodPath: NODE_PATHS.staticPods,
    volumePluginDir: NODE_PATHS.volumePlugins,
  };
  return toYaml(patched(usual, cluster.kubeletConfig));
}

/** The flags in which nodes differ. The spec allows no character in them that systemd would act on. */
export function nodeFlags({ name, ip, labels, taints }: ClusterNode): string {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return flags({
    'hostname-override': name,
    ...(ip && { 'node-ip': ip }),
    ...(pairs.length > 0 && { 'node-labels': pairs.join() }),
    ...(taints.length > 0 && { 'register-with-taints': taints.map(formatTaint).join() }),
  }).join(' ');
}

export function kubeletUnit(ownFlags: string): string {
  const shared = flags({
    config: NODE_PATHS.kubeletConfig,
    'bootstrap-kubeconfig': NODE_PATHS.bootstrapKubeconfig,
    kubeconfig: NODE_PATHS.kubeletKubeconfig,
    'cert-dir': NODE_PATHS.kubeletCertificates,
  });
  return `[Unit]
Description=Kubernetes node agent
Wants=containerd.service network-online.target ${INSTALL_UNIT}
After=containerd.service network-online.target ${INSTALL_UNIT}
StartLimitIntervalSec=0

[Service]
ExecStartPre=/bin/mkdir -p ${NODE_PATHS.staticPods} ${NODE_PATHS.cniConfig} ${NODE_PATHS.volumePlugins}
ExecStart=${NODE_PATHS.programs}/kubelet ${shared.join(' ')} ${ownFlags}
Restart=always
RestartSec=5
`;
}

export const KUBELET_PATH_UNIT = `[Unit]
Description=Start the kubelet once it has a kubeconfig

[Path]
PathExists=${NODE_PATHS.bootstrapKubeconfig}

[Install]
WantedBy=multi-user.target
`;

/** It does not remain active, so each start of the kubelet runs it first, and so picks up a new version. */
export const KUBELET_INSTALL_UNIT = `[Unit]
Description=Fetch the kubelet and the CNI plugins
Wants=network-online.target
After=network-online.target

[Service]
Type=oneshot
ExecStart=/bin/sh ${NODE_PATHS.installScript}
Restart=on-failure
RestartSec=10

[Install]
WantedBy=multi-user.target
`;

/**
 * The server checks each file against its publisher. The node checks it again, against a sum that it gets the way it got
 * this script: a sum written in here would be no harder to forge, and would need the network in order to render.
 */
export function installScript({ httpEndpoint, kubernetesVersion, cniPluginsVersion }: Cluster): string {
  const { programs, cniPlugins } = NODE_PATHS;
  const arch = `\${arch}`;
  return `#!/bin/sh
set -eu
wanted='${kubernetesVersion} ${cniPluginsVersion}'
stamp=${programs}/.kubelet-installed
if [ -e "$stamp" ] && [ "$(cat "$stamp")" = "$wanted" ]; then exit 0; fi

case "$(uname -m)" in
  x86_64) arch=amd64 ;;
  aarch64) arch=arm64 ;;
  *) echo "There is no kubelet for $(uname -m)." >&2; exit 1 ;;
esac

work=${programs}/.kubelet-download
mkdir -p "$work" ${cniPlugins}
trap 'rm -rf "$work"' EXIT

download() {
  curl --fail --silent --show-error --globoff --retry 20 --retry-delay 5 --speed-limit 1 --speed-time 300 \\
    --output "$2" "${httpEndpoint}/assets/$1"
}

fetch() {
  download "$1${CHECKSUM_SUFFIX}" "$work/sum"
  download "$1" "$work/$2"
  echo "$(head -c 64 "$work/sum")  $work/$2" | sha256sum --check --strict --quiet
}

fetch "${kubeletPath(kubernetesVersion, arch)}" kubelet
fetch "${cniPluginsPath(cniPluginsVersion, arch)}" cni-plugins.tgz
tar -xzf "$work/cni-plugins.tgz" --no-same-owner -C ${cniPlugins}
chmod 755 "$work/kubelet"
mv -f "$work/kubelet" ${programs}/kubelet
# /opt may be /var/opt, which some SELinux policies label so that systemd may run nothing there.
chcon -R -t bin_t ${programs}/kubelet ${cniPlugins} 2>/dev/null || true
sync -f ${programs}
echo "$wanted" >"$stamp"
`;
}
