import { isIPv4 } from 'node:net';
import { errorCode, fault } from '../source/diagnostic.js';

/** An empty host means "the usual one". */
export interface Address {
  host: string;
  port: number;
}

/** `HOST:PORT`, `[IPv6]:PORT` or `:PORT`. */
export function parseAddress(text: string): Address | undefined {
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([\w.-]*)):(\d{1,5})$/.exec(text) ?? [];
  return port === undefined || Number(port) > 65_535
    ? undefined
    : { host: bracketed ?? plain ?? '', port: Number(port) };
}

export function formatAddress({ host, port }: Address): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

export const isWildcard = (host: string) => host === '0.0.0.0' || host === '::';
/** Whether nothing sent to this host leaves the machine. A name such as 127.example.com only looks so. */
export const isLoopback = (host: string) =>
  host === 'localhost' || host === '::1' || (isIPv4(host) && host.startsWith('127.'));

const PRIVILEGES = `Run it with sudo, or let Node use low ports: sudo setcap cap_net_bind_service=+ep ${process.execPath}`;

/** Runs `listen`, and turns the system's refusal into a Fault with the remedy. `flag` is the one that moves the port. */
export async function bound<T>(
  service: string,
  address: Address,
  flag: string | undefined,
  listen: () => Promise<T>,
): Promise<T> {
  try {
    return await listen();
  } catch (thrown) {
    const { port = address.port } = thrown as { port?: number };
    const otherwise = flag ? `choose another with ${flag}` : 'have it share the port, as docs/network.md describes';
    const noSuchHost = ['this machine has no such address', 'Name one that `ip address` shows, or use --interface.'];
    const [cause, hint] =
      {
        EACCES: ['the port needs privileges', PRIVILEGES],
        EADDRINUSE: [
          'the port is taken',
          `Find the program that has it (sudo ss -tulpn sport = :${port}), and stop it or ${otherwise}.`,
        ],
        EADDRNOTAVAIL: noSuchHost,
        ENOTFOUND: noSuchHost,
        EAI_AGAIN: noSuchHost,
      }[errorCode(thrown) ?? ''] ?? [];
    if (!cause) throw thrown;
    throw fault(undefined, `${service} cannot listen on ${formatAddress({ ...address, port })}: ${cause}`, hint);
  }
}
