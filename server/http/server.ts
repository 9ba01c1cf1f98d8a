import { once } from 'node:events';
import { createServer, IncomingMessage, type RequestListener, type Server, type ServerResponse } from 'node:http';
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
  idleMs?: number;
}

/** Enough for a hall of machines that all connect at once. */
const BACKLOG = 4096;
/** Longer than the ten seconds for which iPXE keeps a connection to use again. */
const IDLE_MS = 15_000;
/** While stopping. Node may take two such periods to see that a write stands still. */
const STILL_MS = 5000;
const LONGEST_STOP_MS = 60_000;
/** A socket and a file. */
const DESCRIPTORS_PER_DOWNLOAD = 2;
const COMPLAINT_QUIET_MS = 10_000;

/** Node drains each request that nobody read, over five ticks. This is its later `optimizeEmptyRequests`. */
class Request extends IncomingMessage {
  override resume(): this {
    return this.method === 'GET' && this.complete && this.readableLength === 0 ? this : super.resume();
  }
}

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

/** Ends connections that have had their last answer for one to two periods. Node would set a timer on each request. */
function endIdle(latest: ReadonlyMap<Socket, ServerResponse | undefined>, periodMs: number): NodeJS.Timeout {
  const finished = new WeakSet<ServerResponse>();
  return setInterval(() => {
    for (const [socket, response] of latest) {
      if (!response?.writableFinished) continue;
      if (finished.has(response)) socket.destroy();
      finished.add(response);
    }
  }, periodMs).unref();
}

/** A request has no time limit, because it is held in silence while its file downloads. */
export async function startHttp(
  handler: RequestListener,
  { host, port, tls, log, onConnection, idleMs = IDLE_MS }: HttpOptions,
): Promise<{ port: number; close(): Promise<void> }> {
  const options = { requireHostHeader: false, keepAliveTimeout: 0, IncomingMessage: Request };
  const server: Server = tls ? createSecureServer({ ...options, ...tls }) : createServer(options);
  const latest = new Map<Socket, ServerResponse | undefined>();
  function forget(this: Socket): void {
    latest.delete(this);
  }
  server.on(tls ? 'secureConnection' : 'connection', (socket: Socket) =>
    latest.set(socket.on('close', forget), undefined),
  );
  server.on('request', (message, response) => {
    latest.set(message.socket, response);
    handler(message, response);
  });
  if (onConnection) server.on('connection', onConnection);
  if (log) await capConnections(server, log);
  await once(server.listen({ host, port, backlog: BACKLOG }), 'listening');
  const ending = endIdle(latest, idleMs);
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      clearInterval(ending);
      // A download that is under way may finish, as long as it moves.
      for (const socket of latest.keys()) socket.setTimeout(STILL_MS);
      const closed = once(server.close(), 'close');
      const idle = setInterval(() => server.closeIdleConnections(), 100);
      const deadline = setTimeout(() => server.closeAllConnections(), LONGEST_STOP_MS);
      await closed;
      clearInterval(idle);
      clearTimeout(deadline);
    },
  };
}
