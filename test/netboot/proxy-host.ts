// Runs proxyDHCP inside a test's network namespace: `proxy-host.ts INTERFACE [without-ipv6]`. It logs JSON lines.
import dgram from 'node:dgram';
import { syncBuiltinESMExports } from 'node:module';
import { pino } from 'pino';
import { findNic } from '../../server/netboot/nic.js';
import { startProxyDhcp } from '../../server/netboot/proxy-dhcp.js';

const [name, mode] = process.argv.slice(2);

// A namespace cannot lose IPv6 altogether, so this fails IPv6 sockets as a kernel started with ipv6.disable=1 does.
if (mode === 'without-ipv6') {
  const { createSocket } = dgram;
  dgram.createSocket = (options) => {
    const socket = createSocket(options);
    const error = Object.assign(new Error('bind EAFNOSUPPORT'), { code: 'EAFNOSUPPORT' });
    if (options.type === 'udp6') socket.bind = () => setImmediate(() => socket.emit('error', error)) && socket;
    return socket;
  };
  syncBuiltinESMExports();
}

const log = pino({ level: 'debug' });
try {
  const proxy = await startProxyDhcp({ nic: findNic(name), httpPort: 8080, couldMatch: () => true, log });
  process.once('SIGUSR2', () => proxy.close());
  log.info('ready');
} catch (error) {
  log.error({ code: error.code, port: error.port }, error.message);
}
