import { posix } from 'node:path';
import { count } from '../../source/count.js';
import { Fault } from '../../source/diagnostic.js';
import { AUTHORITIES } from '../certificate-plan.js';
import { type ClusterNode, controllersOf, ETCD_PORTS, hostOf } from '../cluster.js';
import { listCertificates } from '../credentials.js';
import { LAYOUT } from '../directory.js';
import { readPrivate } from '../private-files.js';
import { createApi } from './api.js';
import { podTrouble } from './controllers.js';
import { lacks } from './delivering.js';
import { Distrust } from './fleet.js';
import type { LiveNode } from './live-objects.js';
import { type NodePlan, planNode } from './node-plan.js';
import { KUBELET_CERTIFICATE, type Survey } from './node-scripts.js';
import type { Operation } from './operation.js';
import { whyNotReady } from './readiness.js';
import { NotYet } from './waiting.js';

export interface NodeStatus {
  name: string;
  role: string;
  state: 'Ready' | 'NotReady' | 'NotJoined' | 'Unknown';
  version?: string | undefined;
  detail?: string | undefined;
}

export interface CertificateStatus {
  name: string;
  /** Set for a copy on a controller that is not the folder's. */
  node?: string;
  expires: string;
  daysLeft: number;
}

export interface Status {
  cluster: string;
  healthy: boolean;
  api: { url: string; healthy: boolean; detail?: string | undefined };
  nodes: NodeStatus[];
  etcd: { name: string; healthy: boolean; detail?: string | undefined }[];
  certificates: CertificateStatus[];
  problems: string[];
}

const DAY_MS = 24 * 60 * 60 * 1000;
const LEAST_DAYS = 30;

/** The result, or the error that says why there is none. */
const orWhyNot = <T>(work: Promise<T>): Promise<T | Error> =>
  work.catch((thrown) => (thrown instanceof NotYet || thrown instanceof Fault ? thrown : Promise.reject(thrown)));

function dated(name: string, expires: Date): CertificateStatus {
  return { name, expires: expires.toISOString(), daysLeft: Math.floor((expires.getTime() - Date.now()) / DAY_MS) };
}

/** After a renewal that was cut short, the folder's certificates are newer than those in use. */
function ownCertificates({ node, files }: NodePlan, survey: Survey): CertificateStatus[] {
  const isOwn = (path: string) => !files.some((file) => file.path === path && !lacks(survey, file));
  return [...survey.certificates]
    .filter(([path]) => isOwn(path))
    .map(([path, { validTo }]) => {
      const name = path === KUBELET_CERTIFICATE ? 'kubelet' : posix.basename(path, '.crt');
      return { ...dated(name, new Date(validTo)), node: node.name };
    });
}

function nodeStatus({ name, role }: ClusterNode, nodes: Map<string, LiveNode> | Error): NodeStatus {
  if (nodes instanceof Error) return { name, role, state: 'Unknown' };
  const live = nodes.get(name);
  if (!live) return { name, role, state: 'NotJoined', detail: 'run "cluster bootstrap"' };
  const detail = whyNotReady(live);
  return { name, role, state: detail ? 'NotReady' : 'Ready', version: live.status?.nodeInfo?.kubeletVersion, detail };
}

/** Asks the member's own port, for when SSH does not lead to it. */
async function etcdTrouble({ directory, signal }: Operation, node: ClusterNode): Promise<string | undefined> {
  const client = 'apiserver-etcd-client';
  const credentials = {
    cert: readPrivate(directory, LAYOUT.certificate(client)),
    key: readPrivate(directory, LAYOUT.key(client)),
  };
  const access = {
    file: LAYOUT.certificate(client),
    server: `https://${hostOf(node)}:${ETCD_PORTS.client}`,
    ca: readPrivate(directory, LAYOUT.certificate('etcd-ca')),
    credentials: async () => credentials,
  };
  const answer = await orWhyNot(createApi({ access, signal }).get<{ health: string }>('/health'));
  if (answer instanceof Error) return answer.message;
  return answer?.health === 'true' ? undefined : 'it says that it is not healthy';
}

async function examine(operation: Operation, node: ClusterNode) {
  const plan = planNode(operation.directory, operation.cluster, node);
  const survey = await orWhyNot(operation.fleet.survey(plan));
  if (survey instanceof Error) {
    const problems = survey instanceof Distrust ? [survey.message] : [];
    return { etcd: await etcdTrouble(operation, node), detail: survey.message, certificates: [], problems };
  }
  const only = (isEtcd: boolean) => ({ ...plan, pods: plan.pods.filter(({ name }) => (name === 'etcd') === isEtcd) });
  const detail = podTrouble(only(false), survey);
  const problems = detail ? [`${node.name}: ${detail}`] : [];
  return { etcd: podTrouble(only(true), survey), detail, certificates: ownCertificates(plan, survey), problems };
}

function expiryProblem({ name, node, daysLeft }: CertificateStatus): string[] {
  // A kubelet renews its own, though as late as a tenth of its life before the end.
  if (daysLeft >= (name === 'kubelet' ? 0 : LEAST_DAYS)) return [];
  const when = daysLeft < 0 ? 'has expired' : `expires in ${count(daysLeft, 'day')}`;
  const remedy = AUTHORITIES.some((each) => each === name) ? 'a CA cannot be renewed' : 'run "cluster renew"';
  return [`the certificate ${name}${node ? ` on ${node}` : ''} ${when}: ${remedy}`];
}

/** Changes nothing, and needs neither the API nor any node to answer. */
export async function readStatus(operation: Operation): Promise<Status> {
  const { cluster, directory } = operation;
  const [live, controllers] = await Promise.all([
    orWhyNot(operation.liveNodes()),
    Promise.all(controllersOf(cluster).map(async (node) => ({ name: node.name, ...(await examine(operation, node)) }))),
  ]);
  const api = {
    url: cluster.apiUrl,
    healthy: live instanceof Map,
    detail: live instanceof Error ? live.message : undefined,
  };
  const nodes = cluster.nodes.map((node) => {
    const status = nodeStatus(node, live);
    return { ...status, detail: status.detail ?? controllers.find(({ name }) => name === node.name)?.detail };
  });
  const etcd = controllers.map(({ name, etcd: detail }) => ({ name, healthy: !detail, detail }));
  const certificates = [
    ...listCertificates(directory, cluster).map(({ name, expires }) => dated(name, expires)),
    ...controllers.flatMap((each) => each.certificates),
  ];
  const problems = [
    ...(api.healthy ? [] : [`the API: ${api.detail}`]),
    ...nodes.flatMap(({ name, state }) => (state === 'NotReady' || state === 'NotJoined' ? `${name} is ${state}` : [])),
    ...etcd.flatMap(({ name, healthy }) => (healthy ? [] : `etcd is not healthy on ${name}`)),
    ...controllers.flatMap((each) => each.problems),
    ...certificates.flatMap(expiryProblem),
  ];
  return { cluster: cluster.name, healthy: problems.length === 0, api, nodes, etcd, certificates, problems };
}
