import { isIPv4 } from 'node:net';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { KUBERNETES_RELEASE } from '../../model/os.js';
import { osOf } from '../../model/profile.js';
import { isPublicKey, keyDiagnostic } from '../../model/ssh-key.js';
import { attempt, type Diagnostic, Fault, isError } from '../../source/diagnostic.js';
import { type JsonObject, jsonLocator } from '../../source/json.js';
import type { SourceFile } from '../../source/source-file.js';
import { API_PORT, type Cluster } from '../cluster.js';
import type { Discovery } from '../discovery.js';
import { CNI_PLUGINS_VERSION, KUBERNETES_VERSION } from '../images.js';
import { readKubeconfig } from '../kubeconfig.js';
import { readFields } from './document.js';
import { checkOutside, checkRoomForNodes, dnsName, networksOf } from './networks.js';
import { nodesOf } from './nodes.js';
import { Place } from './place.js';
import type { ClusterFields } from './schema.js';

const CLUSTER_NAME = /^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/;
const IMAGE = /^[a-z0-9][\w.:/@-]*$/i;
/** The first release whose kube-proxy has nftables without a feature gate. */
const OLDEST_MINOR = 31;

export interface Spec {
  cluster: Cluster;
  /** Where each of the cluster's nodes is written. */
  nodePlaces: Place[];
  /** The whole spec. Its findings are warnings. */
  place: Place;
  fields: ClusterFields;
}

/** A path as the spec gives it: from the spec's own folder, or from the home folder. */
export const pathFrom = (folder: string, path: string) => resolve(folder, path.replace(/^~(?=\/)/, homedir()));

/** An app with a slash is a folder. */
export const appPath = (folder: string, app: string) => (app.includes('/') ? pathFrom(folder, app) : app);

export const minorOf = (version: string) => Number(version.split('.')[1]);

function releaseOf(written: string | undefined, usual: string, place: Place): string {
  const release = (written ?? usual).trim().replace(/^v?/, 'v');
  if (KUBERNETES_RELEASE.test(release)) return release;
  place.refuse(`"${written}" is not a release`, `Write all three numbers, as in "${usual}".`);
  return usual;
}

function endpointOf(text: string, place: Place): string {
  const url = /^https?:\/\//i.test(text.trim()) && URL.canParse(text) ? new URL(text) : undefined;
  // It is written into a shell script that anyone on the LAN can fetch.
  const isPlain = url && !url.username && !url.password && !url.search && !url.hash;
  const endpoint = isPlain ? `${url.origin}${url.pathname}`.replace(/\/+$/, '') : '';
  if (/^[\w.:/~[\]-]+$/.test(endpoint)) return endpoint;
  place.refuse('"http_endpoint" is not a plain http or https URL', 'Write one like http://boot.example.com:8080.');
  return 'http://invalid';
}

function keysOf(written: string[], place: Place): string[] {
  if (written.length === 0) place.refuse('there is no SSH key', "Add one: the nodes' secrets are delivered by SSH.");
  const keys = written.map((key) => key.trim());
  for (const [index, key] of keys.entries()) {
    if (!isPublicKey(key)) place.findings.push(keyDiagnostic(key, place.at(index).location()));
  }
  return [...new Set(keys)];
}

function ownApi({ k8s_domain_name: written, controllers = [] }: ClusterFields, spec: Place) {
  const count = controllers.length;
  if (count === 0) {
    const hint = 'Add one, or name the "kubeconfig" of a cluster that exists.';
    spec.at('controllers').refuse('there are no controllers', hint);
  } else if (count % 2 === 0) {
    spec
      .at('controllers')
      .warn(`etcd on ${count} controllers survives no more failures than on ${count - 1}`, 'Use an odd number.');
  }
  const apiHost = written && (isIPv4(written.trim()) ? written.trim() : dnsName(written));
  if (!apiHost) {
    const message = written ? `"${written}" is neither a DNS name nor an IPv4 address` : '"k8s_domain_name" is missing';
    spec
      .at('k8s_domain_name')
      .refuse(message, 'Write what leads to the controllers, with no scheme or port: api.example.com.');
  }
  return { apiHost: apiHost ?? '', apiUrl: `https://${apiHost}:${API_PORT}` };
}

