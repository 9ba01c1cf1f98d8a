// What to make of a request: whether to serve it, which file it means, and on which terms.
import { ERROR_CODE, type Request } from './codec.js';

export interface Range {
  first: number;
  last: number;
}

/** RFC 2348. */
export const BLOCK_SIZES: Range = { first: 8, last: 65_464 };
/** RFC 2349. */
const TIMEOUT_SECONDS: Range = { first: 1, last: 255 };
const TRANSFER_SIZES: Range = { first: 0, last: Number.POSITIVE_INFINITY };
/** RFC 7440. */
const WINDOW_SIZES: Range = { first: 1, last: 65_535 };

const DEFAULT_BLOCK_SIZE = 512;
const MAX_WINDOW_BLOCKS = 64;
/** A window is sent in one burst, which must fit the receive buffer that Linux gives a client by default. */
const MAX_WINDOW_BYTES = 96 * 1024;
const MAX_NAME_BYTES = 1024;
/** Some PXE ROMs take the DHCP end option for the last byte of the boot file's name. */
const DHCP_END = 0xff;

export interface Refusal {
  code: number;
  message: string;
}

/** Why a request cannot be served whichever file it names, if so. */
export function refusalOf({ type, mode, name }: Request): Refusal | undefined {
  if (type === 'write') return { code: ERROR_CODE.accessViolation, message: 'this server is read-only' };
  if (mode !== 'octet' && mode !== 'netascii') {
    return { code: ERROR_CODE.illegalOperation, message: 'the mode must be octet or netascii' };
  }
  if (name.length > MAX_NAME_BYTES) {
    return { code: ERROR_CODE.illegalOperation, message: `the name is over ${MAX_NAME_BYTES} bytes` };
  }
  return undefined;
}

/** The name as a relative path with single forward slashes. `..` stays, for the containment check to refuse. */
export function pathOf({ name }: Request): string {
  const end = name.findLastIndex((byte) => byte !== DHCP_END) + 1;
  return name
    .toString('utf8', 0, Math.min(end, MAX_NAME_BYTES))
    .split(/[/\\]/)
    .filter((part) => part !== '' && part !== '.')
    .join('/');
}

export interface Terms {
  blockSize: number;
  windowSize: number;
  /** Only if the client chose one. */
  timeoutSeconds: number | undefined;
  /** The options to acknowledge. With none, the first answer is the first block. */
  accepted: ReadonlyMap<string, number>;
}

/** RFC 2347: an option that is unknown or out of range is left out of the answer, and so keeps its default. */
export function negotiate(asked: Request['options'], limits: { fileSize: number; maxBlockSize: number }): Terms {
  const accepted = new Map<string, number>();
  function accept(option: string, { first, last }: Range, answer: (value: number) => number): number | undefined {
    const text = asked.get(option) ?? '';
    const value = Number(text);
    if (/^\d+$/.test(text) && value >= first && value <= last) accepted.set(option, answer(value));
    return accepted.get(option);
  }

  // curl takes a size of 0 for a broken answer, and gives up.
  if (limits.fileSize > 0) accept('tsize', TRANSFER_SIZES, () => limits.fileSize);
  const blockSize = accept('blksize', BLOCK_SIZES, (size) => Math.min(size, limits.maxBlockSize)) ?? DEFAULT_BLOCK_SIZE;
  const timeoutSeconds = accept('timeout', TIMEOUT_SECONDS, (seconds) => seconds);
  const widest = Math.min(MAX_WINDOW_BLOCKS, Math.floor(MAX_WINDOW_BYTES / blockSize));
  const windowSize = accept('windowsize', WINDOW_SIZES, (size) => Math.min(size, widest)) ?? 1;
  return { blockSize, windowSize, timeoutSeconds, accepted };
}

/** A file that fills its last block ends with an empty one. */
export function blockCount(fileSize: number, blockSize: number): number {
  return Math.floor(fileSize / blockSize) + 1;
}
