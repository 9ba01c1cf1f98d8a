import { networkInterfaces } from 'node:os';
import { findNic, type Nic } from '../netboot/nic.js';
import { readKeyPair, toPem } from '../pki/pem-files.js';
import { fault } from '../source/diagnostic.js';
import { type Address, formatAddress, isLoopback, isWildcard } from './address.js';
import type { DataFlags } from './data-directory.js';
import type { DhcpFlags } from './dhcp-flags.js';
import { dhcpSettings } from './dhcp-settings.js';
import type { StoreFlags } from './store-settings.js';

export interface ServeFlags extends DataFlags, StoreFlags, DhcpFlags {
  /** Started in matchbox's place, with its flags and no command. */
  asMatchbox?: boolean | undefined;
  address?: Address | undefined;
  interface?: string | undefined;
  adminAddress?: Address | '' | undefined;
  adminCertFile?: string | undefined;
  adminKeyFile?: string | undefined;
  tftpAddress?: Address | undefined;
  tftpMaxBlockSize?: number | undefined;
  tftpPortRange?: { first: number; last: number } | undefined;
  tftpMaxTransfers?: number | undefined;
  webSsl?: boolean | undefined;
  webCertFile: string;
  webKeyFile: string;
  rpcAddress?: Address | '' | undefined;
  caFile: string;
  certFile: string;
  keyFile: string;
  keyRingPath?: string | undefined;
  passphrase?: string | undefined;
}

const HTTP_PORT = 8080;
const TFTP_PORT = 69;
const ADMIN_PORT = 8082;
const MAKE_CERTIFICATE = '`firesteel certs --san NAME` makes server.crt and server.key.';

/** `:PORT` is every address. So is `0.0.0.0:PORT` to a Go program, IPv6 included. */
function spelledOut({ host, port }: Address, { asMatchbox }: ServeFlags): Address {
  if (host !== '' && !(asMatchbox && host === '0.0.0.0')) return { host, port };
  const hasIpv6 = Object.values(networkInterfaces()).some((addresses) =>
    addresses?.some(({ family }) => family === 'IPv6'),
  );
  return { host: hasIpv6 ? '::' : '0.0.0.0', port };
}

/** Where machines reach a service. With --interface, that must be where proxyDHCP sends them. */
function bootAddress(given: Address | undefined, usual: Address, nic: Nic | undefined, flags: ServeFlags): Address {
  if (!nic) return given ? spelledOut(given, flags) : usual;
  const host = given?.host || nic.address;
  if (host === nic.address || isWildcard(host)) return { host, port: given?.port ?? usual.port };
  throw fault(
    undefined,
    `machines on ${nic.name} are sent to ${nic.address}, and ${host} is another address`,
    'Give only the port, as in :8080.',
  );
}

function webTls({ webCertFile, webKeyFile }: ServeFlags, nic: Nic | undefined): { cert: string; key: string } {
  if (!nic)
    return toPem(readKeyPair(webCertFile, webKeyFile, 'Name the files with --web-cert-file and --web-key-file.'));
  const hint = 'Leave one of them out. For HTTPS, have your DHCP server load an iPXE that trusts your certificate.';
  throw fault(undefined, '--interface sends machines to a stock iPXE, which could not trust --web-ssl', hint);
}

function adminTls({ adminCertFile, adminKeyFile }: ServeFlags, address: Address) {
  if (adminCertFile && adminKeyFile) return toPem(readKeyPair(adminCertFile, adminKeyFile, MAKE_CERTIFICATE));
  if (adminCertFile || adminKeyFile)
    throw fault(undefined, '--admin-cert-file and --admin-key-file go together', 'Give both.');
  if (isLoopback(address.host)) return undefined;
  throw fault(
    undefined,
    `the admin API needs TLS on ${formatAddress(address)}, or its token would cross the network in the clear`,
    `Add --admin-cert-file and --admin-key-file, or keep it on 127.0.0.1 and use an SSH tunnel. ${MAKE_CERTIFICATE}`,
  );
}

function adminListener(flags: ServeFlags) {
  const given = flags.adminAddress;
  if (given === '' || (!given && flags.asMatchbox)) return undefined;
  const address = given ? { host: given.host || '0.0.0.0', port: given.port } : { host: '127.0.0.1', port: ADMIN_PORT };
  return { ...address, tls: adminTls(flags, address), optional: !given };
}

export type Listeners = ReturnType<typeof listenersFor>;

/** What is to listen where: on loopback, unless the flags say otherwise. Throws a Fault. */
export function listenersFor(flags: ServeFlags) {
  const nic = flags.interface === undefined ? undefined : findNic(flags.interface);
  const http = bootAddress(flags.address, { host: '127.0.0.1', port: HTTP_PORT }, nic, flags);
  const tftpAskedFor = nic !== undefined || flags.tftpAddress !== undefined;
  const tftp = {
    ...bootAddress(flags.tftpAddress, { host: http.host, port: TFTP_PORT }, nic, flags),
    maxBlockSize: flags.tftpMaxBlockSize,
    portRange: flags.tftpPortRange,
    maxTransfers: flags.tftpMaxTransfers,
    optional: !tftpAskedFor,
  };
  const { caFile, certFile, keyFile } = flags;
  return {
    nic,
    dhcp: dhcpSettings(flags, nic),
    http: { ...http, tls: flags.webSsl ? webTls(flags, nic) : undefined },
    // Beside matchbox runs a TFTP server of its own, which would find its port taken after a reboot.
    tftp: flags.asMatchbox && !tftpAskedFor ? undefined : tftp,
    grpc: flags.rpcAddress ? { ...spelledOut(flags.rpcAddress, flags), tls: { caFile, certFile, keyFile } } : undefined,
    admin: adminListener(flags),
  };
}
