/** Option codes (RFC 2132, and the RFCs named beside them). */
export const OPTION = {
  pad: 0,
  subnetMask: 1,
  router: 3,
  dns: 6,
  hostname: 12,
  domain: 15,
  broadcastAddress: 28,
  vendorSpecific: 43,
  requestedAddress: 50,
  leaseTime: 51,
  overload: 52,
  messageType: 53,
  serverId: 54,
  parameterList: 55,
  message: 56,
  maxMessageSize: 57,
  renewalTime: 58,
  rebindingTime: 59,
  vendorClass: 60,
  clientId: 61,
  /** RFC 3004 */
  userClass: 77,
  /** RFC 3046 */
  relayAgent: 82,
  /** RFC 4578 */
  clientArchitecture: 93,
  /** RFC 4578 */
  clientUuid: 97,
  /** iPXE's own options, nested. */
  ipxe: 175,
  end: 255,
} as const;

/** Values of `OPTION.messageType` (RFC 2132, section 9.6). */
export const MESSAGE_TYPE = {
  discover: 1,
  offer: 2,
  request: 3,
  decline: 4,
  ack: 5,
  nak: 6,
  release: 7,
  inform: 8,
} as const;

export type Options = Map<number, Buffer>;

/** An option, which is left out if it has no value. */
export type Entry = [code: number, value: Buffer | undefined];

export const optionsFrom = (entries: Entry[]): Options =>
  new Map(entries.filter((entry): entry is [number, Buffer] => entry[1] !== undefined));

const MAX_VALUE_BYTES = 255;

/**
 * The options in these areas, or undefined if one is cut short. A code that comes more than once is one long option
 * (RFC 3396). An area may end without the end mark, as some ROMs leave it out.
 */
export function decodeOptions(...areas: Buffer[]): Options | undefined {
  const parts = new Map<number, Buffer[]>();
  for (const area of areas) {
    for (let at = 0; at < area.length; ) {
      const code = area.readUInt8(at++);
      if (code === OPTION.end) break;
      if (code === OPTION.pad) continue;
      const length = area[at++];
      if (length === undefined || at + length > area.length) return undefined;
      const earlier = parts.get(code) ?? [];
      earlier.push(area.subarray(at, at + length));
      parts.set(code, earlier);
      at += length;
    }
  }
  return new Map([...parts].map(([code, values]) => [code, Buffer.concat(values)]));
}

/** The options in their order, long ones split (RFC 3396), and the end mark. */
export function encodeOptions(options: Options): Buffer {
  const chunks: Buffer[] = [];
  for (const [code, value] of options) {
    let at = 0;
    do {
      const part = value.subarray(at, at + MAX_VALUE_BYTES);
      chunks.push(Buffer.of(code, part.length), part);
      at += MAX_VALUE_BYTES;
    } while (at < value.length);
  }
  return Buffer.concat([...chunks, Buffer.of(OPTION.end)]);
}

/** Text up to its first NUL: fields are padded with them, and some clients end options with one (RFC 2132, section 2). */
export function decodeText(bytes: Buffer): string {
  const end = bytes.indexOf(0);
  return bytes.toString('latin1', 0, end < 0 ? bytes.length : end);
}

export const ADDRESS_BYTES = 4;

export function decodeAddress(bytes: Buffer): string {
  return bytes.join('.');
}

export function encodeAddress(address: string): Buffer {
  return Buffer.from(address.split('.').map(Number));
}
