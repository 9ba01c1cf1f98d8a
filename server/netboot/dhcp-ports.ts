import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { inNetwork } from '../dhcp/addresses.js';
import { BROADCAST_ADDRESS, NO_ADDRESS, PORT, senderOf } from '../dhcp/message.js';
import { errorCode } from '../source/diagnostic.js';
import { createFairQueue } from './fair-queue.js';
import { indexIfUp, routedNetworks, socketsOnPort } from './linux-network.js';
import type { Nic } from './nic.js';
import { type NicSocket, openNicSocket } from './nic-socket.js';
import type { Endpoint } from './proxy-decision.js';

export interface Datagram {
  bytes: Buffer;
  from: Endpoint;
  /** The port of ours that it came to, which a reply leaves from. */
  port: number;
  /** Whether it came to all of the LAN, and not to our address. */
  broadcast: boolean;
  reply(bytes: Buffer, to: Endpoint): void;
}

export interface DhcpPortsOptions {
  nic: Nic;
  /** Takes what is sent to our address on port 67, even from another program that shares the port. */
  ownsPort?: boolean;
  onDatagram(datagram: Datagram): void;
  onError(error: Error): void;
  log: Logger;
}

interface Sockets {
  tied: boolean;
  /** Whether another program has port 67 on this interface. */
  besideServer: boolean;
  close(): Promise<void>;
}

const WATCH_INTERVAL_MS = 500;
/** Linux lets a socket ask for broadcasts alone. */
export const BROADCASTS = process.platform === 'linux' ? BROADCAST_ADDRESS : NO_ADDRESS;
/** No DHCP message needs more than a jumbo frame, and longer ones would only fill the queue's memory. */
const MAX_DATAGRAM_BYTES = 9216;
const ALL_CLIENTS = { address: BROADCAST_ADDRESS, port: PORT.client };

export async function isServerPortTaken(nic: Nic): Promise<boolean> {
  const ignore = () => {};
  try {
    const options = { nic, address: nic.address, port: PORT.server, shared: false };
    await (await openNicSocket({ ...options, onDatagram: ignore, onError: ignore })).close();
    return false;
  } catch (thrown) {
    if (errorCode(thrown) === 'EADDRINUSE') return true;
    throw thrown;
  }
}

/**
 * The kernel gives a broadcast to every socket on the port, but a unicast to just one. So beside a DHCP server, whose
 * renewals and relayed requests those are, no socket asks for unicast on port 67.
 */
async function openSockets(options: DhcpPortsOptions, isRouted: (address: string) => boolean): Promise<Sockets> {
  const { nic, ownsPort, onDatagram, onError } = options;
  const besideServer = !ownsPort && (await isServerPortTaken(nic));
  const queue = createFairQueue(onDatagram);
  const opened: NicSocket[] = [];
  async function close(): Promise<void> {
    await Promise.all(opened.map((socket) => socket.close()));
    queue.clear();
  }
  type Route = (to: Endpoint, from: Endpoint) => NicSocket;
  async function open(address: string, port: number, route: Route, onlyTo?: Endpoint): Promise<NicSocket> {
    function hear(bytes: Buffer, from: Endpoint): void {
      if (bytes.length > MAX_DATAGRAM_BYTES) return;
      const reply: Datagram['reply'] = (answer, to) => route(to, from).send(answer, to);
      queue.add(from.address, senderOf(bytes), { bytes, from, port, broadcast: address === BROADCASTS, reply });
    }
    const shared = port === PORT.server;
    const socket = await openNicSocket({ nic, address, port, shared, onlyTo, onDatagram: hear, onError });
    opened.push(socket);
    return socket;
  }
  try {
    // Replies to a neighbour that is gone wait in their socket's buffer, and would hold up all others. So broadcasts
    // have a socket of their own, and so have neighbours that a request only names and did not come from.
    const route: Route = (to, from) => {
      if (isDeepStrictEqual(to, ALL_CLIENTS)) return toAll;
      return to.address === from.address || isRouted(to.address) ? toKnown : toNamed;
    };
    const toAll: NicSocket = await open(nic.address, PORT.server, () => toAll, ALL_CLIENTS);
    let [toKnown, toNamed] = [toAll, toAll];
    if (!besideServer) {
      toKnown = await open(nic.address, PORT.server, route);
      toNamed = await open(nic.address, PORT.server, route);
    }
    await open(BROADCASTS, PORT.server, route);
    const pxe: NicSocket = await open(nic.address, PORT.pxe, () => pxe);
    return { tied: toAll.tied, besideServer, close };
  } catch (thrown) {
    await close();
    throw thrown;
  }
}

/**
 * Listens on ports 67 and 4011 of one interface. The sockets are opened afresh when a DHCP server on this host starts
 * or stops, and when the interface is made anew, as a network manager does with a bridge or a VLAN.
 */
export async function listenOnDhcpPorts(options: DhcpPortsOptions): Promise<{ close(): Promise<void> }> {
  const { nic, onError, log } = options;
  const surroundings = () => [indexIfUp(nic.name), ...socketsOnPort(PORT.server)].join();
  let sockets: Sockets | undefined;
  let openedIn: string | undefined;
  let routed = routedNetworks(nic.name);
  const isRouted = (address: string) =>
    !inNetwork(address, nic) && routed.some((network) => inNetwork(address, network));

  async function open(): Promise<void> {
    const previous = sockets;
    [sockets, openedIn] = [undefined, undefined];
    await previous?.close();
    const before = surroundings();
    sockets = await openSockets(options, isRouted);
    // Sockets that are not tied are IPv4 ones, and so count among the surroundings themselves.
    openedIn = sockets.tied ? before : surroundings();
    if (sockets.besideServer && !previous?.besideServer) {
      log.info(`Sharing port 67 on ${nic.name} with another DHCP server, which alone gets the requests from relays`);
    }
  }

  await open();
  if (!sockets?.tied) {
    log.warn(
      { hint: 'It takes Linux, started without ipv6.disable=1, to tie a socket to one interface.' },
      `DHCP broadcasts from other interfaces are heard too, though answered only on ${nic.name}`,
    );
  }

  async function reopenIfChanged(): Promise<void> {
    try {
      routed = routedNetworks(nic.name);
      if (surroundings() !== openedIn) await open();
    } catch (cause) {
      onError(new Error(`it cannot listen on ${nic.name}, and keeps trying (${(cause as Error).message})`, { cause }));
    }
  }

  let checked = Promise.resolve();
  const watch = setInterval(() => {
    checked = checked.then(reopenIfChanged);
  }, WATCH_INTERVAL_MS);
  return {
    async close() {
      clearInterval(watch);
      checked = checked.then(async () => {
        await sockets?.close();
        sockets = undefined;
      });
      await checked;
    },
  };
}
