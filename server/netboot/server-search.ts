import { randomBytes, randomInt } from 'node:crypto';
import { networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  addressOption,
  BROADCAST_ADDRESS,
  BROADCAST_FLAG,
  decodeMessage,
  encodeMessage,
  type Message,
  messageType,
  NO_ADDRESS,
  OP,
  PORT,
  textOption,
} from '../dhcp/message.js';
import { MESSAGE_TYPE, OPTION, type Options } from '../dhcp/options.js';
import { CLIENT_ARCHITECTURE, PXE_CLASS } from '../dhcp/pxe.js';
import { errorCode, fault } from '../source/diagnostic.js';
import { BROADCASTS } from './dhcp-ports.js';
import type { Nic } from './nic.js';
import { type NicSocket, openNicSocket } from './nic-socket.js';

/** What answered. Two programs at one address are two of these. */
export interface FoundServer {
  address: string;
  /** False for proxyDHCP. */
  leases: boolean;
  /** Whether it tells PXE firmware where to boot from. */
  boots: boolean;
  bootFile: string | undefined;
  /** The server that it names for the boot file. */
  nextServer: string | undefined;
  isFiresteel: boolean;
}

export interface SearchOptions {
  nic: Nic;
  /** Ends the search at the first server for which it holds. */
  isEnough?(server: FoundServer): boolean;
  signal?: AbortSignal;
}

/** The search's user class. firesteel's DHCP server keeps no address for it, and signs its offer with the same. */
export const SEARCH_MARK = 'firesteel-search';
/** dnsmasq pings an address for three seconds before it offers it. */
const ROUNDS = { count: 4, ms: 1000 };
const ETHERNET = 1;
const LOCAL_MAC_PREFIX = Buffer.of(2);
const MAC_BYTES = 6;
const BOOT_FILE_OPTION = 67;

export const isSearch = (request: Message): boolean => textOption(request.options, OPTION.userClass) === SEARCH_MARK;

/** A switch that snoops on DHCP drops a request whose hardware address is not its sender's. */
function macOf(nic: Nic): Buffer {
  const own = Buffer.from(networkInterfaces()[nic.name]?.[0]?.mac.replaceAll(':', '') ?? '', 'hex');
  return own.some(Boolean) ? own : Buffer.concat([LOCAL_MAC_PREFIX, randomBytes(MAC_BYTES)], MAC_BYTES);
}

/** As an OS asks if `architecture` is undefined, and otherwise as PXE firmware does. */
function discover(chaddr: Buffer, xid: number, architecture: number | undefined): Buffer {
  const options: Options = new Map([
    [OPTION.messageType, Buffer.of(MESSAGE_TYPE.discover)],
    [OPTION.parameterList, Buffer.of(OPTION.subnetMask, OPTION.vendorSpecific, OPTION.vendorClass, BOOT_FILE_OPTION)],
    [OPTION.userClass, Buffer.from(SEARCH_MARK)],
  ]);
  if (architecture !== undefined) {
    options.set(
      OPTION.vendorClass,
      Buffer.from(`${PXE_CLASS}:Arch:${String(architecture).padStart(5, '0')}:UNDI:002001`),
    );
    options.set(OPTION.clientArchitecture, Buffer.of(0, architecture));
  }
  const none = { ciaddr: NO_ADDRESS, yiaddr: NO_ADDRESS, siaddr: NO_ADDRESS, giaddr: NO_ADDRESS, sname: '', file: '' };
  return encodeMessage({
    ...none,
    op: OP.request,
    htype: ETHERNET,
    hops: 0,
    xid,
    secs: 0,
    flags: BROADCAST_FLAG,
    chaddr,
    options,
  });
}

function serverOf(offer: Message, source: string): FoundServer {
  const bootFile = offer.file || textOption(offer.options, BOOT_FILE_OPTION) || undefined;
  return {
    address: addressOption(offer.options, OPTION.serverId) ?? source,
    leases: offer.yiaddr !== NO_ADDRESS,
    boots: bootFile !== undefined || textOption(offer.options, OPTION.vendorClass).startsWith(PXE_CLASS),
    bootFile,
    nextServer: offer.siaddr === NO_ADDRESS ? undefined : offer.siaddr,
    isFiresteel: textOption(offer.options, OPTION.message) === SEARCH_MARK,
  };
}

/** A socket on our address hears no broadcast, and one for broadcasts cannot send. */
async function listenAsClient(
  nic: Nic,
  onOffer: (offer: Message, source: string) => void,
  onError: (error: Error) => void,
): Promise<NicSocket> {
  function onDatagram(bytes: Buffer, from: { address: string }): void {
    const reply = decodeMessage(bytes);
    if ('malformed' in reply || reply.op !== OP.reply || messageType(reply) !== MESSAGE_TYPE.offer) return;
    onOffer(reply, from.address);
  }
  const open = (address: string) =>
    openNicSocket({ nic, address, port: PORT.client, shared: true, onDatagram, onError });
  let broadcasts: NicSocket | undefined;
  try {
    broadcasts = await open(BROADCASTS);
    const own = await open(nic.address);
    return { ...own, close: async () => void (await Promise.all([own.close(), broadcasts?.close()])) };
  } catch (thrown) {
    await broadcasts?.close();
    if (errorCode(thrown) !== 'EADDRINUSE') throw thrown;
    throw fault(
      undefined,
      `other DHCP servers on ${nic.name} cannot be looked for: a program keeps port ${PORT.client} to itself`,
      `Find it (sudo ss -ulpn sport = :${PORT.client}) and stop it, or if the LAN surely has no DHCP server, add --dhcp-force.`,
    );
  }
}

/** Asks the LAN for offers, and takes none. Rejects with a Fault, or with Node's own error if it lacks privileges. */
export async function searchForServers({ nic, isEnough, signal }: SearchOptions): Promise<FoundServer[]> {
  const chaddr = macOf(nic);
  const requests = new Map(
    [undefined, CLIENT_ARCHITECTURE.bios, CLIENT_ARCHITECTURE.x64Uefi].map((architecture) => {
      const xid = randomInt(2 ** 32);
      return [xid, discover(chaddr, xid, architecture)];
    }),
  );
  const found = new Map<string, FoundServer>();
  const enough = new AbortController();
  const over = AbortSignal.any([enough.signal, ...(signal ? [signal] : [])]);
  function note(offer: Message, source: string): void {
    if (!requests.has(offer.xid)) return;
    const server = serverOf(offer, source);
    const key = `${server.address} ${server.leases} ${server.isFiresteel}`;
    if (!found.get(key)?.boots) found.set(key, server);
    if (isEnough?.(server)) enough.abort();
  }
  const errors: Error[] = [];
  const socket = await listenAsClient(nic, note, (error) => errors.push(error));
  for (let round = 0; round < ROUNDS.count && !over.aborted; round++) {
    for (const request of requests.values()) socket.send(request, { address: BROADCAST_ADDRESS, port: PORT.server });
    await sleep(ROUNDS.ms, undefined, { signal: over }).catch(() => {});
  }
  await socket.close();
  // Silence proves nothing if the question never left.
  if (errors[0] && found.size === 0) {
    throw fault(
      undefined,
      `other DHCP servers on ${nic.name} cannot be looked for (${errors[0].message})`,
      `Let this host's firewall pass broadcasts to UDP port ${PORT.server}.`,
    );
  }
  return [...found.values()];
}
