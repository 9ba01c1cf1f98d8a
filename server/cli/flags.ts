import { isIP } from 'node:net';
import { delimiter } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseAddress } from '../app/address.js';
import { isHost, parseLeaseTime, parseRange, type RangeFlag } from '../app/dhcp-flags.js';
import { isDomainName } from '../dhcp/addresses.js';
import { parseMac } from '../model/mac.js';

const variableOf = (option: Option) => `FIRESTEEL_${option.name().toUpperCase().replaceAll('-', '_')}`;

/** A flag that takes a value, and may also be given as FIRESTEEL_<FLAG>. */
export function flag<T>(flags: string, description: string, parse?: (text: string, previous: T) => T): Option {
  const option = new Option(flags, description);
  return (parse ? option.argParser(parse) : option).env(variableOf(option));
}

/** A flag that takes no value. commander alone would read FIRESTEEL_OFFLINE=false as "on". */
export function toggle(flags: string, description: string): Option {
  const option = new Option(flags, description);
  const isOff = /^(?:|0|f|false|no|off)$/i.test(process.env[variableOf(option)] ?? '');
  return isOff ? option : option.env(variableOf(option));
}

export function invalid(expected: string): never {
  throw new InvalidArgumentError(`Write ${expected}.`);
}

const address = (text: string) => parseAddress(text) ?? invalid('HOST:PORT, such as 192.0.2.1:8080');
const optionalAddress = (text: string) => text && address(text);
export const ipAddress = (text: string) => (isIP(text) ? text : invalid('an IP address'));
export const macAddress = (text: string) => parseMac(text) ?? invalid('a MAC address, such as 52:54:00:a1:9c:ae');
export const repeated = (text: string, previous: string[] = []) => [...previous, text];
const paths = (text: string, previous: string[] = []) => [...previous, ...text.split(delimiter).filter(Boolean)];
const url = (text: string) =>
  /^https?:\/\//i.test(text) && URL.canParse(text) ? text : invalid('an http or https URL');

export function sentLabel(text: string, previous: [string, string][] = []): [string, string][] {
  const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  return key ? [...previous, [key, value]] : invalid('key=value');
}

function logLevel(text: string): string {
  // matchbox's logger has two names of its own.
  const level = text
    .toLowerCase()
    .replace(/^warning$/, 'warn')
    .replace(/^panic$/, 'fatal');
  return /^(?:trace|debug|info|warn|error|fatal|silent)$/.test(level)
    ? level
    : invalid('debug, info, warn, error or silent');
}

export function between(least: number, most: number): (text: string) => number {
  return (text) =>
    /^\d+$/.test(text) && +text >= least && +text <= most ? +text : invalid(`a number from ${least} to ${most}`);
}

function portRange(text: string): { first: number; last: number } {
  const [first, last, more] = text.split('-').map(between(1, 65_535));
  return first && last && first <= last && !more ? { first, last } : invalid('FIRST-LAST, such as 50000-52000');
}

/** A variable cannot be repeated, so it holds several ranges with spaces or semicolons between them. */
function dhcpRanges(text: string, previous: RangeFlag[] = []): RangeFlag[] {
  const expected =
    'FIRST-LAST, such as 192.0.2.100-192.0.2.199, or for a subnet behind a relay FIRST-LAST/PREFIX,ROUTER';
  const words = text.replace(/\s*([-,])\s*/g, '$1').match(/[^\s;]+/g) ?? [];
  return [...previous, ...words.map((word) => parseRange(word) ?? invalid(expected))];
}

function hosts(text: string, previous: string[] = []): string[] {
  const words = text.match(/[^\s,]+/g) ?? [];
  return words.every(isHost) ? [...previous, ...words] : invalid('an IPv4 address that other machines can reach');
}

function domain(text: string): string {
  const name = text.replace(/\.$/, '');
  return name === '' || isDomainName(name) ? name : invalid('a domain name, such as lab.example.com');
}

const leaseTime = (text: string) => parseLeaseTime(text) ?? invalid('4 or more seconds, 45m, 12h, 7d or infinite');

export const json = () => toggle('--json', 'print JSON');
export const archFlag = (description: string) => flag('--arch <arch>', description).choices(['x86_64', 'arm64']);

/** Flags that --help shows under a heading of their own. */
export const headed = (heading: string, ...options: Option[]) =>
  options.map((option) => option.helpGroup(`${heading}:`));

