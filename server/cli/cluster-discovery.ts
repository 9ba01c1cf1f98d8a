// How the cluster commands reach the inventory.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { AdminClientFlags } from '../app/admin-target.js';
import { MIRROR_FOLDER, statePathOf } from '../app/state-path.js';
import type { ClusterNode } from '../cluster/cluster.js';
import type { ClusterRecord } from '../cluster/directory.js';
import { type Discovery, NOTHING_DISCOVERED } from '../cluster/discovery.js';
import { createLimit } from '../cluster/operate/limit.js';
import { orFault } from '../cluster/or-fault.js';
import type { MachineDetails } from '../inventory/schemas.js';
import { Fault, formatDiagnostic } from '../source/diagnostic.js';

export type InventoryFlags = Partial<AdminClientFlags>;

const PARALLEL_REQUESTS = 8;
const NOT_FOUND = 404;

const adminClient = () => import('../app/admin-client.js');

/** The flags, or else the paths that the cluster was rendered with. */
export function inventoryOf(record: ClusterRecord, flags: InventoryFlags): AdminClientFlags {
  const statePath = flags.statePath ?? (flags.dataPath ? undefined : record.statePath);
  return { ...flags, dataPath: flags.dataPath ?? record.dataPath, statePath };
}

async function fromServer(flags: AdminClientFlags): Promise<Discovery> {
  const admin = (await adminClient()).connectAdmin(flags);
  const [listed, claims] = await Promise.all([admin.machines.list(), admin.claims.list()]);
  const limit = createLimit(PARALLEL_REQUESTS);
  const machines = await Promise.all(listed.machines.map(({ id }) => limit(() => admin.machines.get(id))));
  return { machines, claims };
}

/** From a replica or the server at --admin-address, or else from the state folder, server or not. Throws a Fault. */
export async function discover(flags: AdminClientFlags): Promise<Discovery> {
  const folder = statePathOf(flags);
  if (flags.adminAddress || existsSync(join(folder, MIRROR_FOLDER))) return fromServer(flags);
  if (!existsSync(folder)) return NOTHING_DISCOVERED;
  const { loadCatalog } = await import('../app/data-directory.js');
  const inventory = await (await import('../app/state.js')).readInventory(folder, loadCatalog(flags));
  const discovery = { machines: inventory.list().map(({ id }) => inventory.get(id)), claims: inventory.claims.list() };
  await inventory.close();
  return discovery;
}

/** For an inventory that is out of reach, when the command can go on without it. */
export function warnOfNoInventory({ diagnostics }: Fault): void {
  for (const each of diagnostics)
    console.error(formatDiagnostic({ ...each, severity: 'warning', message: `no inventory: ${each.message}` }));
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
export function machineFinder(flags: AdminClientFlags): (node: ClusterNode) => Promise<MachineDetails | undefined> {
  const limit = createLimit(PARALLEL_REQUESTS);
  const told = new Set<string>();
  return async ({ macs }) => {
    const { AdminRefusal, connectAdmin } = await adminClient();
    for (const mac of macs) {
      const machine = await orFault(() => limit(() => connectAdmin(flags).machines.get(mac)));
      if (!(machine instanceof Fault)) return machine;
      if ((machine instanceof AdminRefusal && machine.status === NOT_FOUND) || told.has(machine.message)) continue;
      told.add(machine.message);
      warnOfNoInventory(machine);
    }
    return undefined;
  };
}
