import { createSocket, type Socket, type SocketType } from 'node:dgram';
import { once } from 'node:events';
import { errorCode } from '../source/diagnostic.js';
import { isOnAnotherNic, type Nic } from './nic.js';
import type { Endpoint } from './proxy-decision.js';

/** An IPv4 UDP socket for one interface. */
export interface NicSocket {
  /** Whether the kernel keeps it to that interface. If not, it hears the broadcasts of every interface. */
  tied: boolean;
  send(datagram: Buffer, to: Endpoint): void;
  close(): Promise<void>;
}

export interface NicSocketOptions extends Endpoint {
  nic: Nic;
  /** Lets other programs bind the port too. */
  shared: boolean;
  /** Makes it a socket that sends there whatever `send` is told, and takes no datagram away from other programs. */
  onlyTo?: Endpoint | undefined;
  onDatagram(datagram: Buffer, from: Endpoint): void;
  onError(error: Error): void;
}

const IPV4_MAPPED = '::ffff:';
const ALL_NODES = 'ff02::1';
/** Room for a hall of machines that ask at once, and for replies held up by a neighbour that is gone. Linux caps it. */
const BUFFER_BYTES = 2 * 1024 * 1024;
/** While that buffer is full, replies beyond this many are dropped, and their clients ask again. */
const MAX_WAITING_REPLIES = 64;

function create(type: SocketType, reuseAddr: boolean): Socket {
  // Node's own look-up takes an address with an interface such as "%br_lan" for a host name.
  return createSocket({ type, reuseAddr, lookup: (address, _, found) => process.nextTick(found, null, address) });
}

async function bind(socket: Socket, address: string, port: number): Promise<void> {
  await once(socket.bind({ address, port, exclusive: true }), 'listening');
}

const close = (socket: Socket) => new Promise<void>((closed) => socket.close(closed));

/**
 * An unbound socket that hears and sends on one interface only, or undefined where that cannot be had.
 *
 * Node has no SO_BINDTODEVICE. But Linux ties an IPv6 socket to the interface that a link-local address names as
 * soon as it is asked to bind there, and the tie stays when the bind fails. So this asks for a port that it has just
 * taken itself. The socket can then be bound to an IPv4-mapped address; the interface needs no IPv6 address.
 */
async function createTied(nic: Nic, shared: boolean): Promise<Socket | undefined> {
  if (process.platform !== 'linux') return undefined;
  const linkLocal = `${ALL_NODES}%${nic.name}`;
  const obstacle = create('udp6', false);
  try {
    await bind(obstacle, linkLocal, 0);
    const socket = create('udp6', shared);
    await bind(socket, linkLocal, obstacle.address().port).catch(() => {});
    return socket;
  } catch (thrown) {
    if (errorCode(thrown) === 'EAFNOSUPPORT') return undefined;
    throw thrown;
  } finally {
    await close(obstacle);
  }
}

/** Rejects with Node's own error if the port cannot be bound. */
export async function openNicSocket(options: NicSocketOptions): Promise<NicSocket> {
  const { nic, address, port, shared, onlyTo, onDatagram, onError } = options;
  const tied = await createTied(nic, shared);
  const socket = tied ?? create('udp4', shared);
  const prefix = tied ? IPV4_MAPPED : '';
  try {
    await bind(socket, prefix + address, port);
    socket.setBroadcast(true);
    socket.setRecvBufferSize(BUFFER_BYTES);
    socket.setSendBufferSize(BUFFER_BYTES);
    if (onlyTo) {
      socket.connect(onlyTo.port, prefix + onlyTo.address);
      await once(socket, 'connect');
    }
  } catch (thrown) {
    await close(socket);
    const error = thrown as Error;
    throw Object.assign(error, { message: error.message.replace(IPV4_MAPPED, ''), address });
  }

  socket.on('error', onError);
  socket.on('message', (datagram, from) => {
    const source = from.address.slice(prefix.length);
    if (tied || !isOnAnotherNic(source, nic)) onDatagram(datagram, { address: source, port: from.port });
  });
  const sent = (error: Error | null) => error && onError(error);
  let closed = false;
  return {
    tied: tied !== undefined,
    send(datagram, to) {
      if (closed || socket.getSendQueueCount() >= MAX_WAITING_REPLIES) return;
      if (onlyTo) socket.send(datagram, sent);
      else socket.send(datagram, to.port, prefix + to.address, sent);
    },
    close() {
      closed = true;
      return close(socket);
    },
  };
}
