import type { Cluster } from './cluster.js';

export const KUBERNETES_VERSION = 'v1.34.3';
export const CNI_PLUGINS_VERSION = 'v1.8.0';

/** One with no tag follows the cluster's version of Kubernetes. */
const IMAGES = {
  etcd: 'registry.k8s.io/etcd:3.6.5-0',
  'kube-apiserver': 'registry.k8s.io/kube-apiserver',
  'kube-controller-manager': 'registry.k8s.io/kube-controller-manager',
  'kube-scheduler': 'registry.k8s.io/kube-scheduler',
  'kube-proxy': 'registry.k8s.io/kube-proxy',
  coredns: 'registry.k8s.io/coredns/coredns:v1.12.1',
  'metrics-server': 'registry.k8s.io/metrics-server/metrics-server:v0.8.0',
  flannel: 'ghcr.io/flannel-io/flannel:v0.27.4',
  'flannel-cni-plugin': 'ghcr.io/flannel-io/flannel-cni-plugin:v1.8.0-flannel1',
  cilium: 'quay.io/cilium/cilium:v1.18.9',
  'cilium-operator': 'quay.io/cilium/operator-generic:v1.18.9',
};

export type ImageName = keyof typeof IMAGES;
export const IMAGE_NAMES = Object.keys(IMAGES) as ImageName[];

export function imageOf(cluster: Cluster, name: ImageName): string {
  const usual = IMAGES[name];
  return cluster.images[name] ?? (usual.includes(':') ? usual : `${usual}:${cluster.kubernetesVersion}`);
}
