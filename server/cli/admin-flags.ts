import type { AdminClientFlags } from '../app/admin-client.js';
import type { Architecture } from '../model/os.js';
import { archFlag, dataFlags, flag, headed, json, toggle } from './flags.js';

export type ClientFlags = AdminClientFlags & { json?: boolean };

/** For a command that talks to the server. The token has no flag, since other users can read a command line. */
export const adminClientFlags = () => [
  ...headed(
    'Server',
    ...dataFlags().filter(({ long }) => long === '--data-path' || long === '--state-path'),
    flag('--admin-address <host:port>', 'another server, or its URL; its token goes in FIRESTEEL_ADMIN_TOKEN'),
    flag('--admin-ca-file <file>', "the CA of that server's certificate"),
  ),
  json(),
];

/** What both a machine and a claim may say of its kind. */
export interface CapacityFlags {
  arch?: Architecture;
  virtual?: boolean;
  physical?: boolean;
}

export const capacityFlags = () => [
  archFlag('its architecture'),
  toggle('--virtual', 'a virtual machine').conflicts('physical'),
  toggle('--physical', 'a physical machine'),
];
