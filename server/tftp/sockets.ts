import { createSocket, type Socket, type SocketOptions } from 'node:dgram';
import { once } from 'node:events';
import { isIPv6 } from 'node:net';
import { errorCode, fault } from '../source/diagnostic.js';
import type { Range } from './request.js';

export interface Endpoint {
  address: string;
  port: number;
}

/** Rejects with the system's error, and then leaves nothing open. */
export async function bindSocket(
  { address, port }: Endpoint,
  options: Omit<SocketOptions, 'type'> = {},
): Promise<Socket> {
  const socket = createSocket({ type: isIPv6(address) ? 'udp6' : 'udp4', ...options });
  return whenReady(socket.bind({ address, port, exclusive: true }), 'listening');
}

async function whenReady(socket: Socket, event: string): Promise<Socket> {
  try {
    await once(socket, event);
    return socket;
  } catch (thrown) {
    socket.close();
    throw thrown;
  }
}

export function closeSocket(socket: Socket): Promise<void> {
  return new Promise((resolve) => socket.close(resolve));
}

/**
 * Makes a function that opens a transfer's socket. The socket is connected, so the kernel keeps strangers out and
 * tells transfers apart by their clients: they can share ports, and a narrow range does not limit their number.
 */
export function createConnector(range: Range | undefined): (local: string, client: Endpoint) => Promise<Socket> {
  let turn = 0;

  async function bindInRange(address: string, { first, last }: Range): Promise<Socket> {
    const count = last - first + 1;
    const start = turn++;
    for (let tried = 0; tried < count; tried++) {
      try {
        return await bindSocket({ address, port: first + ((start + tried) % count) }, { reuseAddr: true });
      } catch (thrown) {
        if (errorCode(thrown) !== 'EADDRINUSE' && errorCode(thrown) !== 'EACCES') throw thrown;
      }
    }
    throw fault(
      undefined,
      `every port from ${first} to ${last} is taken or needs privileges`,
      'Choose a port range above 1023 that no other program uses.',
    );
  }

  return async (address, client) => {
    const socket = await (range ? bindInRange(address, range) : bindSocket({ address, port: 0 }));
    socket.connect(client.port, client.address);
    return whenReady(socket, 'connect');
  };
}
