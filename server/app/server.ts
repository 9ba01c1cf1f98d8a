import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { createPacer } from '../assets/pacer.js';
import { createBootService } from '../boot/boot-service.js';
import { createRecorder } from '../boot/recorder.js';
import { createReportDesk } from '../boot/reports.js';
import type { Catalog } from '../catalog/catalog.js';
import { createEditor } from '../catalog/editor.js';
import { watchCatalog } from '../catalog/watch.js';
import { PORT } from '../dhcp/message.js';
import type { DhcpSettings } from '../dhcp/subnet.js';
import { createHandler } from '../http/handler.js';
import { startHttp } from '../http/server.js';
import type { Nic } from '../netboot/nic.js';
import { startProxyDhcp } from '../netboot/proxy-dhcp.js';
import { startTftpService } from '../netboot/tftp-service.js';
import { Fault } from '../source/diagnostic.js';
import { type Address, bound } from './address.js';
import { startAdmin } from './admin.js';
import { withdrawEndpoint } from './admin-files.js';
import { openAssets } from './asset-library.js';
import { logCatalog } from './catalog-log.js';
import { loadCatalog, ownFlatcarKey, sharedSshKeys } from './data-directory.js';
import { unusableAddresses } from './dhcp-settings.js';
import { logDiagnostic } from './log.js';
import { checkPortsFree } from './port-check.js';
import { listenersFor, type ServeFlags } from './serve-settings.js';
import { openState } from './state.js';
import { statePathOf } from './state-path.js';

export interface RunningServer {
  catalog: Catalog;
  http: Address;
  tftp: Address | undefined;
  grpc: Address | undefined;
  admin: Address | undefined;
  nic: Nic | undefined;
  /** Undefined unless it hands out addresses. */
  dhcp: DhcpSettings | undefined;
  close(): Promise<void>;
}

interface Service {
  port?: number;
  close(): unknown;
}

const REMEMBERED_ADDRESSES = 20_000;

/** Starts all services, or none. Throws a Fault. */
export async function startServer(flags: ServeFlags, log: Logger): Promise<RunningServer> {
  const sshKeys = sharedSshKeys(flags);
  const listeners = listenersFor(flags);
  const signer = flags.keyRingPath
    ? await (await import('../http/signer.js')).loadSigner(flags.keyRingPath, flags.passphrase)
    : undefined;
  // Someone who starts the same server twice is better told of the port.
  const portFirst = (thrown: unknown) => checkPortsFree(listeners).then(() => Promise.reject(thrown));
  const replica = flags.store
    ? await (await import('./replica.js')).openReplica(flags, log).catch(portFirst)
    : undefined;
  const catalog = replica?.mirror.catalog ?? loadCatalog(flags);
  const unreadable = catalog.unreadableGroups();
  if (unreadable.length > 0) {
    await replica?.close();
    throw new Fault(unreadable);
  }

  const state = replica ?? (await openState(flags, catalog, log, listeners.dhcp !== undefined).catch(portFirst));
  const { store, inventory } = state;
  const assets = openAssets(flags, catalog, log);
  const unguarded = createBootService({
    catalog,
    images: assets,
    sshKeys,
    flatcarKey: ownFlatcarKey(flags),
    inventory,
    holdsInstalls: !store,
  });
  const boot = replica?.guard(unguarded) ?? unguarded;
  const macs = new LRUCache<string, string>({ max: REMEMBERED_ADDRESSES });
  const macOf = (address: string) => macs.get(address);
  const { pace, giveWay } = createPacer();
  const editor = createEditor(catalog, replica?.mirror);
  const shared = {
    pace,
    catalog,
    editor,
    recorder: createRecorder(inventory.sightings, macOf),
    assets,
    boot,
    log,
    onSeen: (address: string, mac: string) => void macs.set(address, mac),
    macOf,
  };

  const services: Service[] = [];

  async function close(): Promise<void> {
    await Promise.all(services.map((service) => service.close()));
    await assets.close();
    await state.close();
  }

  async function start(
    name: string,
    flag: string | undefined,
    { host, port }: Address,
    listen: () => Promise<Service>,
  ): Promise<Address> {
    const service = await bound(name, { host, port }, flag, listen);
    services.push(service);
    return { host, port: service.port ?? port };
  }

  function withWarning(thrown: unknown): undefined {
    if (!(thrown instanceof Fault)) throw thrown;
    for (const diagnostic of thrown.diagnostics) logDiagnostic(log, { ...diagnostic, severity: 'warning' });
  }

  try {
    logCatalog(catalog, assets, log);
    if (!replica) services.push(watchCatalog(catalog));
    const { nic, dhcp, tftp: tftpOptions, grpc: grpcOptions } = listeners;
    const leasing = dhcp && store && { settings: dhcp, store, force: flags.dhcpForce === true };
    for (const diagnostic of dhcp ? unusableAddresses(catalog, dhcp) : []) logDiagnostic(log, diagnostic);

    const http = await start('HTTP', '--address', listeners.http, () =>
      startHttp(createHandler({ ...shared, signer, takeReport: createReportDesk(boot, inventory) }), {
        ...listeners.http,
        log,
        onConnection: giveWay,
      }),
    );
    const tftp =
      tftpOptions &&
      (await start('TFTP', '--tftp-address', tftpOptions, () =>
        startTftpService({ ...shared, ...tftpOptions, httpPort: http.port }),
      ).catch(tftpOptions.optional ? withWarning : undefined));
    const grpc =
      grpcOptions &&
      (await start('gRPC', '--rpc-address', grpcOptions, async () =>
        (await import('../grpc/server.js')).startGrpc({ ...shared, ...grpcOptions }),
      ));
    if (nic) {
      const options = { ...shared, nic, httpPort: http.port, couldMatch: boot.couldMatch };
      await start(leasing ? 'DHCP' : 'proxyDHCP', undefined, { host: nic.address, port: PORT.server }, async () => {
        if (!leasing) return startProxyDhcp(options);
        const { startDhcpServer } = await import('../netboot/dhcp-server.js');
        return startDhcpServer({ ...options, ...leasing, assignments: catalog.reservations });
      });
    }
    const statePath = statePathOf(flags);
    // A server that was killed has left its address, which is now anyone's.
    if (store) withdrawEndpoint(statePath);
    const listener = store && listeners.admin;
    const admin =
      listener &&
      (await start('the admin API', '--admin-address', listener, () =>
        startAdmin({
          catalog,
          editor,
          boot,
          inventory,
          sshKeys,
          images: assets,
          log,
          listener,
          statePath,
          http: { ...listeners.http, ...http },
        }),
      ).catch(listener.optional ? withWarning : undefined));
    return { catalog, http, tftp, grpc, admin, nic, dhcp, close };
  } catch (thrown) {
    await close();
    throw thrown;
  }
}
