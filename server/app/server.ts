import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { createAssetLibrary } from '../assets/library.js';
import { createBootService } from '../boot/boot-service.js';
import type { Catalog } from '../catalog/catalog.js';
import { watchCatalog } from '../catalog/watch.js';
import { createHandler } from '../http/handler.js';
import { findNic, type Nic } from '../netboot/nic.js';
import { startProxyDhcp } from '../netboot/proxy-dhcp.js';
import { startTftpService } from '../netboot/tftp-service.js';
import { Fault, fault } from '../source/diagnostic.js';
import { type Address, bound, isWildcard } from './address.js';
import { logCatalog } from './catalog-log.js';
import { assetSettings, type DataFlags, loadCatalog, sharedSshKeys } from './data-directory.js';
import { logDiagnostic } from './log.js';

export interface ServeFlags extends DataFlags {
  address?: Address | undefined;
  interface?: string | undefined;
  tftpAddress?: Address | undefined;
  tftpMaxBlockSize?: number | undefined;
  tftpPortRange?: { first: number; last: number } | undefined;
  tftpMaxTransfers?: number | undefined;
}

export interface RunningServer {
  catalog: Catalog;
  http: Address;
  tftp: Address | undefined;
  nic: Nic | undefined;
  close(): Promise<void>;
}

const HTTP_PORT = 8080;
const TFTP_PORT = 69;
const DHCP_PORT = 67;
/** Enough for a hall of machines that all connect at once. */
const BACKLOG = 4096;
const DRAIN_MS = 10_000;
const REMEMBERED_ADDRESSES = 20_000;

async function startHttp(
  handler: RequestListener,
  { host, port }: Address,
): Promise<{ port: number; close(): Promise<void> }> {
  const server = createServer({ requireHostHeader: false }, handler).listen({ host, port, backlog: BACKLOG });
  await once(server, 'listening');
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

/** Loopback unless told otherwise. `:PORT` is every address, as in matchbox, or with --interface that one's. */
function hostFor(address: Address | undefined, nic: Nic | undefined, usual: string): string {
  const host = address?.host || nic?.address || (address ? '0.0.0.0' : usual);
  if (!nic || host === nic.address || isWildcard(host)) return host;
  const hint = 'Give only the port, as in :8080.';
  throw fault(undefined, `machines on ${nic.name} are sent to ${nic.address}, and ${host} is another address`, hint);
}

/** Starts all services, or none. Throws a Fault. */
export async function startServer(flags: ServeFlags, log: Logger): Promise<RunningServer> {
  const sshKeys = sharedSshKeys(flags);
  const nic = flags.interface === undefined ? undefined : findNic(flags.interface);
  const catalog = loadCatalog(flags);
  const unreadable = catalog.unreadableGroups();
  if (unreadable.length > 0) throw new Fault(unreadable);

  const assets = createAssetLibrary({ ...assetSettings(flags), wanted: () => catalog.systems(), log });
  const boot = createBootService({ catalog, images: assets, sshKeys });
  const macs = new LRUCache<string, string>({ max: REMEMBERED_ADDRESSES });
  const clients = {
    onSeen: (address: string, mac: string) => void macs.set(address, mac),
    macOf: (address: string) => macs.get(address),
  };

  const services: { close(): unknown }[] = [];
  const close = async () => {
    await Promise.all(services.map((service) => service.close()));
    await assets.close();
  };
  async function start<T extends { close(): unknown }>(...how: Parameters<typeof bound<T>>): Promise<T> {
    const service = await bound(...how);
    services.push(service);
    return service;
  }

  async function startTftp(host: string): Promise<Address | undefined> {
    const address = { host: hostFor(flags.tftpAddress, nic, host), port: flags.tftpAddress?.port ?? TFTP_PORT };
    if (nic && address.port !== TFTP_PORT)
      log.warn(`firmware asks for TFTP on port ${TFTP_PORT} only, so only machines that run iPXE will boot`);
    const limits = {
      maxBlockSize: flags.tftpMaxBlockSize,
      portRange: flags.tftpPortRange,
      maxTransfers: flags.tftpMaxTransfers,
    };
    try {
      const { port } = await start('TFTP', address, '--tftp-address', () =>
        startTftpService({ ...address, ...limits, ...clients, assets, log }),
      );
      return { ...address, port };
    } catch (thrown) {
      if (nic || flags.tftpAddress || !(thrown instanceof Fault)) throw thrown;
      for (const diagnostic of thrown.diagnostics) logDiagnostic(log, { ...diagnostic, severity: 'warning' });
      return undefined;
    }
  }

  try {
    logCatalog(catalog, assets, log);
    services.push(watchCatalog(catalog));
    const wanted = { host: hostFor(flags.address, nic, '127.0.0.1'), port: flags.address?.port ?? HTTP_PORT };
    const { port } = await start('HTTP', wanted, '--address', () =>
      startHttp(createHandler({ ...clients, boot, assets, log }), wanted),
    );
    const tftp = await startTftp(wanted.host);
    if (nic) {
      await start('proxyDHCP', { host: nic.address, port: DHCP_PORT }, undefined, () =>
        startProxyDhcp({
          ...clients,
          nic,
          httpPort: port,
          couldMatch: (client) => catalog.groups.couldMatch(client),
          log,
        }),
      );
    }
    return { catalog, http: { ...wanted, port }, tftp, nic, close };
  } catch (thrown) {
    await close();
    throw thrown;
  }
}
