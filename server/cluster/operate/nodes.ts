import type { ClusterNode } from '../cluster.js';
import { deliver, hasJoined, lacks } from './delivering.js';
import { Distrust } from './fleet.js';
import { isReady } from './live-objects.js';
import { planNode } from './node-plan.js';
import type { Survey } from './node-scripts.js';
import type { Operation } from './operation.js';
import { createReadinessCheck, withKubeletError } from './readiness.js';
import { NotYet, orNotYet, pause, persist } from './waiting.js';

/** How far the rest of the cluster is. */
export interface Stage {
  /** The API answers, and lets a token's holder join. */
  admits: boolean;
  /** No controller waits for a restart. A kubelet must not be newer than the API servers. */
  updated: boolean;
  /** The user's kubeconfig holds a bootstrap token, with which nothing can be made or read. */
  blind: boolean;
}

/** The API is asked each second, and the node itself only this often. */
const SURVEY_MS = { reached: 10_000, unreached: 3000 };
const WATCH_MS = { api: 5000, ssh: 30_000 };

/** Gives a node what it lacks, and waits until it is Ready. A controller must have been converged. Throws Distrust. */
export async function settleNode(operation: Operation, node: ClusterNode, stage: Stage): Promise<void> {
  const plan = planNode(operation.directory, operation.cluster, node);
  const checkReady = createReadinessCheck(operation, plan);
  let survey: Survey | NotYet;
  let nextSurvey = 0;

  async function supply(seen: Survey): Promise<void> {
    const missing = plan.files.filter((file) => lacks(seen, file));
    if (!hasJoined(seen) && !stage.blind) await operation.registerToken();
    if (hasJoined(seen) && missing.length > 0 && !stage.updated)
      throw new NotYet('its update comes after the controllers');
    if (!(await deliver(operation, plan, seen, missing))) return;
    nextSurvey = 0;
    throw new NotYet('its kubelet is starting');
  }

  const outcome = await persist(operation, node.name, async () => {
    if (Date.now() >= nextSurvey) {
      survey = await orNotYet(operation.fleet.survey(plan));
      nextSurvey = Date.now() + (survey instanceof NotYet ? SURVEY_MS.unreached : SURVEY_MS.reached);
    }
    if (survey instanceof NotYet) throw survey;
    if (!stage.admits) throw new NotYet('it joins once the API is up');
    if (node.role === 'worker') await supply(survey);
    if (!stage.blind) return checkReady(survey);
    if (hasJoined(survey)) return 'joined; a bootstrap token cannot see whether it is Ready';
    throw new NotYet(withKubeletError('its kubelet has no certificate yet', survey));
  });
  operation.progress.done(node.name, outcome);
}

/** Settles a worker, and does so again whenever it is no longer Ready, until the operation is stopped. */
export async function keepWorker(operation: Operation, node: ClusterNode, stage: Stage): Promise<never> {
  const { progress, signal } = operation;
  const isWell = async () => {
    const nodes = stage.blind ? undefined : await orNotYet(operation.liveNodes());
    return nodes instanceof NotYet || isReady(nodes?.get(node.name));
  };
  for (;;) {
    await settleNode(operation, node, stage).catch((thrown) => {
      if (!(thrown instanceof Distrust)) throw thrown;
      progress.waits(node.name, thrown.reason);
      return pause(signal, WATCH_MS.ssh);
    });
    do await pause(signal, stage.blind ? WATCH_MS.ssh : WATCH_MS.api);
    while (await isWell());
  }
}
