import { isDeepStrictEqual } from 'node:util';
import { fault } from '../../source/diagnostic.js';
import { inApplyOrder, type KubeObject } from '../objects.js';
import { type Api, FORBIDDEN, NOT_FOUND, Refusal } from './api.js';
import { createKinds, describe, type Kinds, type Reference } from './kinds.js';
import { conditionOf, type LiveObject } from './live-objects.js';
import { NotYet, persist, type Run } from './waiting.js';

export interface Applier extends Run {
  api: Api;
  kinds: Kinds;
}

export const createApplier = (run: Run, api: Api): Applier => ({ ...run, api, kinds: createKinds(api) });

/** How long an operator that was just applied gets to make the definitions and namespaces that later objects need. */
const GRACE_MS = 90_000;
/** These could block the objects after them, for as long as the pods behind them are not up. */
const LAST_KINDS = ['APIService', 'MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'];
const WORKLOAD_KINDS = ['Deployment', 'DaemonSet', 'StatefulSet', 'Job', 'Pod'];
export const DEFINITION = 'CustomResourceDefinition';

export const referenceTo = ({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): Reference => ({
  apiVersion,
  kind,
  name,
  namespace,
});

/** Custom resources stay behind a webhook that was written before them, since it may be there to complete them. */
function ordered(objects: readonly KubeObject[]): KubeObject[] {
  const isBuiltIn = ({ apiVersion }: KubeObject) => /^(?:[^./]+\/|[^/]+\.k8s\.io\/)?[^/]+$/.test(apiVersion);
  const rank = (object: KubeObject) => (LAST_KINDS.includes(object.kind) || !isBuiltIn(object) ? 1 : 0);
  return inApplyOrder(objects.toSorted((a, b) => rank(a) - rank(b)));
}

/** Without what the server and its controllers keep writing. */
const substanceOf = ({ metadata, ...rest }: LiveObject) => ({
  ...rest,
  status: undefined,
  metadata: { ...metadata, resourceVersion: undefined, managedFields: undefined },
});

async function checkEstablished(api: Api, path: string, name: string): Promise<void> {
  const live = await api.get<LiveObject>(path);
  const names = conditionOf(live, 'NamesAccepted');
  if (names?.status === 'False') throw fault(undefined, `${name} clashes with another: ${names.message}`);
  if (conditionOf(live, 'Established')?.status !== 'True') throw new NotYet(`${name} is not established yet`);
}

/** Applies the objects, each after what it needs. Gives how many were made or changed. Throws a Fault. */
export async function applyAll(applier: Applier, subject: string, objects: readonly KubeObject[]): Promise<number> {
  const { api, kinds } = applier;
  let [changed, patientUntil] = [0, 0];
  for (const object of ordered(objects)) {
    const name = describe(referenceTo(object));
    const missing = (message: string, hint: string) =>
      Date.now() < patientUntil ? new NotYet(message) : fault(undefined, `${subject}: ${message}`, hint);

    const path = await persist(applier, subject, async () => {
      const place = await kinds.locate(referenceTo(object));
      if (!place) {
        const hint = 'Correct its apiVersion and kind, or add its CustomResourceDefinition.';
        throw missing(`${name}: the cluster has no such kind in ${object.apiVersion}`, hint);
      }
      try {
        const before = await api.get<LiveObject>(place.path);
        if (before?.metadata.deletionTimestamp) throw new NotYet('an earlier one is still being deleted');
        const metadata = { ...object.metadata, namespace: place.reference.namespace };
        const after = await api.apply<LiveObject>(place.path, { ...object, metadata });
        if (!before || !isDeepStrictEqual(substanceOf(before), substanceOf(after))) changed++;
        return place.path;
      } catch (thrown) {
        if (thrown instanceof NotYet) throw new NotYet(`${name}: ${thrown.message}`);
        if (!(thrown instanceof Refusal)) throw thrown;
        // A new namespace gets its default service account a moment later.
        if (thrown.status === FORBIDDEN && /serviceaccount "default" not found/.test(thrown.message))
          throw new NotYet(`${name}: its namespace has no service account yet`);
        if (thrown.status === NOT_FOUND) throw missing(`${name}: ${thrown.message}`, 'Add what it needs.');
        throw fault(undefined, `${subject}: ${name}: ${thrown.message}`, thrown.diagnostics[0]?.hint);
      }
    });

    if (object.kind === DEFINITION) await persist(applier, subject, () => checkEstablished(api, path, name));
    // Discovery lags behind a definition, and further on the other API servers.
    if ([DEFINITION, ...WORKLOAD_KINDS].includes(object.kind)) patientUntil = Date.now() + GRACE_MS;
  }
  return changed;
}
