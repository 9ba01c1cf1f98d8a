import type { AdminClientFlags } from '../app/admin-target.js';
import { statePathOf } from '../app/state-path.js';
import { controllersOf } from '../cluster/cluster.js';
import { NOTHING_DISCOVERED } from '../cluster/discovery.js';
import { renderCluster } from '../cluster/render/render.js';
import { count } from '../source/count.js';
import { Fault, formatDiagnostic } from '../source/diagnostic.js';
import { readSourceFile } from '../source/source-file.js';
import { discover, warnOfNoInventory } from './cluster-discovery.js';
import { printJson } from './output.js';

interface RenderFlags extends AdminClientFlags {
  out: string;
  assetsPath?: string;
  rebuild?: boolean;
  json?: boolean;
}

export async function clusterRender(specPath: string, flags: RenderFlags): Promise<void> {
  const { out: directory, dataPath, rebuild = false } = flags;
  const source = readSourceFile(specPath);
  // Only claims cannot do without the inventory, which may be another user's to read.
  const discovery = await discover(flags).catch((thrown) => {
    if (!(thrown instanceof Fault) || /"claim"\s*:/i.test(source.text)) throw thrown;
    warnOfNoInventory(thrown);
    return NOTHING_DISCOVERED;
  });
  const paths = { directory, dataPath, assetsPath: flags.assetsPath, statePath: statePathOf(flags) };
  const { cluster, isNew, written, removed, warnings } = await renderCluster({ source, discovery, rebuild, ...paths });
  if (flags.json) return printJson({ cluster: cluster.name, out: directory, isNew, written, removed, warnings });

  for (const text of new Set(warnings.map(formatDiagnostic))) console.error(text);
  const controllers = controllersOf(cluster).length;
  const nodes = `${count(controllers, 'controller')} and ${count(cluster.nodes.length - controllers, 'worker')}`;
  const keys = cluster.kubeconfig ? '' : isNew ? ', with new keys: back that folder up' : ', and kept its keys';
  console.log(`Rendered ${cluster.name} (${nodes}) into ${directory}${keys}.
In ${dataPath}: wrote ${count(written.length, 'file')}, and removed ${removed.length}.
Next:
  1. Serve that data directory at ${cluster.httpEndpoint}, and boot the nodes from the network.
  2. firesteel cluster bootstrap ${directory}${cluster.nodes.some(({ installDisk, root }) => !installDisk && !root) ? ' --watch' : ''}`);
}
