// Firmware drops an answer from another address than the one it asked, and Node does not tell to which address a
// datagram came. So a wildcard gets one listener for each of the host's addresses, beside its own.
import type { RemoteInfo, Socket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { isIPv4 } from 'node:net';
import { localAddresses } from './interfaces.js';
import { bindSocket, closeSocket, type Endpoint } from './sockets.js';

/** Room for the requests of a few thousand machines that power on together, where the system allows it. */
const RECEIVE_BUFFER_BYTES = 4 * 1024 * 1024;
const ANY_IPV4 = '0.0.0.0';
const ANY_IPV6 = '::';
const MAPPED_IPV4 = /^::ffff:(?=.*\.)/;

export interface Arrival {
  datagram: Buffer;
  client: Endpoint;
  /** The address to answer from. A wildcard leaves the choice to the kernel. */
  local: string;
  /** Answers from the listening port. */
  reply(packet: Buffer): void;
}

export interface Listeners {
  port: number;
  close(): Promise<void>;
}

export interface ListenOptions {
  host: string;
  port: number;
  onArrival(arrival: Arrival): void;
  onError(error: unknown): void;
}

export async function listen({ host, port: askedPort, onArrival, onError }: ListenOptions): Promise<Listeners> {
  const sole = await bindSocket(
    { address: (await lookup(host)).address, port: askedPort },
    { recvBufferSize: RECEIVE_BUFFER_BYTES },
  );
  const { address: bound, port } = sole.address();
  const dropped = new WeakSet<Socket>();

  function deliver(socket: Socket, local: string, datagram: Buffer, from: RemoteInfo): void {
    // Only a forged datagram comes from port 0, and Node throws at any attempt to answer it.
    if (from.port === 0) return;
    const address = from.address.replace(MAPPED_IPV4, '');
    onArrival({
      datagram,
      client: { address, port: from.port },
      local: local === ANY_IPV6 && isIPv4(address) ? ANY_IPV4 : local.replace(MAPPED_IPV4, ''),
      reply(packet) {
        // An answer can wait minutes for a download, and the host may lose the address meanwhile.
        if (!dropped.has(socket)) socket.send(packet, from.port, from.address);
      },
    });
  }

  function serve(socket: Socket, local: string): Socket {
    return socket.on('error', onError).on('message', (datagram, from) => deliver(socket, local, datagram, from));
  }

  if (bound !== ANY_IPV4 && bound !== ANY_IPV6) {
    serve(sole, bound);
    return { port, close: () => closeSocket(sole) };
  }

  // Sockets that share a port would share it with another server too. The first bind has shown that there is none.
  await closeSocket(sole);
  const share = (address: string) =>
    bindSocket({ address, port }, { reuseAddr: true, recvBufferSize: RECEIVE_BUFFER_BYTES });
  const byAddress = new Map<string, Promise<Socket | undefined>>();

  async function drop(address: string): Promise<void> {
    const opening = byAddress.get(address);
    byAddress.delete(address);
    const socket = await opening;
    if (!socket) return;
    dropped.add(socket);
    await closeSocket(socket);
  }

  /** Matches the listeners to the host's addresses. True if one was added. */
  async function refresh(): Promise<boolean> {
    const wanted = new Set(
      localAddresses()
        .map(({ address }) => address)
        .filter((address) => bound === ANY_IPV6 || isIPv4(address)),
    );
    for (const address of byAddress.keys()) if (!wanted.has(address)) drop(address);
    const added = [...wanted]
      .filter((address) => !byAddress.has(address))
      .map((address) => {
        const opening = share(address).then(
          (socket) => serve(socket, address),
          // An IPv6 address cannot be bound while it is tentative: the next refresh tries again.
          () => void byAddress.delete(address),
        );
        byAddress.set(address, opening);
        return opening;
      });
    return (await Promise.all(added)).some(Boolean);
  }

  await refresh();
  const wildcard = await share(bound);
  let closed = false;
  wildcard.on('error', onError).on('message', (datagram, from) => {
    // If the host has a new address, the client's next try reaches its listener. Otherwise the address is one
    // that no interface lists, such as 127.0.0.2.
    refresh()
      .then((added) => added || closed || deliver(wildcard, bound, datagram, from))
      .catch(onError);
  });

  return {
    port,
    async close() {
      closed = true;
      await Promise.all([closeSocket(wildcard), ...[...byAddress.keys()].map(drop)]);
    },
  };
}
