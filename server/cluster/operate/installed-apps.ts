// Which apps a cluster has is kept in the cluster: a ConfigMap for each lists the objects that it made.
import { fault } from '../../source/diagnostic.js';
import { SYSTEM_NAMESPACE } from '../cluster.js';
import type { KubeObject } from '../objects.js';
import type { Api } from './api.js';
import { type Applier, applyAll, DEFINITION, referenceTo } from './apply.js';
import { collectionPath, describe, type Reference } from './kinds.js';
import { type LiveObject, SYSTEM } from './live-objects.js';
import { NotYet, orNotYet, persist } from './waiting.js';

export interface AppObjects {
  name: string;
  type: string;
  objects: readonly KubeObject[];
}

export interface InstalledApp {
  name: string;
  type: string;
  /** False if its last install was cut short. */
  complete: boolean;
  objects: Reference[];
}

interface AppRecord extends LiveObject {
  data: { type: string; complete: string; objects: string };
}

interface Definition extends LiveObject {
  spec: { group: string; names: { plural: string }; versions: { name: string; served: boolean }[] };
}

const RECORD_LABEL = 'firesteel/app-record';
/** On each object that an app made. */
const MAKER = 'firesteel/app';
/** What Kubernetes itself puts into a namespace. */
const FURNITURE = /^(?:Event |Endpoints |Lease |ServiceAccount default$|ConfigMap kube-root-ca\.crt$)/;

const recordName = (name: string) => `firesteel-app-${name}`;
const recordPath = (name: string) => `${SYSTEM}/configmaps/${encodeURIComponent(recordName(name))}`;
const makerOf = (live: LiveObject | undefined) => live?.metadata.annotations?.[MAKER];
/** An object is the same in each version of its group. */
const identity = (reference: Reference) => `${reference.apiVersion.replace(/[^/]*$/, '')} ${describe(reference)}`;

export async function installedApps(api: Api): Promise<InstalledApp[]> {
  const records = await api.list<AppRecord>(`${SYSTEM}/configmaps`, { labelSelector: RECORD_LABEL });
  return records.map(({ metadata, data }) => ({
    name: metadata.name.slice(recordName('').length),
    type: data.type,
    complete: data.complete === 'true',
    objects: JSON.parse(data.objects),
  }));
}

function record(api: Api, { name, type, complete, objects }: InstalledApp): Promise<unknown> {
  return api.apply(recordPath(name), {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: recordName(name), namespace: SYSTEM_NAMESPACE, labels: { [RECORD_LABEL]: 'true' } },
    data: { type, complete: String(complete), objects: JSON.stringify(objects) },
  });
}

/** What else would go if this namespace or definition did. */
async function tenantOf({ api, kinds }: Applier, app: string, reference: Reference, live: LiveObject) {
  const collections: { kind: string; path: string }[] = [];
  if (reference.kind === 'Namespace') {
    for (const resource of await kinds.namespaced())
      collections.push({ kind: resource.kind, path: collectionPath(resource, reference.name) });
  } else if (reference.kind === DEFINITION) {
    const { group, names, versions } = (live as Definition).spec;
    const version = versions.find(({ served }) => served);
    if (!version) return 'resources that cannot be listed';
    collections.push({ kind: names.plural, path: `/apis/${group}/${version.name}/${names.plural}` });
  }
  for (const { kind, path } of collections) {
    for (const item of await api.list<LiveObject>(path)) {
      const { name, deletionTimestamp, ownerReferences } = item.metadata;
      // In a namespace, what has an owner stands or falls with it, and the owner is judged in its turn.
      const follows = reference.kind === 'Namespace' && (ownerReferences?.length || FURNITURE.test(`${kind} ${name}`));
      if (!deletionTimestamp && !follows && makerOf(item) !== app) return `${kind} ${name}`;
    }
  }
  return undefined;
}

/** Deletes those of the objects that still bear the app's mark, unless that would take others' objects along. */
async function deleteMade(applier: Applier, app: string, references: readonly Reference[]): Promise<number> {
  const { api, kinds, progress } = applier;
  const rank = ({ kind }: Reference) => [DEFINITION, 'Namespace'].indexOf(kind);
  let deleted = 0;
  for (const reference of references.toReversed().toSorted((a, b) => rank(a) - rank(b))) {
    await persist(applier, app, async () => {
      const place = await kinds.locate(reference);
      const live = place && (await api.get<LiveObject>(place.path));
      if (!place || !live || makerOf(live) !== app) return;
      const tenant = await orNotYet(tenantOf(applier, app, reference, live));
      if (tenant) {
        const why = tenant instanceof NotYet ? `cannot be looked into: ${tenant.message}` : `still holds ${tenant}`;
        return progress.did(app, `kept ${describe(reference)}, which ${why}`);
      }
      await api.delete(place.path, live.metadata.uid);
      deleted++;
    });
  }
  return deleted;
}

/** The objects that are the app's to make or update. A namespace that is there already is only used. */
async function claimObjects({ api, kinds }: Applier, app: AppObjects): Promise<KubeObject[]> {
  const own: KubeObject[] = [];
  for (const object of app.objects) {
    const place = await kinds.locate(referenceTo(object));
    const live = place && (await api.get<LiveObject>(place.path));
    if (!live || makerOf(live) === app.name) {
      const annotations = { ...object.metadata.annotations, [MAKER]: app.name };
      own.push({ ...object, metadata: { ...object.metadata, annotations } });
    } else if (object.kind !== 'Namespace') {
      const whose = makerOf(live) ? `belongs to the app ${makerOf(live)}` : 'exists, and this app did not make it';
      const hint = `Delete it, or hand it over with: kubectl annotate --overwrite … ${MAKER}=${app.name}`;
      throw fault(undefined, `${app.name}: ${describe(place.reference)} ${whose}`, hint);
    }
  }
  return own;
}

/** Installs or updates an app, and deletes what its last version made and this one lacks. Gives how much changed. */
export async function install(applier: Applier, app: AppObjects): Promise<number> {
  const { api, kinds } = applier;
  const { name, type } = app;
  const retried = <T>(work: () => Promise<T>) => persist(applier, name, work);
  const objects = await retried(() => claimObjects(applier, app));
  const before = (await retried(() => installedApps(api))).find((each) => each.name === name)?.objects ?? [];
  const resolved = () =>
    retried(async () => {
      const references: Reference[] = [];
      for (const given of objects.map(referenceTo)) references.push((await kinds.locate(given))?.reference ?? given);
      return references;
    });
  const without = (all: Reference[], some: Reference[]) => {
    const identities = new Set(some.map(identity));
    return all.filter((reference) => !identities.has(identity(reference)));
  };

  // New objects are written down before they are made, so that an install that is cut short can be removed.
  const added = without(await resolved(), before);
  if (added.length > 0)
    await retried(() => record(api, { name, type, complete: false, objects: [...before, ...added] }));
  const applied = await applyAll(applier, name, objects);
  const now = await resolved();
  const located = await retried(() =>
    Promise.all(before.map(async (old) => (await kinds.locate(old))?.reference ?? old)),
  );
  const pruned = await deleteMade(applier, name, without(located, now));
  await retried(() => record(api, { name, type, complete: true, objects: now }));
  return applied + pruned;
}

/** Gives how many objects were deleted. */
export async function uninstall(applier: Applier, { name, objects }: InstalledApp): Promise<number> {
  const deleted = await deleteMade(applier, name, objects);
  await persist(applier, name, () => applier.api.delete(recordPath(name), undefined));
  return deleted;
}
