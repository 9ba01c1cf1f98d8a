import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from '../cluster/cluster.js';
import { LAYOUT, readRecord } from '../cluster/directory.js';
import { kubeconfigOf } from '../cluster/kubeconfig.js';
import { bootstrap, keepWorkers, renderManifests } from '../cluster/operate/bootstrap.js';
import { type Operation, openOperation, type SshSettings } from '../cluster/operate/operation.js';
import { runWithin } from '../cluster/operate/run.js';
import { pause } from '../cluster/operate/waiting.js';
import { count } from '../source/count.js';
import { type Diagnostic, fault } from '../source/diagnostic.js';
import { didYouMean } from '../source/suggest.js';
import { type InventoryFlags, inventoryOf, machineFinder, withDiscovery } from './cluster-discovery.js';

interface BootstrapFlags extends SshSettings, InventoryFlags {
  timeout: number;
  watch?: boolean;
  acceptNewHostKey?: string[];
}

function checkNames({ nodes }: Cluster, given: readonly string[]): void {
  const names = nodes.map(({ name }) => name);
  const unknown = given.find((name) => !names.includes(name));
  if (unknown) throw fault(undefined, `the cluster has no node "${unknown}"`, didYouMean(unknown, names));
}

/** Lets `work` run until a render or a renewal has changed the folder. */
async function untilChanged({ directory, cluster, signal }: Operation, work: Promise<void>): Promise<void> {
  const files = [join(directory, LAYOUT.record), kubeconfigOf(directory, cluster)];
  const look = () => files.map((file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs).join();
  async function change(): Promise<void> {
    for (const first = look(); look() === first; ) await pause(signal);
    // The other files follow at once.
    await pause(signal);
  }
  const changed = change();
  await Promise.race([changed, work.then(() => changed)]);
}

export async function clusterBootstrap(directory: string, flags: BootstrapFlags): Promise<void> {
  const record = readRecord(directory);
  const { cluster } = record;
  const inventory = inventoryOf(record, flags);
  checkNames(cluster, flags.acceptNewHostKey ?? []);
  const manifests = await withDiscovery(inventory, (discovery) => renderManifests(cluster, discovery));
  const settings = { ...flags, directory, machineOf: machineFinder(inventory) };
  const errors: Diagnostic[] = [];

  await runWithin({ seconds: flags.watch ? undefined : flags.timeout, write: console.log, errors }, (run) => {
    const operation = openOperation({ ...settings, ...run, cluster, vouchedFor: flags.acceptNewHostKey });
    const work = bootstrap(operation, manifests, errors, flags.watch);
    return flags.watch ? untilChanged(operation, work) : work;
  });
  while (flags.watch) {
    console.log('The folder has changed. Workers join as it now says; run "cluster bootstrap" for the rest.');
    const latest = readRecord(directory).cluster;
    await runWithin({ write: console.log }, (run) => {
      const operation = openOperation({ ...settings, ...run, cluster: latest });
      return untilChanged(operation, keepWorkers(operation));
    });
  }
  console.log(`${cluster.name} is up, with ${count(cluster.nodes.length, 'node')}.`);
  console.log(`Its kubeconfig is ${kubeconfigOf(directory, cluster)}`);
}
