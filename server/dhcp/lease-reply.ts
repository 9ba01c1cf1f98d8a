import { broadcastOf } from './addresses.js';
import type { LeaseRequest } from './lease-request.js';
import { BROADCAST_ADDRESS, BROADCAST_FLAG, encodeMessage, type Message, NO_ADDRESS, OP, PORT } from './message.js';
import { type Entry, encodeAddress, MESSAGE_TYPE, OPTION, type Options, optionsFrom } from './options.js';
import { type DhcpSettings, INFINITE_SECONDS, type Subnet } from './subnet.js';

export interface ReplyParts {
  request: LeaseRequest;
  subnet: Subnet;
  settings: DhcpSettings;
  verb: 'offer' | 'lease' | 'renew' | 'inform' | 'nak';
  address: string;
  /** The lease time, if it is not the subnet's. */
  seconds?: number | undefined;
  /** Text for a person, in `OPTION.message`. */
  note?: string | undefined;
  hostname?: string | undefined;
  /** Where to boot from. */
  boot?: { file: string; options: Options } | undefined;
}

const { offer, ack, nak } = MESSAGE_TYPE;
const TYPES = { offer, lease: ack, renew: ack, inform: ack, nak };
/** Of the lease time (RFC 2131, section 4.4.5). */
const [RENEW_AT, REBIND_AT] = [0.5, 0.875];
/** The IP datagram that every client can take (RFC 2131, section 2), and the IP and UDP headers in it. */
const [LEAST_LIMIT_BYTES, HEADER_BYTES] = [576, 28];
/** What a reply that is too long does without, in this order. */
const DISPENSABLE = [
  OPTION.message,
  OPTION.broadcastAddress,
  OPTION.domain,
  OPTION.hostname,
  OPTION.dns,
  OPTION.clientId,
];

const text = (value: string | undefined) => (value ? Buffer.from(value) : undefined);
const addresses = (list: string[]) => (list.length > 0 ? Buffer.concat(list.map(encodeAddress)) : undefined);

function duration(count: number): Buffer {
  const bytes = Buffer.alloc(Uint32Array.BYTES_PER_ELEMENT);
  bytes.writeUInt32BE(Math.floor(count));
  return bytes;
}

function times(leaseSeconds: number): Entry[] {
  const lease: Entry = [OPTION.leaseTime, duration(leaseSeconds)];
  if (leaseSeconds === INFINITE_SECONDS) return [lease];
  return [
    lease,
    [OPTION.renewalTime, duration(leaseSeconds * RENEW_AT)],
    [OPTION.rebindingTime, duration(leaseSeconds * REBIND_AT)],
  ];
}

function parameters({ verb, subnet, settings, seconds, hostname, boot }: ReplyParts): Entry[] {
  if (verb === 'nak') return [];
  return [
    ...(verb === 'inform' ? [] : times(seconds ?? subnet.leaseSeconds)),
    // The mask must come before the router (RFC 2132, section 3.3).
    [OPTION.subnetMask, encodeAddress(subnet.netmask)],
    [OPTION.router, addresses(subnet.routers)],
    [OPTION.dns, addresses(settings.dns)],
    [OPTION.hostname, text(hostname)],
    [OPTION.domain, text(settings.domain)],
    [OPTION.broadcastAddress, encodeAddress(broadcastOf(subnet))],
    ...(boot?.options ?? []),
  ];
}

/** RFC 2131, section 4.1. Without raw sockets, a client that has no address yet can be reached only by broadcast. */
function destination({ request, subnet, verb, address }: ReplyParts): { address: string; port: number } {
  const { message, current, source } = request;
  if (message.giaddr !== NO_ADDRESS) return { address: message.giaddr, port: PORT.server };
  if (verb === 'inform') return { address, port: PORT.client };
  // A NAK is broadcast, but no broadcast would reach a client that renews from behind a relay.
  const direct = verb === 'nak' ? !subnet.local : current === address || current === source;
  return { address: (direct && current) || BROADCAST_ADDRESS, port: PORT.client };
}

/** The datagram of a reply (RFC 2131, table 3), and where it goes. */
export function leaseReply(parts: ReplyParts): { bytes: Buffer; to: { address: string; port: number } } {
  const { request, settings, verb, address, note, boot } = parts;
  const { message } = request;
  const echo = (code: number): Entry => [code, message.options.get(code)];
  const entries: Entry[] = [
    [OPTION.messageType, Buffer.of(TYPES[verb])],
    [OPTION.serverId, encodeAddress(settings.address)],
    ...parameters(parts),
    [OPTION.message, text(note)],
    // RFC 6842, and RFC 3046, which wants the relay's option last.
    echo(OPTION.clientId),
    echo(OPTION.relayAgent),
  ];
  const isRelayedNak = verb === 'nak' && message.giaddr !== NO_ADDRESS;
  const reply: Message = {
    ...message,
    op: OP.reply,
    hops: 0,
    secs: 0,
    flags: isRelayedNak ? BROADCAST_FLAG : message.flags & BROADCAST_FLAG,
    ciaddr: TYPES[verb] === ack ? message.ciaddr : NO_ADDRESS,
    yiaddr: verb === 'nak' || verb === 'inform' ? NO_ADDRESS : address,
    siaddr: boot ? settings.address : NO_ADDRESS,
    sname: '',
    file: boot?.file ?? '',
    options: optionsFrom(entries),
  };

  const stated = message.options.get(OPTION.maxMessageSize);
  const limit = Math.max(
    LEAST_LIMIT_BYTES,
    stated?.length === Uint16Array.BYTES_PER_ELEMENT ? stated.readUInt16BE() : 0,
  );
  // The relay takes its own option out again.
  const room = limit - HEADER_BYTES + (message.options.get(OPTION.relayAgent)?.length ?? 0);
  let bytes = encodeMessage(reply);
  for (const code of DISPENSABLE) if (bytes.length > room && reply.options.delete(code)) bytes = encodeMessage(reply);
  return { bytes, to: destination(parts) };
}
