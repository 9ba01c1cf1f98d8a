// Brings the controllers to what the folder holds: new ones all at once, running ones one at a time.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { controllersOf } from '../cluster.js';
import { checkLeaves } from '../credentials.js';
import type { NodeFile } from '../node/delivery.js';
import { KUBELET_UNIT } from '../node/kubelet.js';
import { CHECKSUM_ANNOTATION } from '../objects.js';
import { writePrivate } from '../private-files.js';
import { deliver, hasExpired, hasJoined, lacks } from './delivering.js';
import { asNewcomer, makeRoom } from './etcd-members.js';
import { type LivePod, podError, SYSTEM } from './live-objects.js';
import { type NodePlan, planNode } from './node-plan.js';
import { KUBELET_CERTIFICATE, restartScript, type Survey } from './node-scripts.js';
import type { Operation } from './operation.js';
import { withKubeletError } from './readiness.js';
import { type ControllerState, nextTurn } from './rollout.js';
import { NotYet, orNotYet, pause } from './waiting.js';

/** Is there once etcd has had a majority, and so holds something that can be lost. */
const ESTABLISHED = 'state/etcd-established';
/** A probe may fail once on a busy machine, and that must not lead to a restart out of turn. */
const LOOKS_AT_THE_SICK = 3;
const ETCD_FILE = /\/etcd(?:\/|\.yaml$)/;

interface Controller extends ControllerState {
  plan: NodePlan;
  survey?: Survey;
  missing: NodeFile[];
  /** It has neither etcd's pod nor its data. */
  blank: boolean;
  /** Why it is not settled. */
  trouble?: string | undefined;
}

type Mirrors = Map<string, LivePod> | NotYet;

/** From the node's own probes and logs, and from the API's copies of its static pods. */
export function podTrouble({ node, pods }: NodePlan, survey: Survey, mirrors?: Mirrors): string | undefined {
  const mirrorOf = (name: string) => (mirrors instanceof Map ? mirrors.get(`${name}-${node.name}`) : undefined);
  for (const { name } of pods) {
    const [seen, mirror] = [survey.pods.get(name), mirrorOf(name)];
    if (seen?.healthy) continue;
    const cause = seen?.log || (mirror && podError(mirror));
    return cause ? `${name} is not healthy: ${cause}` : withKubeletError(`${name} has not started`, survey);
  }
  if (!mirrors) return undefined;
  // The API's copy can lag by more than a minute, and the times of files can be fooled by a clock that was set back.
  const runsItsFile = (name: string) =>
    survey.started.has(name) ||
    mirrorOf(name)?.metadata.annotations?.[CHECKSUM_ANNOTATION] === survey.pods.get(name)?.revision;
  const old = pods.find(({ name }) => !runsItsFile(name));
  return old && `${old.name} is yet to be restarted`;
}

function assess(plan: NodePlan, survey: Survey | NotYet, mirrors: Mirrors, justUpdated: boolean): Controller {
  const { name } = plan.node;
  if (survey instanceof NotYet) {
    const no = {
      current: false,
      useless: false,
      etcdHealthy: false,
      apiHealthy: false,
      restarting: false,
      settled: false,
    };
    return { name, plan, reachable: false, missing: [], blank: false, trouble: survey.message, ...no };
  }
  const missing = plan.files.filter((file) => lacks(survey, file) && lacks(survey, asNewcomer(file)));
  const trouble = podTrouble(plan, survey, mirrors);
  const runsOldPod = [...survey.pods].some(([pod, { revision }]) => {
    const mirror = mirrors instanceof Map ? mirrors.get(`${pod}-${name}`) : undefined;
    return !survey.started.has(pod) && mirror && mirror.metadata.annotations?.[CHECKSUM_ANNOTATION] !== revision;
  });
  const expired = [...survey.certificates].some(([path, each]) => path !== KUBELET_CERTIFICATE && hasExpired(each));
  return {
    ...{ name, plan, survey, missing, trouble, reachable: true },
    current: missing.length === 0,
    blank: !survey.hasEtcdData && !survey.pods.has('etcd'),
    useless: survey.pods.size === 0 || expired,
    etcdHealthy: survey.pods.get('etcd')?.healthy ?? false,
    apiHealthy: survey.pods.get('kube-apiserver')?.healthy ?? false,
    restarting: runsOldPod || (justUpdated && trouble !== undefined),
    settled: trouble === undefined,
  };
}

