import { count } from '../../source/count.js';
import type { NodeFile } from '../node/delivery.js';
import { KUBELET_UNIT } from '../node/kubelet.js';
import { NODE_PATHS } from '../node/paths.js';
import type { NodePlan } from './node-plan.js';
import { deliveryScript, digestOf, KUBELET_CERTIFICATE, type Survey } from './node-scripts.js';
import type { Operation } from './operation.js';

export const lacks = (survey: Survey, { path, contents }: NodeFile) => survey.digests.get(path) !== digestOf(contents);

export const hasExpired = ({ validTo }: { validTo: string }) => Date.parse(validTo) < Date.now();

export function hasJoined(survey: Survey): boolean {
  const certificate = survey.certificates.get(KUBELET_CERTIFICATE);
  // Without the kubeconfig, whose token it no longer needs, the kubelet would not be started.
  return certificate !== undefined && !hasExpired(certificate) && survey.digests.has(NODE_PATHS.bootstrapKubeconfig);
}

/** Sends the files, and a token if the node needs one. Says whether there was anything to send. */
export async function deliver(operation: Operation, plan: NodePlan, survey: Survey, files: readonly NodeFile[]) {
  const joinFiles = hasJoined(survey)
    ? []
    : plan.joinFiles(await operation.token()).filter((file) => lacks(survey, file));
  const all = [...files, ...joinFiles];
  if (all.length === 0) return false;
  // A kubelet reads its token only when it starts.
  const restarts = new Set([...files.flatMap((file) => file.restarts ?? []), ...joinFiles.map(() => KUBELET_UNIT)]);
  await operation.fleet.run(plan, deliveryScript(plan, all, [...restarts]));
  const counted = count(files.length, 'file');
  const what = [files.length > 0 && counted, joinFiles.length > 0 && 'a token to join with'].filter(Boolean);
  operation.progress.did(plan.node.name, `delivered ${what.join(' and ')}`);
  return true;
}
