import {
  ADDRESS_BYTES,
  decodeAddress,
  decodeOptions,
  decodeText,
  encodeAddress,
  encodeOptions,
  OPTION,
  type Options,
} from './options.js';

export const PORT = { server: 67, client: 68, pxe: 4011 } as const;
export const OP = { request: 1, reply: 2 } as const;
export const BROADCAST_FLAG = 0x8000;
export const NO_ADDRESS = '0.0.0.0';
export const BROADCAST_ADDRESS = '255.255.255.255';

/** A DHCP message, with the field names of RFC 2131, section 2. */
export interface Message {
  op: number;
  htype: number;
  hops: number;
  xid: number;
  secs: number;
  flags: number;
  /** The client's address, if it has one. */
  ciaddr: string;
  /** The address that a server hands out. */
  yiaddr: string;
  /** The server that holds `file`. */
  siaddr: string;
  /** The relay that passed the request on. */
  giaddr: string;
  /** The client's hardware address, without padding. */
  chaddr: Buffer;
  sname: string;
  file: string;
  options: Options;
}

const AT = {
  op: 0,
  htype: 1,
  hlen: 2,
  hops: 3,
  xid: 4,
  secs: 8,
  flags: 10,
  ciaddr: 12,
  yiaddr: 16,
  siaddr: 20,
  giaddr: 24,
  chaddr: 28,
  sname: 44,
  file: 108,
  cookie: 236,
  options: 240,
} as const;
const MAGIC_COOKIE = 0x63825363;
/** Bits of `OPTION.overload`: the fields that hold options in place of text. */
const OVERLOADS = { file: 1, sname: 2 } as const;
/** Relays and old ROMs drop anything shorter (RFC 1542, section 2.1). */
const MIN_BYTES = 300;

/** The message in a datagram, or what is wrong with it. */
export function decodeMessage(datagram: Buffer): Message | { malformed: string } {
  if (datagram.length < AT.options) return { malformed: 'it is shorter than a DHCP header' };
  if (datagram.readUInt32BE(AT.cookie) !== MAGIC_COOKIE) return { malformed: 'it lacks the DHCP magic cookie' };
  const chaddrEnd = AT.chaddr + datagram.readUInt8(AT.hlen);
  if (chaddrEnd > AT.sname) return { malformed: 'its hardware address is longer than the field' };

  const main = datagram.subarray(AT.options);
  const file = datagram.subarray(AT.file, AT.cookie);
  const sname = datagram.subarray(AT.sname, AT.file);
  let options = decodeOptions(main);
  const overload = options?.get(OPTION.overload)?.[0] ?? 0;
  // RFC 2131, section 4.1, fixes this order.
  const overloaded = [...(overload & OVERLOADS.file ? [file] : []), ...(overload & OVERLOADS.sname ? [sname] : [])];
  if (overloaded.length) options = decodeOptions(main, ...overloaded);
  if (!options) return { malformed: 'one of its options is cut short' };
  options.delete(OPTION.overload);

  const address = (at: number) => decodeAddress(datagram.subarray(at, at + ADDRESS_BYTES));
  const text = (field: Buffer) => (overloaded.includes(field) ? '' : decodeText(field));
  return {
    op: datagram.readUInt8(AT.op),
    htype: datagram.readUInt8(AT.htype),
    hops: datagram.readUInt8(AT.hops),
    xid: datagram.readUInt32BE(AT.xid),
    secs: datagram.readUInt16BE(AT.secs),
    flags: datagram.readUInt16BE(AT.flags),
    ciaddr: address(AT.ciaddr),
    yiaddr: address(AT.yiaddr),
    siaddr: address(AT.siaddr),
    giaddr: address(AT.giaddr),
    chaddr: datagram.subarray(AT.chaddr, chaddrEnd),
    sname: text(sname),
    file: text(file),
    options,
  };
}

/** Throws a RangeError if `sname` or `file` leaves no room for its closing NUL. */
export function encodeMessage(message: Message): Buffer {
  const options = encodeOptions(message.options);
  const datagram = Buffer.alloc(Math.max(MIN_BYTES, AT.options + options.length));
  const writeText = (text: string, start: number, end: number) => {
    if (text.length >= end - start) throw new RangeError(`"${text}" is too long for its field in a DHCP message`);
    datagram.write(text, start, 'latin1');
  };
  for (const field of ['op', 'htype', 'hops'] as const) datagram.writeUInt8(message[field], AT[field]);
  datagram.writeUInt8(message.chaddr.length, AT.hlen);
  datagram.writeUInt32BE(message.xid, AT.xid);
  datagram.writeUInt16BE(message.secs, AT.secs);
  datagram.writeUInt16BE(message.flags, AT.flags);
  for (const field of ['ciaddr', 'yiaddr', 'siaddr', 'giaddr'] as const) {
    datagram.set(encodeAddress(message[field]), AT[field]);
  }
  datagram.set(message.chaddr, AT.chaddr);
  writeText(message.sname, AT.sname, AT.file);
  writeText(message.file, AT.file, AT.cookie);
  datagram.writeUInt32BE(MAGIC_COOKIE, AT.cookie);
  datagram.set(options, AT.options);
  return datagram;
}

/** Tells one client's datagrams from another's, at less cost than decoding them. */
export const senderOf = (datagram: Buffer): string => datagram.toString('latin1', AT.chaddr, AT.sname);

export function messageType(message: Message): number | undefined {
  return message.options.get(OPTION.messageType)?.[0];
}

/** The hardware address as a MAC is written. Empty if there is none. */
export const macIn = ({ chaddr }: Message): string => chaddr.toString('hex').replace(/..(?!$)/g, '$&:');

/** Empty if the option is absent. */
export const textOption = (options: Options, code: number): string => decodeText(options.get(code) ?? Buffer.alloc(0));

/** Undefined unless the option holds one address, other than 0.0.0.0. */
export function addressOption(options: Options, code: number): string | undefined {
  const bytes = options.get(code);
  const address = bytes?.length === ADDRESS_BYTES ? decodeAddress(bytes) : NO_ADDRESS;
  return address === NO_ADDRESS ? undefined : address;
}
