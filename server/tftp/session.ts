import { ERROR_CODE, encodeError, type Request } from './codec.js';
import type { Source } from './content.js';
import type { Arrival } from './listeners.js';
import { Progress } from './progress.js';
import { pathOf } from './request.js';
import { FAILED, type Sender, type Sending } from './sender.js';
import type { Ending } from './transfer.js';

const NOT_FOUND = encodeError(ERROR_CODE.notFound, 'no such file');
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
  maxBlockSize(local: string, client: string): Promise<number>;
  send: Sender;
}

export type SessionEnding = Ending | { outcome: 'not-found' } | { outcome: 'stopped' };

/** One read request, from opening its file to closing it. */
export class Session {
  readonly request: Buffer;
  /** Never rejects. The session then holds nothing open. */
  readonly ended: Promise<SessionEnding>;
  readonly #arrival: Arrival;
  readonly #progress = new Progress();
  #file: Source | undefined;
  #sending: Sending | undefined;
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
    return this.#progress.bytes;
  }

  /** Whether the client has its answer, or seems to have lost interest in it. */
  get spent(): boolean {
    return this.#over || this.#progress.stalled;
  }

  /** Whether the file is still to come, which takes minutes if it must be downloaded. */
  get waiting(): boolean {
    return !this.#progress.begun && !this.#over;
  }

  /** Ends without a word to the client, which has moved on. */
  abandon(): void {
    if (this.#sending) this.#sending.abandon();
    else this.#interruption ??= { outcome: 'abandoned', answered: false };
  }

  /** Ends, and tells the client so. */
  stop(): void {
    if (this.#over || this.#interruption) return;
    this.#interruption = { outcome: 'stopped' };
    if (this.waiting) this.#arrival.reply(STOPPING);
    this.#sending?.abandon(STOPPING);
  }

  async #serve(request: Request, context: SessionContext): Promise<SessionEnding> {
    const { local, client } = this.#arrival;
    this.#file = await context.open(pathOf(request), { name: request.name.toString(), address: client.address, local });
    if (!this.#file) return { outcome: 'not-found' };
    const maxBlockSize = await context.maxBlockSize(local, client.address);
    if (this.#interruption) return this.#interruption;
    const source = Buffer.isBuffer(this.#file)
      ? this.#file
      : { fd: this.#file.handle.fd, identity: this.#file.identity };
    const { mode, options } = request;
    this.#sending = context.send({
      source,
      mode,
      options,
      local,
      client,
      maxBlockSize,
      progress: this.#progress.memory,
    });
    return this.#sending.ended;
  }

  async #finish(ending: SessionEnding): Promise<SessionEnding> {
    this.#over = true;
    if (ending.outcome === 'not-found') this.#arrival.reply(NOT_FOUND);
    if (ending.outcome === 'failed' && !this.#progress.begun) this.#arrival.reply(FAILED);
    // Nothing was written, so a failure to close loses nothing.
    if (!Buffer.isBuffer(this.#file)) await this.#file?.handle.close().catch(() => {});
    return ending;
  }
}
