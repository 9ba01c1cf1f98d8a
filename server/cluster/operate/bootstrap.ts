import { count } from '../../source/count.js';
import { type Diagnostic, Fault } from '../../source/diagnostic.js';
import { findApp } from '../apps/catalog.js';
import { type Cluster, controllersOf } from '../cluster.js';
import type { Discovery } from '../discovery.js';
import { clusterAccess } from '../kubeconfig.js';
import { bootstrapObjects } from '../manifests/bootstrap.js';
import type { KubeObject } from '../objects.js';
import { orFault } from '../or-fault.js';
import { renderResources } from '../templates/resources.js';
import { isBootstrapToken } from '../token.js';
import { applyAll } from './apply.js';
import { convergeControllers } from './controllers.js';
import { Distrust } from './fleet.js';
import { type AppObjects, install } from './installed-apps.js';
import { exclusively } from './lock.js';
import { keepWorker, type Stage, settleNode } from './nodes.js';
import type { Operation } from './operation.js';
import { NotYet, persist } from './waiting.js';

export interface Manifests {
  apps: AppObjects[];
  resources: KubeObject[];
}

/** Throws a Fault with the errors of every template. */
export async function renderManifests(cluster: Cluster, discovery: Discovery): Promise<Manifests> {
  const errors: Diagnostic[] = [];
  async function collect<T>(render: () => T[] | Promise<T[]>): Promise<T[]> {
    const result = await orFault(render);
    if (!(result instanceof Fault)) return result;
    errors.push(...result.diagnostics);
    return [];
  }
  const apps: AppObjects[] = [];
  for (const wanted of cluster.apps) {
    const rendered = await collect(async () => {
      const { name, type, render } = findApp(cluster, wanted);
      return [{ name, type, objects: await render(cluster, discovery) }];
    });
    apps.push(...rendered);
  }
  const resources = await collect(() => renderResources(cluster, discovery));
  if (errors.length > 0) throw new Fault(errors);
  return { apps, resources };
}

export const changesIn = (changed: number) => (changed === 0 ? 'up to date' : `applied ${count(changed, 'change')}`);

const isBlind = ({ directory, cluster }: Operation) => isBootstrapToken(clusterAccess(directory, cluster).token);
const workersOf = ({ nodes }: Cluster) => nodes.filter(({ role }) => role === 'worker');

async function applyManifests(operation: Operation, { apps, resources }: Manifests, stage: Stage): Promise<void> {
  const { api, cluster, progress } = operation;
  if (!stage.blind) {
    await persist(operation, 'API', () => api.get('/readyz'));
    // A cluster that exists has its own way for its API servers to reach kubelets.
    const isOurs = ({ metadata }: KubeObject) => !cluster.kubeconfig || !metadata.name.endsWith('kubelet-api');
    await applyAll(operation, 'API', bootstrapObjects().filter(isOurs));
    progress.done('API', 'answers');
  }
  stage.admits = true;
  if (apps.length > 0 || resources.length > 0) {
    await persist(operation, apps[0]?.name ?? 'resources', async () => {
      if (!stage.updated) throw new NotYet('it comes after the controllers');
    });
  }
  for (const app of apps) progress.done(app.name, changesIn(await install(operation, app)));
  if (resources.length > 0) progress.done('resources', changesIn(await applyAll(operation, 'resources', resources)));
}

/**
 * Each part waits only for what it needs, so one machine that is off holds up nothing else. `refusals` collects the
 * workers that were refused; a refused controller ends it all. With `watch`, workers are kept for ever.
 */
export async function bootstrap(operation: Operation, manifests: Manifests, refusals: Diagnostic[], watch = false) {
  const { cluster, directory, progress } = operation;
  const controllers = controllersOf(cluster);
  const stage: Stage = { admits: false, updated: controllers.length === 0, blind: isBlind(operation) };

  async function controlPlane(): Promise<void> {
    if (controllers.length === 0) return;
    await exclusively(operation, directory, () =>
      convergeControllers(operation, () => Object.assign(stage, { updated: true })),
    );
    await Promise.all(controllers.map((node) => settleNode(operation, node, stage)));
  }
  const workers = workersOf(cluster).map((node) =>
    (watch ? keepWorker : settleNode)(operation, node, stage).catch((thrown) => {
      if (!(thrown instanceof Distrust)) throw thrown;
      refusals.push(...thrown.diagnostics);
      progress.done(node.name, `refused: ${thrown.reason}`);
    }),
  );
  await Promise.all([controlPlane(), applyManifests(operation, manifests, stage), ...workers]);
}

/** The part of a watch that goes on after the folder has changed: controllers restart only when an operator says so. */
export async function keepWorkers(operation: Operation): Promise<void> {
  const stage: Stage = { admits: true, updated: false, blind: isBlind(operation) };
  await Promise.all(workersOf(operation.cluster).map((node) => keepWorker(operation, node, stage)));
}
