import type { IncomingMessage } from 'node:http';
import type { TLSSocket } from 'node:tls';
import { BadRequest, type BootRequest, readQuery } from '../boot/request.js';

const HOST = /^(?:[\w.-]{1,253}|\[[0-9a-f:.]{2,45}\])(?::\d{1,5})?$/i;
const PORT = /:\d{1,5}$/;
const IGNITION_TYPE = /application\/vnd\.coreos\.ignition\+json\s*;\s*version="?(\d+\.\d+\.\d+)/g;

/** A socket that listens on `::` shows IPv4 addresses in their mapped form. */
export function plainAddress(address = ''): string {
  return address.startsWith('::ffff:') ? address.slice(7) : address;
}

const urlHost = (address: string) => (address.includes(':') ? `[${address}]` : address);

/** The Host header and not our own address, which a machine behind NAT or a proxy could not reach. */
function originOf({ headers, socket }: IncomingMessage): string {
  const host = headers.host || urlHost(plainAddress(socket.localAddress));
  if (!HOST.test(host)) throw new BadRequest('the Host header is not a host name or address');
  const secure = (socket as TLSSocket).encrypted || headers['x-forwarded-proto'] === 'https';
  // OVMF and GRUB leave the port out of Host. iPXE and proxies leave it out only when it is the scheme's own.
  const complete =
    PORT.test(host) ||
    headers['user-agent']?.startsWith('iPXE') ||
    headers['x-forwarded-for'] ||
    headers['x-forwarded-proto'];
  return `${secure ? 'https://' : 'http://'}${host}${complete ? '' : `:${socket.localPort}`}`;
}

function newestSpecOf(accept: string | undefined): string | undefined {
  if (!accept?.includes('ignition')) return undefined;
  return Array.from(accept.matchAll(IGNITION_TYPE), ([, version = '']) => version)
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .at(-1);
}

/** Throws a BadRequest. */
export function bootRequestOf(message: IncomingMessage, query: string): BootRequest {
  const { labels, rawQuery, stage, vendorHex, platform } = readQuery(query);
  return {
    labels,
    stage,
    vendorHex,
    platform,
    address: plainAddress(message.socket.remoteAddress),
    rawQuery,
    origin: () => originOf(message),
    newestSpec: newestSpecOf(message.headers.accept),
  };
}
