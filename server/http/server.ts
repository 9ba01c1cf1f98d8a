import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import type { Logger } from 'pino';
import { createLogLimit } from '../source/log-limit.js';
import { descriptorLimit } from '../tftp/descriptors.js';

export interface HttpOptions {
  host: string;
  port: number;
  /** In PEM. With them the server speaks HTTPS alone. */
  tls?: { cert: string; key: string } | undefined;
  /** With it, connections are capped, and it is told when one is turned away. */
  log?: Logger;
  onConnection?(): void;
}

/** Enough for a hall of machines that all connect at once. */
const BACKLOG = 4096;
/** While stopping. Node may take two such periods to see that a write stands still. */
const STILL_MS = 5000;
const LONGEST_STOP_MS = 60_000;
/** A socket and a file. */
const DESCRIPTORS_PER_DOWNLOAD = 2;
const COMPLAINT_QUIET_MS = 10_000;

/** Out of descriptors, Node drops connections without a word, and the rest of the server could open nothing. */
async function capConnections(server: Server, log: Logger): Promise<void> {
  const most = Math.floor((await descriptorLimit()) / DESCRIPTORS_PER_DOWNLOAD);
  const isDue = createLogLimit({ quietMs: COMPLAINT_QUIET_MS });
  server.maxConnections = most;
  server.on('drop', () => {
    if (!isDue()) return;
    log.error(
      { hint: 'Raise the limit on open files (ulimit -n, or LimitNOFILE in a systemd unit).' },
      `HTTP is turning clients away: ${most} are connected, and the limit on open files allows no more`,
    );
  });
}

/** It sets no idle timeout, because a request is held in silence while its file downloads. */
export async function startHttp(
  handler: RequestListener,
  { host, port, tls, log, onConnection }: HttpOptions,
): Promise<{ port: number; close(): Promise<void> }> {
  const options = { requireHostHeader: false };
  const server = tls ? createSecureServer({ ...options, ...tls }, handler) : createServer(options, handler);
  const sockets = new Set<Socket>();
  function forget(this: Socket): void {
    sockets.delete(this);
  }
  server.on(tls ? 'secureConnection' : 'connection', (socket: Socket) => sockets.add(socket.on('close', forget)));
  if (onConnection) server.on('connection', onConnection);
  if (log) await capConnections(server, log);
  await once(server.listen({ host, port, backlog: BACKLOG }), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      // A download that is under way may finish, as long as it moves.
      for (const socket of sockets) socket.setTimeout(STILL_MS);
      const closed = once(server.close(), 'close');
      const idle = setInterval(() => server.closeIdleConnections(), 100);
      const deadline = setTimeout(() => server.closeAllConnections(), LONGEST_STOP_MS);
      await closed;
      clearInterval(idle);
      clearTimeout(deadline);
    },
  };
}
