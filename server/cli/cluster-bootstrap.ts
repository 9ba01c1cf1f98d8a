import { statSync } from 'node:fs';
import { join } from 'node:path';
import { connectAdmin } from '../app/admin-client.js';
import type { AdminClientFlags } from '../app/admin-target.js';
import type { Cluster, ClusterNode } from '../cluster/cluster.js';
import { type ClusterRecord, LAYOUT, readRecord } from '../cluster/directory.js';
import { type Discovery, NOTHING_DISCOVERED } from '../cluster/discovery.js';
import { bootstrap, keepWorkers, renderManifests } from '../cluster/operate/bootstrap.js';
import { createLimit } from '../cluster/operate/limit.js';
import { kubeconfigOf, type Operation, openOperation, type SshSettings } from '../cluster/operate/operation.js';
import { runWithin } from '../cluster/operate/run.js';
import { pause } from '../cluster/operate/waiting.js';
import { orFault } from '../cluster/or-fault.js';
import { count } from '../source/count.js';
import { type Diagnostic, Fault, fault } from '../source/diagnostic.js';
import { didYouMean } from '../source/suggest.js';
import { discover } from './cluster-discovery.js';

export type InventoryFlags = Partial<AdminClientFlags>;

interface BootstrapFlags extends SshSettings, InventoryFlags {
  timeout: number;
  watch?: boolean;
  acceptNewHostKey?: string[];
}

const PARALLEL_REQUESTS = 8;

export function inventoryOf(record: ClusterRecord, flags: InventoryFlags): AdminClientFlags {
  const statePath = flags.statePath ?? (flags.dataPath ? undefined : record.statePath);
  return { ...flags, dataPath: flags.dataPath ?? record.dataPath, statePath };
}

/** The inventory may be out of reach, which matters only if a template wants something of it. */
export async function withDiscovery<T>(
  flags: AdminClientFlags,
  render: (discovery: Discovery) => T | Promise<T>,
): Promise<T> {
  const discovery = await orFault(() => discover(flags));
  if (!(discovery instanceof Fault)) return render(discovery);
  const result = await orFault(() => render(NOTHING_DISCOVERED));
  if (result instanceof Fault) throw new Fault([...result.diagnostics, ...discovery.diagnostics]);
  return result;
}

/** Asks anew each time, since the server may be started, or started again, while this runs. */
function machineFinder(flags: AdminClientFlags) {
  const limit = createLimit(PARALLEL_REQUESTS);
  return async ({ macs }: ClusterNode) => {
    for (const mac of macs) {
      try {
        return await limit(() => connectAdmin(flags).machines.get(mac));
      } catch (thrown) {
        if (!(thrown instanceof Fault)) throw thrown;
      }
    }
    return undefined;
  };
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
