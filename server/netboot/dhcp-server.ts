import { PORT } from '../dhcp/message.js';
import { type Fault, fault } from '../source/diagnostic.js';
import { isShared } from '../store/shared-store.js';
import type { Store } from '../store/store.js';
import { openAddressCheck } from './address-check.js';
import { isServerPortTaken, listenOnDhcpPorts } from './dhcp-ports.js';
import { ownBook, sharedBook } from './lease-book.js';
import { createLeaseResponder, type LeaseResponderOptions } from './lease-responder.js';
import { loadLeases } from './lease-store.js';
import type { Nic } from './nic.js';
import { type FoundServer, searchForServers } from './server-search.js';

export interface DhcpServerOptions extends Omit<LeaseResponderOptions, 'isAlone' | 'userOf' | 'book' | 'isReplica'> {
  nic: Nic;
  store: Store;
  /** Start although another server answers. */
  force: boolean;
}

const REPLICAS = 'dhcp-servers/';
const RIVAL_HINT =
  'Leave --dhcp-range out: firesteel works beside that server. If both must hand out addresses, keep their ranges apart and add --dhcp-force.';

export function rivalFault(nic: Nic, { address }: FoundServer): Fault {
  return fault(undefined, `another DHCP server, at ${address}, already answers on ${nic.name}`, RIVAL_HINT);
}

/** ISC dhcpd and Kea reply through raw sockets, which no program on their own host hears. */
export function localRivalFault(nic: Nic): Fault {
  return fault(
    undefined,
    `another DHCP server on this host has port ${PORT.server}, and may answer on ${nic.name}`,
    `Find it (sudo ss -ulpn sport = :${PORT.server}). Stop it, leave --dhcp-range out or, if it serves only other interfaces, add --dhcp-force.`,
  );
}

/** The addresses of the servers that hand out leases from this store, this one among them. */
async function joinReplicas(store: Store, { address }: Nic): Promise<ReadonlySet<string>> {
  const addresses = new Set([address]);
  if (!isShared(store)) return addresses;
  await store.put(REPLICAS + address, {});
  await store.watch(REPLICAS, (records) => {
    for (const { key } of records) addresses.add(key.slice(REPLICAS.length));
  });
  return addresses;
}

async function findRival(nic: Nic, replicas: ReadonlySet<string>, signal: AbortSignal) {
  const isRival = ({ leases, isFiresteel, address }: FoundServer) => leases && !(isFiresteel && replicas.has(address));
  return (await searchForServers({ nic, isEnough: isRival, signal })).find(isRival);
}

/** Hands out addresses on one interface. Rejects with a Fault, or with Node's own error if a port cannot be bound. */
export async function startDhcpServer(options: DhcpServerOptions): Promise<{ close(): Promise<void> }> {
  const { nic, settings, store, force, log } = options;
  const leases = await loadLeases(store);
  const replicas = await joinReplicas(store, nic);
  const servesOwnLan = settings.subnets.some(({ local }) => local);
  const stopping = new AbortController();
  if (!force && (await isServerPortTaken(nic))) throw localRivalFault(nic);
  if (!force && servesOwnLan) {
    log.info(`making sure that no other DHCP server answers on ${nic.name}`);
    const rival = await findRival(nic, replicas, stopping.signal);
    if (rival) throw rivalFault(nic, rival);
  }

  let isAlone = true;
  const leasing = { ...options, leases, isAlone: () => isAlone };
  const book = isShared(store) ? await sharedBook(store, leasing) : ownBook(store, leasing);
  const isReplica = (address: string) => replicas.has(address);
  const check = await openAddressCheck(nic);
  const responder = createLeaseResponder({ ...leasing, book, isReplica, userOf: check.userOf });
  const ports = await listenOnDhcpPorts({ nic, log, ownsPort: true, ...responder }).catch(async (thrown) => {
    await check.close();
    throw thrown;
  });

  async function makeRoomForRival(): Promise<void> {
    const rival = await findRival(nic, replicas, stopping.signal);
    if (!rival) return;
    isAlone = false;
    log.warn({ hint: 'Keep the two ranges apart.' }, rivalFault(nic, rival).message);
  }
  const searched = force && servesOwnLan ? makeRoomForRival().catch(({ message }) => log.warn(message)) : undefined;

  return {
    async close() {
      stopping.abort();
      await Promise.all([searched, ports.close(), check.close()]);
    },
  };
}
