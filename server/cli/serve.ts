import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import type { Logger } from 'pino';
import { formatAddress, isLoopback } from '../app/address.js';
import { createLog } from '../app/log.js';
import type { ServeFlags } from '../app/serve-settings.js';
import { type RunningServer, startServer } from '../app/server.js';
import { waitForNic } from '../netboot/nic-wait.js';
import { count } from '../source/count.js';
import { stopSignal } from './stop-signal.js';

function nextStep({ http, nic }: RunningServer, groups: number, store: string | undefined): string {
  if (groups === 0 && store) return 'Next: copy a data directory to etcd: firesteel store push';
  if (groups === 0) return 'Next: add a group under groups/, or start from the examples: firesteel init DIR';
  if (nic) return `Next: power on a machine on ${nic.name} that a group selects, and have it boot from the network.`;
  if (isLoopback(http.host)) {
    return "Next: put a machine's MAC and your SSH key in a file under groups/, then serve its LAN: add --interface NAME";
  }
  return 'Next: have your DHCP server send iPXE to /boot.ipxe on this port, or add --interface NAME for proxyDHCP.';
}

function announce(server: RunningServer, { dataPath, store, webSsl }: ServeFlags, log: Logger): void {
  const [groups, profiles] = [server.catalog.allGroups().length, server.catalog.allProfiles().length];
  log.info(
    { groups, profiles },
    `loaded ${count(groups, 'group')} and ${count(profiles, 'profile')} from ${store || resolve(dataPath)}`,
  );
  const [http, tftp, grpc, admin] = [server.http, server.tftp, server.grpc, server.admin].map(
    (address) => address && formatAddress(address),
  );
  const ranges = server.dhcp?.subnets.flatMap(({ ranges }) => ranges.map(({ first, last }) => `${first}-${last}`));
  const listeners = [
    `HTTP on ${webSsl ? 'https' : 'http'}://${http}`,
    tftp && `TFTP on ${tftp}`,
    server.nic &&
      (ranges ? `DHCP on ${server.nic.name} for ${ranges.join(' and ')}` : `proxyDHCP on ${server.nic.name}`),
    grpc && `gRPC on ${grpc}`,
    admin && `admin API on ${admin}`,
  ];
  log.info(
    {
      step: 'ready',
      http,
      tftp,
      grpc,
      admin,
      interface: server.nic?.name,
      ranges,
      hint: nextStep(server, groups, store),
    },
    `listening: ${listeners.filter(Boolean).join(', ')}`,
  );
}

export async function serve(flags: ServeFlags & { logLevel: string }): Promise<void> {
  // V8 would let the heap grow to four times what is in use, which for a large fleet is some 100 MB of garbage.
  setFlagsFromString('--heap-growing-percent=50');
  const log = createLog(flags.logLevel);
  const stopped = stopSignal();
  if (flags.interface !== undefined && !(await waitForNic(flags.interface, stopped, log))) return;
  const server = await startServer({ ...flags, passphrase: process.env.FIRESTEEL_PASSPHRASE }, log);
  // Having seen one batch of requests outlive a collection, V8 would make all later ones in its old space.
  setFlagsFromString('--no-allocation-site-pretenuring');
  announce(server, flags, log);
  await stopped;
  log.info('stopping: transfers that are under way may finish');
  await server.close();
}
