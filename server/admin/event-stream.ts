import type { ServerResponse } from 'node:http';
import { refuse, STATUS } from './errors.js';

const MOST_READERS = 100;
/** A reader with more than this unread gets nothing more until it has caught up. */
const MOST_UNREAD_BYTES = 1024 * 1024;
/** Keeps proxies from closing a quiet stream, and finds readers that are gone. */
const HEARTBEAT_MS = 15_000;

const frameOf = (event: { type: string }) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
const RESET = frameOf({ type: 'reset' });

/** Server-sent events. What a slow reader misses is not kept: it is told to read everything again. */
export class EventStream {
  readonly #readers = new Set<ServerResponse>();
  readonly #behind = new WeakSet<ServerResponse>();

  get readers(): number {
    return this.#readers.size;
  }

  /** Throws an ApiFault. */
  attach(response: ServerResponse): void {
    if (this.#readers.size >= MOST_READERS)
      throw refuse(STATUS.unavailable, `${MOST_READERS} event streams are open`, 'Close some dashboards or watches.');
    // nginx would otherwise hold the events back.
    response.writeHead(STATUS.ok, { 'Content-Type': 'text/event-stream', 'X-Accel-Buffering': 'no' });
    if (response.req.method === 'HEAD') return void response.end();
    response.write(RESET);
    this.#readers.add(response);
    const heartbeat = setInterval(() => response.writableLength === 0 && response.write(':\n\n'), HEARTBEAT_MS);
    response.on('drain', () => this.#behind.delete(response) && response.write(RESET));
    response.on('close', () => {
      clearInterval(heartbeat);
      this.#readers.delete(response);
    });
  }

  send(event: { type: string }): void {
    const frame = Buffer.from(frameOf(event));
    for (const reader of this.#readers) {
      if (reader.writableLength > MOST_UNREAD_BYTES) this.#behind.add(reader);
      if (!this.#behind.has(reader)) reader.write(frame);
    }
  }

  close(): void {
    for (const reader of this.#readers) reader.destroy();
  }
}
