// TFTP's packets, as far as a read-only server meets them: RFC 1350 section 5, and RFC 2347 for options.

const OPCODE = { read: 1, write: 2, data: 3, ack: 4, error: 5, optionAck: 6 } as const;
const OPCODE_BYTES = 2;

/** An opcode, then a block number or an error code. */
export const HEADER_BYTES = 4;
/** Block numbers have 16 bits on the wire, and wrap to 0. */
export const BLOCK_NUMBER_MASK = 0xffff;

export const ERROR_CODE = { other: 0, notFound: 1, accessViolation: 2, illegalOperation: 4 } as const;

export interface Request {
  type: 'read' | 'write';
  /** As sent: it need not be valid text. */
  name: Buffer;
  /** In lower case. */
  mode: string;
  /** Names are in lower case. */
  options: ReadonlyMap<string, string>;
}

export type Packet = Request | { type: 'ack'; block: number } | { type: 'error'; code: number; message: string };

/** Undefined for whatever a client has no business sending, malformed or not. */
export function decode(datagram: Buffer): Packet | undefined {
  if (datagram.length < HEADER_BYTES) return undefined;
  switch (datagram.readUInt16BE(0)) {
    case OPCODE.ack:
      return { type: 'ack', block: datagram.readUInt16BE(OPCODE_BYTES) };
    case OPCODE.read:
      return decodeRequest('read', datagram);
    case OPCODE.write:
      return decodeRequest('write', datagram);
    case OPCODE.error: {
      const [message = ''] = datagram.toString('utf8', HEADER_BYTES).split('\0', 1);
      return { type: 'error', code: datagram.readUInt16BE(OPCODE_BYTES), message };
    }
    default:
      return undefined;
  }
}

function decodeRequest(type: Request['type'], datagram: Buffer): Request | undefined {
  // What follows the last NUL is no field. It is dropped rather than refused, as some ROMs pad their requests.
  const [name, mode, ...rest] = datagram.toString('latin1', OPCODE_BYTES).split('\0').slice(0, -1);
  if (name === undefined || mode === undefined) return undefined;
  const options = new Map<string, string>();
  for (let index = 0; index < rest.length; index += 2) {
    const option = rest[index]?.toLowerCase();
    const value = rest[index + 1];
    if (option && value !== undefined && !options.has(option)) options.set(option, value);
  }
  return { type, name: Buffer.from(name, 'latin1'), mode: mode.toLowerCase(), options };
}

/** The DATA packets of `count` successive blocks, in one allocation. Blocks past the payload's end are empty. */
export function encodeBlocks(payload: Buffer, firstBlock: number, count: number, blockSize: number): Buffer[] {
  const bytes = Buffer.allocUnsafeSlow(payload.length + count * HEADER_BYTES);
  let end = 0;
  return Array.from({ length: count }, (_, index) => {
    const start = end;
    end = bytes.writeUInt16BE(OPCODE.data, end);
    end = bytes.writeUInt16BE((firstBlock + index) & BLOCK_NUMBER_MASK, end);
    end += payload.copy(bytes, end, index * blockSize, (index + 1) * blockSize);
    return bytes.subarray(start, end);
  });
}

export function encodeOptionAck(options: ReadonlyMap<string, number>): Buffer {
  const text = [...options].map(([name, value]) => `${name}\0${value}\0`).join('');
  return Buffer.concat([Buffer.of(0, OPCODE.optionAck), Buffer.from(text)]);
}

export function encodeError(code: number, message: string): Buffer {
  return Buffer.concat([Buffer.of(0, OPCODE.error, 0, code), Buffer.from(`${message}\0`)]);
}
