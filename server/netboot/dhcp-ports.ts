import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { BROADCAST_ADDRESS, NO_ADDRESS, PORT } from '../dhcp/message.js';
import { errorCode } from '../source/diagnostic.js';
import { indexIfUp, socketsOnPort } from './linux-network.js';
import type { Nic } from './nic.js';
import { type NicSocket, openNicSocket } from './nic-socket.js';
import type { Endpoint } from './proxy-decision.js';

export interface Datagram {
  bytes: Buffer;
  from: Endpoint;
  /** The port of ours that it came to, which a reply leaves from. */
  port: number;
  reply(bytes: Buffer, to: Endpoint): void;
}

export interface DhcpPortsOptions {
  nic: Nic;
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
const BROADCASTS = process.platform === 'linux' ? BROADCAST_ADDRESS : NO_ADDRESS;
const ALL_CLIENTS = { address: BROADCAST_ADDRESS, port: PORT.client };

async function isServerPortTaken(nic: Nic): Promise<boolean> {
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
async function openSockets({ nic, onDatagram, onError }: DhcpPortsOptions): Promise<Sockets> {
  const besideServer = await isServerPortTaken(nic);
  const opened: NicSocket[] = [];
  const close = async () => void (await Promise.all(opened.map((socket) => socket.close())));
  async function open(address: string, port: number, reply: Datagram['reply'], onlyTo?: Endpoint): Promise<NicSocket> {
    const hear = (bytes: Buffer, from: Endpoint) => onDatagram({ bytes, from, port, reply });
    const shared = port === PORT.server;
    const socket = await openNicSocket({ nic, address, port, shared, onlyTo, onDatagram: hear, onError });
    opened.push(socket);
    return socket;
  }
  try {
    // Broadcast offers have a socket of their own, so that replies to relays that are gone cannot hold them up.
    const toAll = await open(nic.address, PORT.server, () => {}, ALL_CLIENTS);
    let toOne = toAll;
    const reply: Datagram['reply'] = (bytes, to) =>
      (isDeepStrictEqual(to, ALL_CLIENTS) ? toAll : toOne).send(bytes, to);
    if (!besideServer) toOne = await open(nic.address, PORT.server, reply);
    await open(BROADCASTS, PORT.server, reply);
    const pxe: NicSocket = await open(nic.address, PORT.pxe, (bytes, to) => pxe.send(bytes, to));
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

  async function open(): Promise<void> {
    const previous = sockets;
    [sockets, openedIn] = [undefined, undefined];
    await previous?.close();
    const before = surroundings();
    sockets = await openSockets(options);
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
