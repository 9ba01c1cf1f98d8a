// What bootstrap will apply, written out so that it can be read first, or applied by hand.
import { existsSync } from 'node:fs';
import { attempt, Fault } from '../../source/diagnostic.js';
import { type App, findApp, refuseByHand } from '../apps/catalog.js';
import type { Cluster } from '../cluster.js';
import { LAYOUT } from '../directory.js';
import { type Discovery, type KnownMachine, machinesByMac } from '../discovery.js';
import { bootstrapObjects } from '../manifests/bootstrap.js';
import { toYaml } from '../objects.js';
import { orFault } from '../or-fault.js';
import { appPath, type Spec } from '../spec/parse.js';

/** All that a machine could tell. With it, a template fails only for a mistake that no boot will mend. */
const SAMPLE: Pick<KnownMachine, 'address' | 'architecture' | 'hardware'> = {
  address: '192.0.2.1',
  architecture: 'x86_64',
  hardware: {
    cpus: 1,
    cpuModel: 'sample',
    memoryBytes: 1,
    virtual: false,
    product: 'sample',
    disks: Array(8).fill({ name: 'sda', bytes: 1, rotational: false, model: 'sample', link: 'sample' }),
    nics: Array(8).fill({ name: 'eth0', mac: '52:54:00:00:00:00' }),
  },
};

function onceBooted({ nodes, subnets }: Cluster, discovery: Discovery): Discovery {
  const known = machinesByMac(discovery);
  // An address puts a node in a zone.
  const address = Object.values(subnets).flat()[0]?.replace(/\/.*/, '') ?? SAMPLE.address;
  const machines = nodes.map(({ macs }) => {
    const machine = macs.map((mac) => known.get(mac)).find(Boolean);
    const told = Object.entries(machine ?? {}).filter(([, value]) => value !== undefined);
    return { id: '', macs, labels: {}, ...SAMPLE, address, ...Object.fromEntries(told) };
  });
  return { ...discovery, machines };
}

/** Texts by their paths in the folder. Adds what is wrong to the spec's findings. */
export async function manifestFiles(
  { cluster, fields, place }: Spec,
  discovery: Discovery,
): Promise<Map<string, string>> {
  const files = new Map([[LAYOUT.manifest('bootstrap-rbac'), toYaml(...bootstrapObjects())]]);

  async function add(path: string, render: (known: Discovery) => ReturnType<App['render']>): Promise<void> {
    const objects = await orFault(() => render(discovery));
    if (!(objects instanceof Fault)) {
      if (objects.length > 0) files.set(path, toYaml(...objects));
      return;
    }
    const later = await orFault(() => render(onceBooted(cluster, discovery)));
    const hint = 'The inventory will know it once the nodes have booted, and bootstrap renders the file then.';
    place.findings.push(
      ...(later instanceof Fault
        ? later.diagnostics
        : objects.diagnostics.map((each) => ({ ...each, severity: 'warning' as const, hint }))),
    );
  }

  const written = (fields.apps ?? []).map((app) => appPath(cluster.specFolder, app));
  for (const wanted of cluster.apps) {
    const app = attempt(() => {
      const found = findApp(cluster, wanted);
      if (cluster.kubeconfig || found.name !== cluster.networking) refuseByHand(found);
      return found;
    });
    if (!(app instanceof Fault)) await add(LAYOUT.appManifest(app.name), (known) => app.render(cluster, known));
    else {
      const at = place.at('apps', written.indexOf(wanted)).location();
      place.findings.push(...app.diagnostics.map((each) => (each.file ? each : { ...each, ...at })));
    }
  }
  const missing = cluster.resources.filter((path) => !existsSync(path));
  for (const path of missing) {
    place
      .at('resources', cluster.resources.indexOf(path))
      .refuse(`there is no file ${path}`, "A path starts from the spec's folder.");
  }
  if (cluster.resources.length === 0 || missing.length > 0) return files;
  const { renderResources } = await import('../templates/resources.js');
  await add(LAYOUT.resources, (known) => renderResources(cluster, known));
  return files;
}
