import { once } from 'node:events';
import { get } from 'node:http';
import { PORT } from '../dhcp/message.js';
import type { Listener } from './processes.js';

/** A firesteel that is serving already. */
export interface Running {
  httpPort: number;
  /** Undefined if it belongs to another user. */
  pid: number | undefined;
}

const PATIENCE_MS = 2000;

async function isFiresteel(host: string, port: number): Promise<boolean> {
  const request = get({ host, port, agent: false, signal: AbortSignal.timeout(PATIENCE_MS) }).on('error', () => {});
  try {
    const [response] = await once(request, 'response');
    for await (const start of response) return String(start).startsWith('firesteel');
    return false;
  } catch {
    return false;
  } finally {
    request.destroy();
  }
}

/** Asks an address of this host on the HTTP port, and on those of the program that has proxyDHCP's port. */
export async function findRunning(host: string, port: number, listeners: Listener[]): Promise<Running | undefined> {
  const tcp = listeners.filter(({ protocol }) => protocol === 'tcp');
  const proxies = listeners.filter(({ protocol, port }) => protocol === 'udp' && port === PORT.pxe);
  const ofProxies = tcp.filter(({ pid }) => proxies.some((proxy) => proxy.pid === pid));
  for (const httpPort of new Set([port, ...ofProxies.map(({ port }) => port)])) {
    if (!(await isFiresteel(host, httpPort))) continue;
    // With one firesteel for each LAN, several have the same port, and it cannot be told which this is.
    const [pid, another] = new Set(tcp.filter(({ port }) => port === httpPort).map(({ pid }) => pid));
    return { httpPort, pid: another ? undefined : pid };
  }
  return undefined;
}