/** Resolves once all are healthy. `onUpdated` is called when none is left to restart. */
export async function convergeControllers(operation: Operation, onUpdated = () => {}): Promise<void> {
  const { api, cluster, directory, fleet, progress, signal } = operation;
  checkLeaves(directory, cluster);
  const plans = controllersOf(cluster).map((node) => planNode(directory, cluster, node));
  const updated = new Set<string>();
  const hurried = new Set<string>();
  let decision = { names: '', times: 0 };

  /** Blank members that made a majority of their own would start an empty cluster beside the real one. */
  async function filesFor(controller: Controller, all: readonly Controller[]): Promise<NodeFile[]> {
    // An API server that is stopped together with its etcd hangs until it is killed, and holds up the kubelet.
    const first = controller.missing.filter(({ path }) => !ETCD_FILE.test(path));
    if (controller.apiHealthy && !controller.useless && first.length > 0) return first;
    if (!controller.blank || !existsSync(join(directory, ESTABLISHED))) return controller.missing;
    const helper = all.find(({ etcdHealthy }) => etcdHealthy);
    if (!helper) throw new NotYet('it has lost its etcd data, and the others have no majority to take it back with');
    if (await makeRoom(fleet, helper.plan, controller.plan)) progress.did(controller.name, 'replaced its etcd member');
    return controller.missing.map(asNewcomer);
  }

  /** A kubelet that was turned away while the API came up would wait a minute or two before it tried again. */
  async function letJoin({ name, plan, survey, apiHealthy }: Controller): Promise<void> {
    if (!survey || hasJoined(survey)) return;
    await operation.registerToken();
    if (!apiHealthy || hurried.has(name)) return;
    hurried.add(name);
    await fleet.run(plan, restartScript(plan));
  }

  async function tend(controller: Controller, all: readonly Controller[], mayUpdate: boolean, held?: string) {
    const { name, plan, survey, current, trouble } = controller;
    if (!survey || (!current && trouble && updated.has(name))) throw new NotYet(trouble);
    if (!current && !mayUpdate) {
      // Its own kubelet may be what the others wait for, unless it has yet to be given anything to run.
      if (!controller.useless) await deliver(operation, plan, survey, []);
      throw new NotYet(held ?? trouble);
    }
    const files = current ? [] : await filesFor(controller, all);
    // A kubelet that has had no API since it started cannot unmount a pod's volumes, and so never replaces the pod.
    const restarting = (file: NodeFile) => (controller.apiHealthy ? file : { ...file, restarts: [KUBELET_UNIT] });
    const delivered = await deliver(operation, plan, survey, files.map(restarting));
    if (files.length > 0 && !controller.useless) updated.add(name);
    if (delivered || trouble) throw new NotYet(delivered ? 'its pods are starting' : trouble);
    if (!hasJoined(survey)) throw new NotYet(withKubeletError('its kubelet has no certificate yet', survey));
    progress.done(name, 'its control plane is healthy');
  }

  for (; ; await pause(signal)) {
    const surveys = await Promise.all(plans.map((plan) => orNotYet(fleet.survey(plan))));
    const isApiWorthAsking = surveys.some(
      (each) => !(each instanceof NotYet) && each.pods.get('kube-apiserver')?.healthy,
    );
    const pods = isApiWorthAsking
      ? await orNotYet(api.list<LivePod>(`${SYSTEM}/pods`, { labelSelector: 'tier=control-plane' }))
      : new NotYet('no API server is healthy yet');
    const mirrors = pods instanceof NotYet ? pods : new Map(pods.map((pod) => [pod.metadata.name, pod]));
    const all = plans.map((plan, index) =>
      assess(plan, surveys[index] as Survey | NotYet, mirrors, updated.has(plan.node.name)),
    );

    if (all.every(({ blank }) => blank)) rmSync(join(directory, ESTABLISHED), { force: true });
    if (all.some(({ etcdHealthy }) => etcdHealthy)) await writePrivate(directory, ESTABLISHED, '');
    if (mirrors instanceof Map) await Promise.all(all.map((each) => orNotYet(letJoin(each))));

    const { update, held } = nextTurn(all);
    decision = { names: update.join(), times: update.join() === decision.names ? decision.times + 1 : 1 };
    const mayUpdate = ({ name, useless, settled }: Controller) =>
      update.includes(name) && (useless || settled || decision.times >= LOOKS_AT_THE_SICK);
    const outcomes = await Promise.all(
      all.map((each) => orNotYet(tend(each, all, mayUpdate(each), update.includes(each.name) ? undefined : held))),
    );
    for (const [index, outcome] of outcomes.entries()) {
      if (outcome) progress.waits(all[index]?.name ?? '', outcome.message);
    }
    if (all.every(({ reachable, current, restarting }) => !reachable || (current && !restarting))) onUpdated();
    if (!outcomes.some(Boolean)) return;
  }
}
