import type { Socket } from 'node:dgram';
import { ERROR_CODE, encodeError, type Request } from './codec.js';
import type { Source } from './content.js';
import type { Arrival } from './listeners.js';
import type { PacketCache, PacketReader } from './packet-cache.js';
import { negotiate, pathOf } from './request.js';
import type { Endpoint } from './sockets.js';
import { type Ending, type Pace, startTransfer, type Transfer } from './transfer.js';

const NOT_FOUND = encodeError(ERROR_CODE.notFound, 'no such file');
/** Says nothing of the cause, which may name a path. */
const FAILED = encodeError(ERROR_CODE.other, "the file cannot be sent: see the server's log");
const STOPPING = encodeError(ERROR_CODE.other, 'the server is stopping');

/** Who asks whom, and in which words. */
export interface Asking {
  /** The file's name before it was made a path. */
  name: string;
  address: string;
  /** The address that was asked, or a wildcard if that is not known. */
  local: string;
}

/** What all of a server's sessions share. */
export interface SessionContext {
  open(path: string, asking: Asking): Promise<Source | undefined>;
  connect(local: string, client: Endpoint): Promise<Socket>;
  maxBlockSize(local: string, client: string): Promise<number>;
  cache: PacketCache;
  timeoutMs: number;
  pace: Pace;
}

export type SessionEnding = Ending | { outcome: 'not-found' } | { outcome: 'stopped' };

/** One read request, from opening its file to closing it. */
export class Session {
  readonly request: Buffer;
  /** Never rejects. The session then holds nothing open. */
  readonly ended: Promise<SessionEnding>;
  readonly #arrival: Arrival;
  #file: Source | undefined;
  #socket: Socket | undefined;
  #packets: PacketReader | undefined;
  #transfer: Transfer | undefined;
  #interruption: SessionEnding | undefined;
  #over = false;

  constructor(arrival: Arrival, request: Request, context: SessionContext) {
    this.request = arrival.datagram;
    this.#arrival = arrival;
    this.ended = this.#serve(request, context)
      .catch((error): SessionEnding => ({ outcome: 'failed', error }))
      .then((ending) => this.#finish(this.#interruption ?? ending));
  }

  get bytesAcknowledged(): number {
    return this.#transfer?.bytesAcknowledged() ?? 0;
  }

  /** Whether the client has its answer, or seems to have lost interest in it. */
  get spent(): boolean {
    return this.#over || (this.#transfer?.stalled() ?? false);
  }

  /** Whether the file is still to come, which takes minutes if it must be downloaded. */
  get waiting(): boolean {
    return !this.#transfer && !this.#over;
  }

  /** Ends without a word to the client, which has moved on. */
  abandon(): void {
    if (this.#transfer) this.#transfer.abandon();
    else this.#interruption ??= { outcome: 'abandoned', answered: false };
  }

  /** Ends, and tells the client so. */
  stop(): void {
    if (this.#over || this.#interruption) return;
    this.#interruption = { outcome: 'stopped' };
    this.#send(STOPPING);
    this.#transfer?.abandon();
  }

  async #serve(request: Request, context: SessionContext): Promise<SessionEnding> {
    const { local, client } = this.#arrival;
    this.#file = await context.open(pathOf(request), { name: request.name.toString(), address: client.address, local });
    if (this.#interruption) return this.#interruption;
    if (!this.#file) return { outcome: 'not-found' };
    const content = await context.cache.contentIn(request.mode, this.#file);
    const maxBlockSize = await context.maxBlockSize(local, client.address);
    const terms = negotiate(request.options, { fileSize: content.size, maxBlockSize });
    this.#packets = context.cache.reader(content, terms.blockSize);
    this.#socket = await context.connect(local, client);
    if (this.#interruption) return this.#interruption;
    this.#transfer = startTransfer({
      socket: this.#socket,
      size: content.size,
      terms,
      packets: this.#packets,
      defaultTimeoutMs: context.timeoutMs,
      pace: context.pace,
    });
    return this.#transfer.ended;
  }

  #send(packet: Buffer): void {
    if (this.#socket) this.#socket.send(packet);
    else this.#arrival.reply(packet);
  }

  async #finish(ending: SessionEnding): Promise<SessionEnding> {
    this.#over = true;
    if (ending.outcome === 'not-found') this.#send(NOT_FOUND);
    if (ending.outcome === 'failed') this.#send(FAILED);
    this.#socket?.close();
    await this.#packets?.idle();
    // Nothing was written, so a failure to close loses nothing.
    if (!Buffer.isBuffer(this.#file)) await this.#file?.handle.close().catch(() => {});
    return ending;
  }
}
