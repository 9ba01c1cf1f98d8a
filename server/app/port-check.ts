import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer, isIPv6 } from 'node:net';
import { type Address, bound } from './address.js';
import type { Listeners } from './serve-settings.js';

export async function tryTcpPort({ host, port }: Address): Promise<void> {
  const server = createServer().listen(port, host);
  await once(server, 'listening');
  await once(server.close(), 'close');
}

export async function tryUdpPort({ host, port }: Address): Promise<void> {
  const socket = createSocket(isIPv6(host) ? 'udp6' : 'udp4');
  await once(socket.bind(port, host), 'listening').finally(() => socket.close());
}

/** Takes the boot ports and lets them go again. Throws the Fault that listening there would. */
export async function checkPortsFree({ http, tftp }: Listeners): Promise<void> {
  await bound('HTTP', http, '--address', () => tryTcpPort(http));
  if (tftp && !tftp.optional) await bound('TFTP', tftp, '--tftp-address', () => tryUdpPort(tftp));
}