function existingApi(fields: ClusterFields, kubeconfig: string, spec: Place) {
  if (fields.controllers?.length) {
    spec.at('controllers').refuse('a spec with "kubeconfig" cannot have controllers', 'Keep one of them.');
  }
  const access = attempt(() => readKubeconfig(kubeconfig));
  if (!(access instanceof Fault))
    return { kubeconfig, apiHost: new URL(access.server).hostname, apiUrl: access.server };
  spec
    .at('kubeconfig')
    .refuse(access.message, access.diagnostics[0]?.hint ?? 'Name a kubeconfig that kubectl can use.');
  return { apiHost: '', apiUrl: '' };
}

/** The cluster's own apps come first, and each is named once. */
function appsOf(fields: ClusterFields, networking: Cluster['networking'], folder: string): string[] {
  const own =
    fields.kubeconfig === undefined ? ['kube-proxy', networking, 'coredns'].filter((name) => name !== 'none') : [];
  return [...new Set([...own, ...(fields.apps ?? []).map((app) => appPath(folder, app))])];
}

const byLine = (a: Diagnostic, b: Diagnostic) =>
  (a.file ?? '').localeCompare(b.file ?? '') || (a.line ?? 0) - (b.line ?? 0);

/** Throws a Fault if any finding is an error. */
export function stopAtErrors({ findings }: Place): void {
  if (findings.some(isError)) throw new Fault(findings.filter(isError).sort(byLine));
}

/** Throws a Fault with all that is wrong. */
export function parseSpec(source: SourceFile, discovery: Discovery): Spec {
  const place = new Place(jsonLocator(source));
  const fields = readFields(source, place.locate);
  const specFolder = dirname(resolve(source.name));
  const { cluster_name: name, networking = 'flannel', kubeconfig } = fields;
  if (!CLUSTER_NAME.test(name)) {
    place
      .at('cluster_name')
      .refuse(`"${name}" cannot be a cluster's name`, 'Write up to 63 lower-case letters, digits and hyphens.');
  }
  if (fields.os.name === 'container-linux') {
    place.at('os', 'name').refuse('container-linux is too old to run Kubernetes', 'Use flatcar or fedora-coreos.');
  }
  for (const [component, image] of Object.entries(fields.images ?? {})) {
    if (!IMAGE.test(image))
      place.at('images', component).refuse(`"${image}" is not an image`, 'Write REGISTRY/NAME:TAG.');
  }
  const networks = networksOf(fields, place);
  const nodes = nodesOf(fields, discovery, place);
  const cluster: Cluster = {
    name,
    ...(kubeconfig === undefined
      ? ownApi(fields, place)
      : existingApi(fields, pathFrom(specFolder, kubeconfig), place)),
    httpEndpoint: endpointOf(fields.http_endpoint, place.at('http_endpoint')),
    os: osOf(fields.os, place.locate),
    sshKeys: keysOf(fields.ssh_authorized_keys, place.at('ssh_authorized_keys')),
    kubernetesVersion: releaseOf(fields.kubernetes_version, KUBERNETES_VERSION, place.at('kubernetes_version')),
    cniPluginsVersion: releaseOf(fields.cni_plugins_version, CNI_PLUGINS_VERSION, place.at('cni_plugins_version')),
    ...networks,
    proxyMode: fields.kube_proxy_mode ?? 'iptables',
    networking,
    keyType: fields.key_type ?? 'ecdsa',
    apps: appsOf(fields, networking, specFolder),
    resources: (fields.resources ?? []).map((path) => pathFrom(specFolder, path)),
    specFolder,
    values: (fields.values ?? {}) as JsonObject,
    images: fields.images ?? {},
    kubeletConfig: (fields.kubelet_config ?? {}) as JsonObject,
    kubeProxyConfig: (fields.kube_proxy_config ?? {}) as JsonObject,
    nodes: nodes.map(({ node }) => node),
  };
  if (minorOf(cluster.kubernetesVersion) < OLDEST_MINOR) {
    place
      .at('kubernetes_version')
      .refuse(`Kubernetes ${cluster.kubernetesVersion} is too old`, `Use v1.${OLDEST_MINOR}.0 or later.`);
  }
  // Of a cluster that exists, the spec need not name the ranges.
  if (kubeconfig === undefined) {
    for (const { node, place: here } of nodes) if (node.ip) checkOutside(networks, node.ip, here.at('ip'));
    checkOutside(networks, cluster.apiHost, place.at('k8s_domain_name'));
    checkOutside(networks, new URL(cluster.httpEndpoint).hostname, place.at('http_endpoint'));
    checkRoomForNodes(networks, nodes.length, place.at('pod_cidr'));
  }
  stopAtErrors(place);
  return { cluster, nodePlaces: nodes.map((each) => each.place), place, fields };
}
