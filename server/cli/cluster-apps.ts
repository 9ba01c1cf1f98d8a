import { findApp, listApps as knownApps, refuseByHand } from '../cluster/apps/catalog.js';
import type { Cluster } from '../cluster/cluster.js';
import { readRecord } from '../cluster/directory.js';
import { type Applier, createApplier } from '../cluster/operate/apply.js';
import { changesIn } from '../cluster/operate/bootstrap.js';
import { install, installedApps, uninstall } from '../cluster/operate/installed-apps.js';
import { connectApi } from '../cluster/operate/operation.js';
import { runWithin } from '../cluster/operate/run.js';
import { NotYet, orNotYet, persist } from '../cluster/operate/waiting.js';
import { count } from '../source/count.js';
import { attempt, Fault, fault, printable } from '../source/diagnostic.js';
import { type InventoryFlags, inventoryOf, withDiscovery } from './cluster-discovery.js';
import { inertJson } from './output.js';
import { printTable } from './table.js';

function withApplier<T>(
  directory: string,
  cluster: Cluster,
  seconds: number | undefined,
  work: (applier: Applier) => Promise<T>,
) {
  return runWithin({ seconds, write: console.log }, (run) =>
    work(createApplier(run, connectApi(directory, cluster, run.signal))),
  );
}

export async function listApps(directory: string, flags: { json?: boolean }): Promise<void> {
  const { cluster } = readRecord(directory);
  const known = knownApps(cluster);
  const answer = await withApplier(directory, cluster, undefined, ({ api }) => orNotYet(installedApps(api)));
  if (answer instanceof NotYet) console.error(printable(`warning: what is installed is not known: ${answer.message}`));
  const installed = answer instanceof NotYet ? [] : answer;
  function stateOf(name: string): string {
    const found = installed.find((app) => app.name === name);
    if (found) return found.complete ? 'installed' : 'incomplete';
    return answer instanceof NotYet ? 'unknown' : 'available';
  }
  const others = installed.filter(({ name }) => !known.some((app) => app.name === name));
  const apps = [...known, ...others.map((app) => ({ ...app, source: '', description: '' }))].map(
    ({ name, type, source, description }) => ({ name, type, state: stateOf(name), source, description }),
  );
  if (flags.json) return console.log(inertJson(apps, 2));
  printTable(apps, {
    NAME: ({ name }) => name,
    TYPE: ({ type }) => type,
    STATE: ({ state }) => state,
    SOURCE: ({ source }) => source,
    DESCRIPTION: ({ description }) => description,
  });
}

export async function installApp(directory: string, wanted: string, flags: InventoryFlags & { timeout: number }) {
  const record = readRecord(directory);
  const { cluster } = record;
  const app = findApp(cluster, wanted);
  refuseByHand(app);
  const objects = await withDiscovery(inventoryOf(record, flags), (discovery) => app.render(cluster, discovery));
  const changed = await withApplier(directory, cluster, flags.timeout, (applier) =>
    install(applier, { ...app, objects }),
  );
  console.log(`${app.name} is installed: ${changesIn(changed)}.`);
}

export async function removeApp(directory: string, wanted: string, flags: { timeout: number }): Promise<void> {
  const { cluster } = readRecord(directory);
  // Its folder may be gone, and the cluster's record is enough.
  const known = attempt(() => findApp(cluster, wanted));
  if (!(known instanceof Fault)) refuseByHand(known);
  const name = known instanceof Fault ? wanted : known.name;
  const deleted = await withApplier(directory, cluster, flags.timeout, async (applier) => {
    const app = (await persist(applier, name, () => installedApps(applier.api))).find((each) => each.name === name);
    if (!app && known instanceof Fault) throw known;
    if (!app) throw fault(undefined, `${name} is not installed`, 'See "cluster apps list".');
    refuseByHand(app);
    return uninstall(applier, app);
  });
  console.log(`${name} is removed: deleted ${count(deleted, 'object')}.`);
  if (!(known instanceof Fault) && cluster.apps.some((each) => each === name || each === known.source))
    console.log('The spec still has it, so the next "cluster bootstrap" installs it again.');
}
