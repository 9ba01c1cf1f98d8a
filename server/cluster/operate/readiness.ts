import { hasJoined } from './delivering.js';
import { conditionOf, type LiveNode, type LivePod, NODES, podError } from './live-objects.js';
import { marksPatch } from './node-marks.js';
import type { NodePlan } from './node-plan.js';
import { restartScript, type Survey } from './node-scripts.js';
import type { Operation } from './operation.js';
import { NotYet, shared } from './waiting.js';

/** After this long, a kubelet that has a certificate and no Node is taken to have had it deleted. */
const REGISTRATION_MS = 60_000;
/** How long a CNI from `resources` or a snippet gets to show itself. */
const OWN_NETWORK_MS = 60_000;
const POD_CHECK_MS = 10_000;
const NO_NETWORK = /NetworkPluginNotReady/;

export const withKubeletError = (why: string, { kubeletError }: Survey) =>
  kubeletError ? `${why}; the kubelet's last error: ${kubeletError}` : why;

export function whyNotReady(live: LiveNode): string | undefined {
  const ready = conditionOf(live, 'Ready');
  return ready?.status === 'True' ? undefined : (ready?.message ?? 'its kubelet has not reported yet');
}

/** The check brings the node's labels and taints up to date, and throws NotYet until it is Ready. It gives what to say. */
export function createReadinessCheck(operation: Operation, plan: NodePlan): (survey: Survey) => Promise<string> {
  const { api, cluster, fleet, progress } = operation;
  const { node } = plan;
  let unregisteredSince: number | undefined;
  let networklessSince: number | undefined;
  let patchedVersion: string | undefined;

  const podTrouble = shared(POD_CHECK_MS, async () => {
    const pods = await api.list<LivePod & { spec: { hostNetwork?: boolean } }>('/api/v1/pods', {
      fieldSelector: `spec.nodeName=${node.name}`,
    });
    const failing = pods.find((pod) => pod.spec.hostNetwork && podError(pod));
    return failing && `the pod ${failing.metadata.name} fails: ${podError(failing)}`;
  });

  async function awaitRegistration(survey: Survey): Promise<never> {
    if (!hasJoined(survey)) throw new NotYet(withKubeletError('its kubelet has no certificate yet', survey));
    unregisteredSince ??= Date.now();
    if (Date.now() - unregisteredSince > REGISTRATION_MS) {
      await fleet.run(plan, restartScript(plan));
      progress.did(node.name, 'restarted its kubelet, which registers only when it starts');
      unregisteredSince = Infinity;
    }
    throw new NotYet(withKubeletError('its kubelet has not registered', survey));
  }

  return async (survey) => {
    const live = (await operation.liveNodes()).get(node.name) ?? (await awaitRegistration(survey));
    const marks = marksPatch(node, live);
    if (marks && live.metadata.resourceVersion !== patchedVersion) {
      await api.merge(`${NODES}/${node.name}`, marks.patch);
      patchedVersion = live.metadata.resourceVersion;
      if (marks.changes) progress.did(node.name, 'updated its labels and taints');
    }
    // A Node stays Ready for most of a minute after its machine has gone down.
    if (live.status?.nodeInfo?.bootID !== survey.bootId)
      throw new NotYet(withKubeletError('its kubelet has not reported since the machine booted', survey));
    const why = whyNotReady(live);
    if (!why) return 'Ready';
    if (!NO_NETWORK.test(why)) throw new NotYet(withKubeletError(`it is not Ready: ${why}`, survey));
    networklessSince ??= Date.now();
    if (cluster.networking === 'none' && !cluster.kubeconfig && Date.now() - networklessSince > OWN_NETWORK_MS)
      return 'joined; it will be Ready once you install a pod network';
    throw new NotYet(
      `it has no pod network yet${await podTrouble().then((trouble) => (trouble ? `: ${trouble}` : ''))}`,
    );
  };
}
