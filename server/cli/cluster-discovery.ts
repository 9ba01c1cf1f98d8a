import { existsSync } from 'node:fs';
import type { AdminClientFlags } from '../app/admin-target.js';
import { statePathOf } from '../app/state-path.js';
import { type Discovery, NOTHING_DISCOVERED } from '../cluster/discovery.js';
import type { MachineDetails } from '../inventory/schemas.js';

const PARALLEL_REQUESTS = 8;

async function fromServer(flags: AdminClientFlags): Promise<Discovery> {
  const admin = (await import('../app/admin-client.js')).connectAdmin(flags);
  const [listed, claims] = await Promise.all([admin.machines.list(), admin.claims.list()]);
  const machines: MachineDetails[] = [];
  const queue = listed.machines.values();
  const reader = async () => {
    for (const { id } of queue) machines.push(await admin.machines.get(id));
  };
  await Promise.all(Array.from({ length: PARALLEL_REQUESTS }, reader));
  return { machines, claims };
}

/** From the server at --admin-address, or else from the state folder, whether or not a server runs. Throws a Fault. */
export async function discover(flags: AdminClientFlags): Promise<Discovery> {
  if (flags.adminAddress) return fromServer(flags);
  const folder = statePathOf(flags);
  if (!existsSync(folder)) return NOTHING_DISCOVERED;
  const { loadCatalog } = await import('../app/data-directory.js');
  const inventory = await (await import('../app/state.js')).readInventory(folder, loadCatalog(flags));
  const discovery = { machines: inventory.list().map(({ id }) => inventory.get(id)), claims: inventory.claims.list() };
  await inventory.close();
  return discovery;
}