export function withOptions(command: Command, ...options: Option[]): Command {
  for (const option of options) command.addOption(option);
  return command;
}

export const dataFlags = () =>
  headed(
    'Data',
    flag('--data-path <dir>', 'the folder that holds groups/, profiles/ and ignition/').default('.'),
    flag('--assets-path <dir>', 'the folder of kernels, initrds and loaders (default: assets/ in the data path)'),
    flag(
      '--state-path <dir>',
      "the folder of the server's machines, leases and admin token (default: state/ in the data path)",
    ),
    flag('--ssh-key <file>', "public keys for every machine's user core; may be repeated", paths),
    toggle('--offline', 'never download anything'),
    flag('--mirror <url>', 'download OS images and loaders from here', url),
    flag('--flatcar-key <file>', "trust this OpenPGP key for Flatcar images, in place of Flatcar's own"),
  );

export const storeFlags = () =>
  headed(
    'etcd',
    flag(
      '--store <url>',
      'keep the catalog and the state in etcd://HOST:PORT[,HOST:PORT…][/PREFIX], in place of files',
    ),
    flag('--store-ca-file <file>', "the CA of etcd's certificates, which turns TLS on; needed off loopback"),
    flag('--store-cert-file <file>', 'the certificate that is shown to etcd'),
    flag('--store-key-file <file>', "that certificate's private key"),
  );

/** For a command that reads the catalog, wherever it is kept. */
export const catalogFlags = () => [...dataFlags(), ...storeFlags()];

export const serveFlags = () => [
  flag('--interface <name>', 'serve HTTP, TFTP and proxyDHCP on this network interface'),
  flag('--address <host:port>', 'where HTTP listens (default: 127.0.0.1:8080)', address),
  flag('--log-level <level>', 'debug, info, warn, error or silent', logLevel).default('info'),
  ...headed(
    'TFTP',
    flag('--tftp-address <host:port>', "where TFTP listens (default: port 69 of HTTP's host)", address),
    flag('--tftp-max-block-size <bytes>', 'the largest TFTP block (default: the MTU less 32)', between(512, 65_464)),
    flag('--tftp-port-range <first-last>', 'the ports that TFTP transfers use, for a firewall', portRange),
    flag('--tftp-max-transfers <count>', 'how many TFTP transfers may be open at once', between(1, 60_000)),
  ),
  ...headed(
    'DHCP server',
    flag(
      '--dhcp-range <first-last>',
      'hand out these addresses, on a LAN with no DHCP server; may be repeated',
      dhcpRanges,
    ),
    flag('--dhcp-router <address>', 'the default gateway that leases name (default: none)', hosts),
    flag('--dhcp-dns <addresses>', 'the DNS servers that leases name (default: none)', hosts),
    flag('--dhcp-domain <name>', 'the domain that leases name (default: none)', domain),
    flag('--dhcp-lease-time <time>', 'how long a lease lasts, such as 600, 45m or 12h (default: 1h)', leaseTime),
    toggle('--dhcp-force', 'hand out addresses although another DHCP server answers on the LAN'),
  ),
  ...headed(
    'Admin API',
    flag('--admin-address <host:port>', 'where it listens; "" is nowhere (default: 127.0.0.1:8082)', optionalAddress),
    flag('--admin-cert-file <file>', 'its certificate, which it needs off loopback'),
    flag('--admin-key-file <file>', 'its private key'),
  ),
  ...headed(
    'gRPC',
    flag('--rpc-address <host:port>', "where matchbox's gRPC API listens (default: nowhere)", optionalAddress),
    flag('--ca-file <file>', "the CA of gRPC's clients").default('/etc/matchbox/ca.crt'),
    flag('--cert-file <file>', "gRPC's certificate").default('/etc/matchbox/server.crt'),
    flag('--key-file <file>', "gRPC's private key").default('/etc/matchbox/server.key'),
  ),
  ...headed(
    'HTTPS and signatures',
    toggle('--web-ssl', 'serve HTTPS in place of HTTP'),
    flag('--web-cert-file <file>', "HTTPS's certificate").default('/etc/matchbox/ssl/server.crt'),
    flag('--web-key-file <file>', "HTTPS's private key").default('/etc/matchbox/ssl/server.key'),
    flag('--key-ring-path <file>', 'OpenPGP secret keys for .sig and .asc; the passphrase is FIRESTEEL_PASSPHRASE'),
  ),
];
