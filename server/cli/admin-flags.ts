import { InvalidArgumentError } from 'commander';
import { parseAddress } from '../app/address.js';
import type { AdminClientFlags } from '../app/admin-client.js';
import type { Architecture } from '../model/os.js';
import { dataFlags, flag, json, toggle } from './flags.js';

export type ClientFlags = AdminClientFlags & { json?: boolean };

function address(text: string) {
  const parsed = text && parseAddress(text);
  if (parsed === undefined) throw new InvalidArgumentError('Write HOST:PORT, such as 127.0.0.1:8082.');
  return parsed;
}

/** For the server. */
export const adminFlags = () => [
  flag('--admin-address <host:port>', 'where the admin API listens; "" is nowhere (default: 127.0.0.1:8082)', address),
  flag('--admin-cert-file <file>', "the admin API's certificate, which it needs off loopback"),
  flag('--admin-key-file <file>', "the admin API's private key"),
];

/** For a command that talks to the server. The token has no flag, since other users can read a command line. */
export const adminClientFlags = () => [
  ...dataFlags().filter(({ long }) => long === '--data-path' || long === '--state-path'),
  flag('--admin-address <host:port>', 'another server, or its URL; its token goes in FIRESTEEL_ADMIN_TOKEN'),
  flag('--admin-ca-file <file>', "the CA of that server's certificate"),
  json(),
];

/** What both a machine and a claim may say of its kind. */
export interface CapacityFlags {
  arch?: Architecture;
  virtual?: boolean;
  physical?: boolean;
}

export const capacityFlags = () => [
  flag('--arch <arch>', 'its architecture').choices(['x86_64', 'arm64']),
  toggle('--virtual', 'a virtual machine').conflicts('physical'),
  toggle('--physical', 'a physical machine'),
];
