// What a cluster that runs cannot change in place.
import { type Cluster, controllersOf, hostOf } from '../cluster.js';
import { minorOf, type Spec } from '../spec/parse.js';

const REBUILD =
  'Change it back. Or, if no node was bootstrapped yet or you will reinstall them all, render with --rebuild.';
const NEW_CLUSTER =
  'Change it back, or render a cluster of another name into another --out, and move the workloads there.';

/** Each field, how to read it, and what holds it fast. */
const FROZEN: [field: string, read: (cluster: Cluster) => string, reason: string][] = [
  ['pod_cidr', ({ podCidr }) => podCidr, 'each node keeps the range that it was given'],
  ['service_cidr', ({ serviceCidr }) => serviceCidr, 'each Service keeps its address'],
  ['kube_dns_service_ip', ({ dnsServiceIp }) => dnsServiceIp, 'each running pod keeps the address of its DNS server'],
  [
    'cluster_domain_suffix',
    ({ domainSuffix }) => domainSuffix,
    "it is in each pod's resolver and each service account's token",
  ],
  ['networking', ({ networking }) => networking, 'two pod networks would fight over each node'],
  ['k8s_domain_name', ({ apiHost }) => apiHost, 'each kubelet that has joined keeps using it'],
];

const membersOf = (cluster: Cluster) =>
  controllersOf(cluster)
    .map((node) => `${node.name} at ${hostOf(node)}`)
    .sort();

function checkRunning(before: Cluster, { cluster, place }: Spec): void {
  for (const [field, read, reason] of FROZEN) {
    const followsRange = field === 'kube_dns_service_ip' && before.serviceCidr !== cluster.serviceCidr;
    if (read(before) === read(cluster) || followsRange) continue;
    place
      .at(field)
      .refuse(`${field} cannot change in place from ${read(before)} to ${read(cluster)}: ${reason}`, REBUILD);
  }
  if (membersOf(before).join() !== membersOf(cluster).join()) {
    place
      .at('controllers')
      .refuse(`the controllers cannot change in place: etcd's members are ${membersOf(before).join(', ')}`, REBUILD);
  }
  const [from, to] = [before.kubernetesVersion, cluster.kubernetesVersion];
  const step = minorOf(to) - minorOf(from);
  if (step < 0 || step > 1) {
    const hint = `Write "kubernetes_version": "${from}"; to upgrade, go to v1.${minorOf(from) + 1} first. To start afresh, render with --rebuild.`;
    place.at('kubernetes_version').refuse(`Kubernetes cannot go from ${from} to ${to} in place`, hint);
  }
}

/** Adds an error to the spec's findings for each change that the cluster as it was rendered `before` cannot take. */
export function checkChanges(before: Cluster, spec: Spec, isRebuilt: boolean): void {
  const { cluster, place } = spec;
  if (before.name !== cluster.name) {
    place
      .at('cluster_name')
      .refuse(
        `--out holds the keys of the cluster "${before.name}"`,
        `Give "${cluster.name}" an --out of its own, or change the name back.`,
      );
  } else if (Boolean(before.kubeconfig) !== Boolean(cluster.kubeconfig)) {
    place
      .at('kubeconfig')
      .refuse(`this cluster was rendered ${before.kubeconfig ? 'with' : 'without'} "kubeconfig"`, NEW_CLUSTER);
  } else if (cluster.kubeconfig) {
    if (isRebuilt || before.apiUrl === cluster.apiUrl) return;
    const hint =
      'Switch its context back. Or, to have the workers join there when they start afresh, render with --rebuild.';
    place
      .at('kubeconfig')
      .refuse(`it now leads to ${cluster.apiUrl}, and the workers are those of ${before.apiUrl}`, hint);
  } else {
    if (before.keyType !== cluster.keyType) {
      place
        .at('key_type')
        .refuse(`key_type cannot change: the cluster's keys are ${before.keyType}, and are always kept`, NEW_CLUSTER);
    }
    if (!isRebuilt) checkRunning(before, spec);
  }
}
