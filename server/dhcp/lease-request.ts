import { inNetwork, isHostAddress, isHostIn } from './addresses.js';
import { addressOption, type Message, macIn, messageType, NO_ADDRESS, OP } from './message.js';
import { ADDRESS_BYTES, decodeOptions, MESSAGE_TYPE, OPTION } from './options.js';
import type { DhcpSettings, Subnet } from './subnet.js';

/** How a message reached port 67. */
export interface Delivery {
  source: string;
  broadcast: boolean;
}

/** A well-formed message for a server that hands out addresses. */
export interface LeaseRequest extends Delivery {
  message: Message;
  type: number;
  /** Whose lease it is about. */
  client: string;
  /** An address on the client's network. */
  link: string;
  /** Undefined if that network has no range. */
  subnet: Subnet | undefined;
  requested: string | undefined;
  /** The address that the client is using. */
  current: string | undefined;
  serverId: string | undefined;
}

const { discover, request, decline, release, inform } = MESSAGE_TYPE;
const CLIENT_TYPES: readonly number[] = [discover, request, decline, release, inform];
/** RFC 1542, section 4.1.1. */
const MAX_HOPS = 16;
/** Inside `OPTION.relayAgent`: the client's network, where that is not the relay's (RFC 3527). */
const LINK_SELECTION = 5;
/** Replies repeat these, so a long one would make a reply that its client cannot take. */
const ECHOED = [OPTION.clientId, OPTION.relayAgent];
const MAX_ECHOED_BYTES = 255;
const SIZES = [
  [OPTION.messageType, 1],
  [OPTION.requestedAddress, ADDRESS_BYTES],
  [OPTION.serverId, ADDRESS_BYTES],
] as const;

/**
 * A machine's firmware, iPXE and OS each send a client identifier of their own, and clones of one image send the same.
 * So the hardware address comes first, where RFC 2131, section 4.2, has the identifier first.
 */
function clientOf(message: Message): string | undefined {
  if (message.chaddr.some((byte) => byte !== 0)) return macIn(message);
  const id = message.options.get(OPTION.clientId);
  return id?.length ? `id:${id.toString('hex')}` : undefined;
}

function linkOf({ giaddr, ciaddr, options }: Message, { broadcast }: Delivery, settings: DhcpSettings): string {
  const relayAgent = options.get(OPTION.relayAgent);
  const relayOptions = relayAgent && decodeOptions(relayAgent);
  if (giaddr !== NO_ADDRESS) return (relayOptions && addressOption(relayOptions, LINK_SELECTION)) ?? giaddr;
  // A client behind a relay renews and releases straight with the server.
  const isDirect = !broadcast && settings.subnets.some((subnet) => inNetwork(ciaddr, subnet));
  return isDirect ? ciaddr : settings.address;
}

function flawOf({ op, hops, giaddr, ciaddr, options }: Message, settings: DhcpSettings): string | undefined {
  function isHost(address: string): boolean {
    const subnet = settings.subnets.find((subnet) => inNetwork(address, subnet));
    return address !== settings.address && (subnet ? isHostIn(address, subnet) : isHostAddress(address));
  }
  if (op !== OP.request) return 'the message is not a request';
  if (hops > MAX_HOPS) return 'it has passed too many relays';
  if (giaddr !== NO_ADDRESS && !isHost(giaddr)) return 'no relay can have its relay address';
  if (ciaddr !== NO_ADDRESS && !isHost(ciaddr)) return 'no client can have its client address';
  const wrongSize =
    SIZES.find(([code, bytes]) => (options.get(code)?.length ?? bytes) !== bytes)?.[0] ??
    ECHOED.find((code) => (options.get(code)?.length ?? 0) > MAX_ECHOED_BYTES);
  return wrongSize ? `its option ${wrongSize} has the wrong length` : undefined;
}

/** The request in a message, or why it is none. */
export function leaseRequestOf(
  message: Message,
  delivery: Delivery,
  settings: DhcpSettings,
): LeaseRequest | { ignored: string } {
  const flaw = flawOf(message, settings);
  if (flaw) return { ignored: flaw };
  const type = messageType(message);
  if (type === undefined) return { ignored: 'it is BOOTP, or was cut short' };
  if (!CLIENT_TYPES.includes(type)) return { ignored: `clients send no message of type ${type}` };
  const client = clientOf(message);
  if (!client) return { ignored: 'it holds neither a hardware address nor a client identifier' };
  const link = linkOf(message, delivery, settings);
  return {
    ...delivery,
    message,
    type,
    client,
    link,
    subnet: settings.subnets.find((subnet) => inNetwork(link, subnet)),
    requested: addressOption(message.options, OPTION.requestedAddress),
    current: message.ciaddr === NO_ADDRESS ? undefined : message.ciaddr,
    serverId: addressOption(message.options, OPTION.serverId),
  };
}
