import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { AddressInfo } from 'node:net';

export interface HttpOptions {
  host: string;
  port: number;
  /** In PEM. With them the server speaks HTTPS alone. */
  tls?: { cert: string; key: string } | undefined;
}

/** Enough for a hall of machines that all connect at once. */
const BACKLOG = 4096;
const DRAIN_MS = 10_000;

/** It sets no idle timeout, because a request is held in silence while its file downloads. */
export async function startHttp(
  handler: RequestListener,
  { host, port, tls }: HttpOptions,
): Promise<{ port: number; close(): Promise<void> }> {
  const options = { requireHostHeader: false };
  const server = tls ? createSecureServer({ ...options, ...tls }, handler) : createServer(options, handler);
  await once(server.listen({ host, port, backlog: BACKLOG }), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      // A download that is under way may finish.
      const closed = once(server.close(), 'close');
      const idle = setInterval(() => server.closeIdleConnections(), 100);
      const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
      await closed;
      clearInterval(idle);
      clearTimeout(deadline);
    },
  };
}
