import type { RemoteInfo, Socket } from 'node:dgram';
import { performance } from 'node:perf_hooks';
import { errorCode } from '../source/diagnostic.js';
import { decode, encodeOptionAck } from './codec.js';
import type { PacketReader } from './packet-cache.js';
import type { Progress } from './progress.js';
import { blockCount, type Terms } from './request.js';
import type { SendQueue } from './send-queue.js';
import { SendWindow } from './send-window.js';

/** How a transfer that began came to its end. */
export type Ending =
  | { outcome: 'sent' }
  /** All was sent, and the last ACK never came. */
  | { outcome: 'unconfirmed' }
  /** The client read the options and wanted no more, as UEFI does to learn a file's size. */
  | { outcome: 'probed' }
  | { outcome: 'cancelled'; code: number; message: string }
  /** The client fell silent, closed its port or asked for something else. */
  | { outcome: 'abandoned'; answered: boolean }
  | { outcome: 'failed'; error: unknown };

export interface TransferOptions {
  /** Connected to the client. The caller closes it. */
  socket: Socket;
  size: number;
  terms: Terms;
  packets: PacketReader;
  defaultTimeoutMs: number;
  queue: SendQueue;
  progress: Progress;
}

export interface Transfer {
  ended: Promise<Ending>;
  abandon(): void;
}

/** Joins a SendWindow to a socket, a timer and a file. */
export function startTransfer(options: TransferOptions): Transfer {
  const { socket, size, terms, packets, defaultTimeoutMs, queue, progress } = options;
  const { blockSize, windowSize, timeoutSeconds, accepted } = terms;
  const timeoutMs = timeoutSeconds ? timeoutSeconds * 1000 : defaultTimeoutMs;
  const negotiated = accepted.size > 0;
  const lastBlock = blockCount(size, blockSize);
  const window = new SendWindow({ lastBlock, windowSize, negotiated, timeoutMs, backOff: !timeoutSeconds });
  const timer = setInterval(timeOut, timeoutMs);
  const { address: clientAddress, port: clientPort } = socket.remoteAddress();
  /** Waiting for the disk, or for its turn. */
  let held = false;
  let over = false;
  let sentAt = 0;
  let resolve: (ending: Ending) => void;
  const ended = new Promise<Ending>((settle) => {
    resolve = settle;
  });

  const noteProgress = () => progress.note(Math.min(window.blocksAcknowledged * blockSize, size), window.stalled);

  function end(ending: Ending): void {
    over = true;
    clearInterval(timer);
    socket.off('message', receive);
    resolve(ending);
  }

  function abandon(): void {
    end(window.awaitsLastAck ? { outcome: 'unconfirmed' } : { outcome: 'abandoned', answered: window.answered });
  }

  function timeOut(): void {
    // A slow disk or a busy server is not the client's silence.
    if (held) return;
    if (window.timeOut(performance.now())) sendDue();
    else abandon();
    noteProgress();
  }

  function sendDue(): void {
    if (held || over) return;
    for (let block = window.due; block !== undefined; block = window.due) {
      const packet = block === 0 ? encodeOptionAck(accepted) : packets.at(block);
      if (!packet) {
        loadAndResume(block);
        return;
      }
      socket.send(packet);
      window.sent();
    }
    sentAt = performance.now();
  }

  function resume(): void {
    held = false;
    sendDue();
  }

  async function loadAndResume(block: number): Promise<void> {
    held = true;
    try {
      await packets.load(block);
      resume();
    } catch (error) {
      end({ outcome: 'failed', error });
    }
  }

  function receive(datagram: Buffer, from: RemoteInfo): void {
    // A stranger's datagram can have been queued in the moment before the socket was connected.
    if (from.port !== clientPort || from.address !== clientAddress) return;
    const packet = decode(datagram);
    if (packet?.type === 'ack') {
      const now = performance.now();
      const advanced = window.acknowledge(packet.block, now);
      noteProgress();
      if (!held) {
        held = true;
        queue(resume, now - sentAt);
      }
      if (window.complete) end({ outcome: 'sent' });
      else if (advanced) timer.refresh();
    } else if (packet?.type === 'error') {
      const { code, message } = packet;
      end(negotiated && !window.answered ? { outcome: 'probed' } : { outcome: 'cancelled', code, message });
    }
  }

  socket.on('message', receive);
  // Other ICMP errors, such as an unreachable host, may pass: the timer decides.
  socket.on('error', (error) => errorCode(error) === 'ECONNREFUSED' && abandon());
  noteProgress();
  sendDue();

  return { ended, abandon };
}
