import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fault } from '../../source/diagnostic.js';
import { didYouMean } from '../../source/suggest.js';
import type { Cluster } from '../cluster.js';
import type { App } from './app.js';
import { cilium } from './cilium.js';
import { coreDns } from './coredns.js';
import { flannel } from './flannel.js';
import { APP_FILE, readAppFolder } from './folder-app.js';
import { kubeProxy } from './kube-proxy.js';
import { metricsServer } from './metrics-server.js';

export type { App };

const SHIPPED: readonly App[] = [
  { name: 'kube-proxy', type: 'proxy', description: "Routes Services' addresses to pods", render: kubeProxy },
  { name: 'flannel', type: 'cni', description: 'A pod network over VXLAN', render: flannel },
  { name: 'cilium', type: 'cni', description: 'A pod network in eBPF, with network policies', render: cilium },
  { name: 'coredns', type: 'dns', description: "Answers for Services' names", render: coreDns },
  { name: 'metrics-server', type: 'metrics', description: 'Feeds kubectl top and autoscalers', render: metricsServer },
].map((app) => ({ ...app, source: 'shipped' }));

const isFolder = (app: string) => app.includes('/');

/** The shipped apps, the folders that the spec names, and those under apps/ beside it. Throws a Fault. */
export function listApps(cluster: Cluster): App[] {
  const home = join(cluster.specFolder, 'apps');
  const beside = (existsSync(home) ? readdirSync(home).sort() : []).map((name) => join(home, name));
  const folders = new Set([
    ...cluster.apps.filter(isFolder),
    ...beside.filter((each) => existsSync(join(each, APP_FILE))),
  ]);
  const apps = [...SHIPPED];
  for (const folder of folders) apps.push(distinct(readAppFolder(folder), apps));
  return apps;
}

function distinct(app: App, others: readonly App[]): App {
  const other = others.find(({ name, source }) => name === app.name && source !== app.source);
  if (!other) return app;
  const where = other.source === 'shipped' ? 'a shipped app' : other.source;
  throw fault(
    { file: join(app.source, APP_FILE) },
    `"${app.name}" is also the name of ${where}`,
    'Give this app another.',
  );
}

/** By its name, or by its folder if that has a slash. Throws a Fault. */
export function findApp(cluster: Cluster, wanted: string): App {
  const shipped = SHIPPED.find(({ name }) => name === wanted);
  if (shipped) return shipped;
  if (isFolder(wanted)) return distinct(readAppFolder(resolve(wanted)), SHIPPED);
  const apps = listApps(cluster);
  const app = apps.find(({ name }) => name === wanted);
  if (app) return app;
  const names = apps.map(({ name }) => name);
  const hint = didYouMean(wanted, names) ?? `The apps are ${names.join(', ')}. Write a folder as ./${wanted}.`;
  throw fault(undefined, `there is no app "${wanted}"`, hint);
}

/** Throws a Fault for an app that only `networking` may choose. */
export function refuseByHand({ name, type }: Pick<App, 'name' | 'type'>): void {
  if (type !== 'cni') return;
  throw fault(
    undefined,
    `"${name}" is of type cni, which only "networking" in the spec chooses`,
    'A cluster has one pod network for life. Set "networking" for a new cluster; for a CNI of your own, set it to "none" and list its YAML under "resources".',
  );
}
