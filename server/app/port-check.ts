import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { isIPv6 } from 'node:net';
import { startHttp } from '../http/server.js';
import { bound } from './address.js';
import type { listenersFor } from './serve-settings.js';

/** Takes the boot ports and lets them go again. Throws the Fault that listening there would. */
export async function checkPortsFree({ http, tftp }: ReturnType<typeof listenersFor>): Promise<void> {
  await (await bound('HTTP', http, '--address', () => startHttp(() => {}, http))).close();
  if (!tftp || tftp.optional) return;
  const socket = createSocket(isIPv6(tftp.host) ? 'udp6' : 'udp4');
  await bound('TFTP', tftp, '--tftp-address', () => once(socket.bind(tftp.port, tftp.host), 'listening')).finally(() =>
    socket.close(),
  );
}
