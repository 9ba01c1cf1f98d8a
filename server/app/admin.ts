import type { RequestListener } from 'node:http';
import { hostname } from 'node:os';
import type { AdminApi } from '../admin/api.js';
import type { AdminServices } from '../admin/services.js';
import { startHttp } from '../http/server.js';
import { readKeyPair, toPem } from '../pki/pem-files.js';
import { Fault, fault } from '../source/diagnostic.js';
import { type Address, bound, formatAddress, isWildcard } from './address.js';
import { ensureToken, isOnlyLocal, publishEndpoint, withdrawEndpoint } from './admin-files.js';
import { sharedSshKeys } from './data-directory.js';
import { logDiagnostic } from './log.js';
import { listenersFor, type ServeFlags } from './serve-settings.js';

export interface AdminFlags {
  adminAddress?: Address | '' | undefined;
  adminCertFile?: string | undefined;
  adminKeyFile?: string | undefined;
}

export interface AdminOptions extends Pick<AdminServices, 'catalog' | 'editor' | 'boot' | 'inventory' | 'log'> {
  flags: ServeFlags & AdminFlags;
  assets: AdminServices['images'];
  statePath: string;
}

export interface RunningAdmin extends Address {
  close(): Promise<void>;
}

const USUAL_ADDRESS: Address = { host: '127.0.0.1', port: 8082 };
const MAKE_CERTIFICATE = '`firesteel certs --san NAME` makes server.crt and server.key.';

/** Throws a Fault. */
function tlsFor({ adminCertFile, adminKeyFile }: AdminFlags, address: Address) {
  if (adminCertFile && adminKeyFile) return toPem(readKeyPair(adminCertFile, adminKeyFile, MAKE_CERTIFICATE));
  if (adminCertFile || adminKeyFile)
    throw fault(undefined, '--admin-cert-file and --admin-key-file go together', 'Give both.');
  if (isOnlyLocal(address.host)) return undefined;
  throw fault(
    undefined,
    `the admin API needs TLS on ${formatAddress(address)}, or its token would cross the network in the clear`,
    `Add --admin-cert-file and --admin-key-file, or keep it on 127.0.0.1 and use an SSH tunnel. ${MAKE_CERTIFICATE}`,
  );
}

function bootOriginOf(flags: ServeFlags): string {
  const { host, port, tls } = listenersFor(flags).http;
  return `${tls ? 'https' : 'http'}://${formatAddress({ host: isWildcard(host) ? hostname() : host, port })}`;
}

async function listen(options: AdminOptions, address: Address, tls: ReturnType<typeof tlsFor>): Promise<RunningAdmin> {
  const { flags, assets, statePath, ...services } = options;
  const token = await ensureToken(statePath);
  const settings = { images: assets, sshKeys: sharedSshKeys(flags), bootOrigin: bootOriginOf(flags) };
  // The routes are loaded for the first request, so that no start waits for them.
  let api: Promise<AdminApi> | undefined;
  const handler: RequestListener = async (request, response) => {
    api ??= import('../admin/api.js').then(({ createAdminApi }) => createAdminApi({ ...services, ...settings }, token));
    try {
      (await api).handler(request, response);
    } catch (thrown) {
      services.log.error({ err: thrown }, 'the admin API could not be loaded');
      response.destroy();
    }
  };
  const server = await bound('the admin API', address, '--admin-address', () =>
    startHttp(handler, { ...address, tls }),
  );
  const running = { host: address.host, port: server.port };
  try {
    await publishEndpoint(statePath, { ...running, certificate: tls?.cert });
  } catch (thrown) {
    await server.close();
    throw fault({ file: statePath }, `the admin API cannot note its address: ${(thrown as Error).message}`);
  }
  return {
    ...running,
    async close() {
      withdrawEndpoint(statePath);
      await Promise.allSettled([server.close(), api?.then((loaded) => loaded.close())]);
    },
  };
}

/** Undefined if it is off, or if nobody asked for it and it cannot start. Throws a Fault. */
export async function startAdmin(options: AdminOptions): Promise<RunningAdmin | undefined> {
  const { flags, statePath, log } = options;
  const given = flags.adminAddress;
  // A server that was killed has left its address, which is now anyone's.
  withdrawEndpoint(statePath);
  if (given === '' || (!given && flags.asMatchbox)) return undefined;
  const address = given ? { host: given.host || '0.0.0.0', port: given.port } : USUAL_ADDRESS;
  const tls = tlsFor(flags, address);
  try {
    return await listen(options, address, tls);
  } catch (thrown) {
    if (given || !(thrown instanceof Fault)) throw thrown;
    for (const diagnostic of thrown.diagnostics) logDiagnostic(log, { ...diagnostic, severity: 'warning' });
    return undefined;
  }
}
