import { performance } from 'node:perf_hooks';
import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises';
import { decode, ERROR_CODE, encodeError, type Request } from './codec.js';
import { createBlockSizeLimit } from './interfaces.js';
import { type Arrival, listen } from './listeners.js';
import { BLOCK_SIZES, pathOf, type Range, refusalOf } from './request.js';
import type { Pace } from './send-queue.js';
import { createSender } from './sender.js';
import { Session, type SessionContext, type SessionEnding } from './session.js';
import { createSlots, defaultMaxTransfers } from './slots.js';
import { onTwoThreads } from './two-threads.js';

const TIMEOUT_MS = 1000;
const GRACE_MS = 3000;
const LONGEST_STOP_MS = 60_000;
const BUSY = encodeError(ERROR_CODE.other, 'too many transfers are open: try again');

type RequestEnding = SessionEnding | { outcome: 'refused'; message: string } | { outcome: 'busy' };

/** What became of one request. `bytes` counts those that the client acknowledged. */
export type Report = RequestEnding & { address: string; path: string; bytes: number; milliseconds: number };

export interface TftpServerOptions {
  host: string;
  port: number;
  /** Undefined is not found. `path` is normalised but may still hold `..`. The server closes the handle. */
  open: SessionContext['open'];
  onReport(report: Report): void;
  /** Trouble that belongs to no request. The server carries on. */
  onError(error: unknown): void;
  /** Lowers the cap that the interface's MTU sets. */
  maxBlockSize?: number | undefined;
  portRange?: Range | undefined;
  maxTransfers?: number | undefined;
  /** The wait before a resend, for clients that choose none. */
  timeoutMs?: number;
  /** How long `close` lets a transfer stand still. */
  graceMs?: number;
  pace?: Pace | undefined;
  /** Lets a second thread take half of a crowd's transfers. */
  twoThreads?: boolean;
}

export interface TftpServer {
  port: number;
  close(): Promise<void>;
}

/** A read-only TFTP server. Rejects with the system's error if it cannot listen. */
export async function startTftpServer(options: TftpServerOptions): Promise<TftpServer> {
  const { host, port, open, onReport, onError, timeoutMs = TIMEOUT_MS, graceMs = GRACE_MS } = options;
  const slots = createSlots(options.maxTransfers ?? (await defaultMaxTransfers()));
  const blockSizeLimit = createBlockSizeLimit();
  const settings = { portRange: options.portRange, timeoutMs };
  const first = createSender(settings, options.pace);
  const threads = options.twoThreads ? onTwoThreads({ first, settings, onError }) : undefined;
  const context: SessionContext = {
    open,
    maxBlockSize: async (local, client) =>
      Math.min(await blockSizeLimit(local, client), options.maxBlockSize ?? BLOCK_SIZES.last),
    send: threads?.send ?? first,
  };
  /** The newest session of each client port. */
  const latest = new Map<string, Session>();
  const sessions = new Set<Session>();
  let closing: Promise<void> | undefined;

  async function answer(arrival: Arrival, request: Request): Promise<void> {
    const { address, port } = arrival.client;
    const started = performance.now();
    const report = (ending: RequestEnding, bytes = 0) =>
      onReport({
        ...ending,
        address,
        path: pathOf(request),
        bytes,
        milliseconds: Math.round(performance.now() - started),
      });

    const refusal = refusalOf(request);
    if (refusal) {
      arrival.reply(encodeError(refusal.code, refusal.message));
      return report({ outcome: 'refused', message: refusal.message });
    }

    const key = `${arrival.local} ${address} ${port}`;
    if (latest.has(key)) {
      // PXELINUX asks for its next file from the same port, right after its last ACK. That went to another
      // socket and may be unread: two turns of the event loop have a poll between them.
      await nextTurn();
      await nextTurn();
    }
    const previous = latest.get(key);
    const repeated = previous && !previous.spent && previous.request.equals(arrival.datagram);
    if (repeated || closing) return;
    previous?.abandon();
    latest.delete(key);

    if (!slots.take(address)) {
      arrival.reply(BUSY);
      return report({ outcome: 'busy' });
    }
    const session = new Session(arrival, request, context);
    sessions.add(session);
    latest.set(key, session);
    const ending = await session.ended;
    if (latest.get(key) === session) latest.delete(key);
    sessions.delete(session);
    slots.release(address);
    report(ending, session.bytesAcknowledged);
  }

  const listeners = await listen({
    host,
    port,
    onError,
    onArrival(arrival) {
      const packet = decode(arrival.datagram);
      // Anything else gets no answer: two servers could otherwise be set to trade errors for ever.
      if (packet?.type === 'read' || packet?.type === 'write') answer(arrival, packet).catch(onError);
    },
  });

  async function letFinish(session: Session, deadline: number): Promise<void> {
    for (let bytes = -1; session.bytesAcknowledged > bytes && performance.now() < deadline; ) {
      bytes = session.bytesAcknowledged;
      if (await Promise.race([session.ended, delay(graceMs, undefined, { ref: false })])) return;
    }
    session.stop();
    await session.ended;
  }

  async function close(): Promise<void> {
    const running = [...sessions].filter((session) => !session.waiting);
    for (const session of sessions) if (session.waiting) session.stop();
    const deadline = performance.now() + LONGEST_STOP_MS;
    await Promise.all(running.map((session) => letFinish(session, deadline)));
    await Promise.all([listeners.close(), threads?.close()]);
  }

  return { port: listeners.port, close: () => (closing ??= close()) };
}
