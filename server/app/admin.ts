import type { RequestListener } from 'node:http';
import { hostname } from 'node:os';
import type { AdminApi } from '../admin/api.js';
import type { AdminServices } from '../admin/services.js';
import { startHttp } from '../http/server.js';
import { fault } from '../source/diagnostic.js';
import { formatAddress, isWildcard } from './address.js';
import { ensureToken, publishEndpoint, withdrawEndpoint } from './admin-files.js';
import type { Listeners } from './serve-settings.js';

interface AdminOptions extends Omit<AdminServices, 'bootOrigin'> {
  listener: NonNullable<Listeners['admin']>;
  /** The boot port, as it was bound. */
  http: Listeners['http'];
  statePath: string;
}

function originOf({ host, port, tls }: Listeners['http']): string {
  return `${tls ? 'https' : 'http'}://${formatAddress({ host: isWildcard(host) ? hostname() : host, port })}`;
}

/** Listens, and notes where in the state folder. Throws a Fault, or the system's refusal of the port. */
export async function startAdmin({ listener, http, statePath, ...services }: AdminOptions) {
  const token = await ensureToken(statePath);
  const bootOrigin = originOf(http);
  // The routes are loaded for the first request, so that no start waits for them.
  let api: Promise<AdminApi> | undefined;
  const handler: RequestListener = async (request, response) => {
    api ??= import('../admin/api.js').then(({ createAdminApi }) => createAdminApi({ ...services, bootOrigin }, token));
    try {
      (await api).handler(request, response);
    } catch (thrown) {
      services.log.error({ err: thrown }, 'the admin API could not be loaded');
      response.destroy();
    }
  };
  const server = await startHttp(handler, listener);
  try {
    await publishEndpoint(statePath, { host: listener.host, port: server.port, certificate: listener.tls?.cert });
  } catch (thrown) {
    await server.close();
    throw fault({ file: statePath }, `the admin API cannot note its address: ${(thrown as Error).message}`);
  }
  return {
    port: server.port,
    async close() {
      withdrawEndpoint(statePath);
      await Promise.allSettled([server.close(), api?.then((loaded) => loaded.close())]);
    },
  };
}
