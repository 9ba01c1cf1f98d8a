/** Where things are on a node. /usr is read-only on both operating systems, so programs go under /opt. */
export const NODE_PATHS = {
  /** Holds nodeMark(). Only a node's own config writes it, and so never an installer's. */
  mark: '/etc/firesteel/node',
  /** Holds the token. The kubelet starts when it appears. */
  bootstrapKubeconfig: '/etc/kubernetes/kubeconfig',
  kubeletKubeconfig: '/var/lib/kubelet/kubeconfig',
  kubeletCertificates: '/var/lib/kubelet/pki',
  kubeletConfig: '/etc/kubernetes/kubelet.yaml',
  clientCa: '/etc/kubernetes/ca.crt',
  installScript: '/etc/kubernetes/install-kubelet',
  staticPods: '/etc/kubernetes/manifests',
  /** Holds a folder for each static pod. */
  secrets: '/etc/kubernetes/pki',
  etcdData: '/var/lib/etcd',
  units: '/etc/systemd/system',
  programs: '/opt/bin',
  cniPlugins: '/opt/cni/bin',
  cniConfig: '/etc/cni/net.d',
  volumePlugins: '/var/lib/kubelet/volumeplugins',
};

export const nodeMark = (clusterName: string, nodeName: string) => `${clusterName}/${nodeName}\n`;
