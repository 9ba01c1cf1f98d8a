import type { Prospect } from '../boot/boot-service.js';
import { isHostAddress } from '../dhcp/addresses.js';
import {
  addressOption,
  BROADCAST_ADDRESS,
  BROADCAST_FLAG,
  type Message,
  messageType,
  NO_ADDRESS,
  OP,
  PORT,
} from '../dhcp/message.js';
import {
  decodeOptions,
  type Entry,
  encodeAddress,
  encodeOptions,
  MESSAGE_TYPE,
  OPTION,
  type Options,
  optionsFrom,
} from '../dhcp/options.js';
import { BOOT_FILE_AT_ONCE, type BootClient, bootClientOf, CLIENT_ARCHITECTURE, PXE_OPTION } from '../dhcp/pxe.js';
import type { Architecture } from '../model/os.js';
import { type BootFile, bootFileFor, firmwareOf } from './boot-file.js';

export interface Endpoint {
  address: string;
  port: number;
}

export interface Arrival {
  request: Message;
  from: Endpoint;
  /** The port of ours that it came to. */
  port: number;
}

export interface ProxyPolicy {
  /** Our address on the clients' side. */
  address: string;
  httpPort: number;
  /** The group whose loader the machine gets, if any group could match it. */
  couldMatch(machine: { mac: string; uuids: string[]; arch: Architecture }): Omit<Prospect, 'id'> | undefined;
  /** Whether this machine keeps coming back as a cut-down iPXE, though it was given a full one. */
  isLooping(mac: string): boolean;
}

export interface Answer {
  reply: Message;
  to: Endpoint;
  client: BootClient;
  file: BootFile;
  /** The client's address, if the request shows it. */
  address?: string | undefined;
}

export interface Silence {
  reason: string;
  /** Present where a machine wants to boot and will not; the other silences are routine. */
  hint?: string;
  client?: BootClient;
  /** The address of a client that we serve, if the request shows it. */
  address?: string | undefined;
}

/** On port 67 a REQUEST belongs to the server that hands out addresses, so only a DISCOVER is answered there. */
function replyType({ request, port }: Arrival): number | undefined {
  const type = messageType(request);
  if (type === MESSAGE_TYPE.discover) return MESSAGE_TYPE.offer;
  const asks = type === MESSAGE_TYPE.request || type === MESSAGE_TYPE.inform;
  return asks && port === PORT.pxe ? MESSAGE_TYPE.ack : undefined;
}

function destination({ request, from, port }: Arrival): Endpoint {
  // A client reaches port 4011 by itself even from behind a relay, and may copy `giaddr` from its offer.
  const relayed = request.giaddr !== NO_ADDRESS && (port === PORT.server || from.address === request.giaddr);
  if (relayed) return { address: request.giaddr, port: PORT.server };
  const hasNoAddressYet = from.address === NO_ADDRESS || (port === PORT.server && from.port === PORT.client);
  return { address: hasNoAddressYet ? BROADCAST_ADDRESS : from.address, port: from.port };
}

function clientAddress({ request, from, port }: Arrival): string | undefined {
  const requested =
    messageType(request) === MESSAGE_TYPE.request && addressOption(request.options, OPTION.requestedAddress);
  return [
    request.ciaddr,
    port === PORT.pxe && from.address !== request.giaddr ? from.address : NO_ADDRESS,
    requested || NO_ADDRESS,
  ].find(isHostAddress);
}

function pxeOptions(request: Message, client: BootClient): Options {
  const options: Options = new Map();
  // Some UEFI firmware ignores an offer that holds this; without it, UEFI asks again on port 4011.
  if (client.architecture === CLIENT_ARCHITECTURE.bios) {
    options.set(PXE_OPTION.discoveryControl, Buffer.of(BOOT_FILE_AT_ONCE));
  }
  // A client that asks for an item of a boot menu takes only a reply that names the same item.
  const asked = request.options.get(OPTION.vendorSpecific);
  const item = asked && decodeOptions(asked)?.get(PXE_OPTION.bootItem);
  if (item) options.set(PXE_OPTION.bootItem, item);
  return options;
}

function replyOptions(request: Message, client: BootClient, file: BootFile, type: number, address: string): Options {
  const pxe = pxeOptions(request, client);
  const echo = (code: number): Entry => [code, request.options.get(code)];
  return optionsFrom([
    [OPTION.messageType, Buffer.of(type)],
    [OPTION.serverId, encodeAddress(address)],
    [OPTION.vendorClass, Buffer.from(file.vendorClass)],
    echo(OPTION.clientUuid),
    // RFC 6842.
    echo(OPTION.clientId),
    [OPTION.vendorSpecific, pxe.size ? encodeOptions(pxe) : undefined],
    // A relay finds the client's port by this, and wants it last (RFC 3046, section 2.2).
    echo(OPTION.relayAgent),
  ]);
}

/** The boot file for a client that we serve, or why we do not serve it. */
export function admit(client: BootClient, policy: ProxyPolicy): BootFile | Silence {
  const { mac, uuids } = client;
  if (!mac) return { reason: 'the request holds no hardware address' };
  const { name, arch } = firmwareOf(client);
  const group = arch && policy.couldMatch({ mac, uuids, arch });
  if (arch && !group) {
    return {
      reason: 'no group could match this machine',
      hint: `To boot it, add a group with "selector": { "mac": "${mac}" }.`,
    };
  }
  const file = group && bootFileFor(client, `http://${policy.address}:${policy.httpPort}`, group);
  if (!file) {
    return { reason: `there is no loader for ${name}`, hint: 'Machines are booted from BIOS, x64 UEFI or arm64 UEFI.' };
  }
  if (file.kind === 'replacement' && policy.isLooping(mac)) {
    return {
      reason: `the machine keeps asking as an iPXE that cannot run the boot script, though it was given ${file.name}`,
      hint: `Check that it can fetch ${file.name} over TFTP, and that this build has HTTP and can start Linux.`,
    };
  }
  return file;
}

/** What a proxyDHCP server says to a request (PXE 2.1, section 2.2.3): where to boot from, and never an address. */
export function decide(arrival: Arrival, policy: ProxyPolicy): Answer | Silence {
  const { request } = arrival;
  if (request.op !== OP.request) return { reason: 'the message is not a request' };
  const client = bootClientOf(request);
  if (!client) return { reason: 'the client does not ask to boot from the network' };
  const file = admit(client, policy);
  if ('reason' in file) return { ...file, client };

  const address = clientAddress(arrival);
  const type = replyType(arrival);
  if (type === undefined) return { reason: 'the message is for the server that hands out addresses', client, address };
  const to = destination(arrival);
  const reachable = to.port !== 0 && (request.giaddr === NO_ADDRESS || isHostAddress(request.giaddr));
  if (!reachable) return { reason: 'the request gives no address to reply to', client };

  const reply: Message = {
    ...request,
    op: OP.reply,
    hops: 0,
    secs: 0,
    // With no address in the offer, a relay can deliver it only by broadcast.
    flags: type === MESSAGE_TYPE.offer ? BROADCAST_FLAG : request.flags,
    ciaddr: type === MESSAGE_TYPE.offer ? NO_ADDRESS : request.ciaddr,
    yiaddr: NO_ADDRESS,
    siaddr: policy.address,
    sname: policy.address,
    // Old ROMs and U-Boot read the name only here, not in option 67.
    file: file.name,
    options: replyOptions(request, client, file, type, policy.address),
  };
  return { reply, to, client, file, address };
}
