import type { Socket } from 'node:dgram';
import { ERROR_CODE, encodeError, type Request } from './codec.js';
import type { Readable } from './content.js';
import { createPacketCache, type PacketReader } from './packet-cache.js';
import { Progress } from './progress.js';
import { negotiate, type Range } from './request.js';
import { createSendQueue, type Pace } from './send-queue.js';
import { createConnector, type Endpoint } from './sockets.js';
import { type Ending, startTransfer, type Transfer } from './transfer.js';

/** Says nothing of the cause, which may name a path. */
export const FAILED = encodeError(ERROR_CODE.other, "the file cannot be sent: see the server's log");

/** A file to send, in values that can be posted to another thread. */
export interface Job extends Pick<Request, 'mode' | 'options'> {
  source: Readable;
  local: string;
  client: Endpoint;
  maxBlockSize: number;
  /** The memory of a `Progress`. */
  progress: SharedArrayBuffer;
}

export interface Sending {
  /** Never rejects. The file is then no longer read. A client that has heard nothing is not told of a failure. */
  ended: Promise<Ending>;
  /** Ends it, with a last packet to the client if one is given. */
  abandon(farewell?: Uint8Array): void;
}

export type Sender = (job: Job) => Sending;

export interface SenderSettings {
  portRange: Range | undefined;
  /** The wait before a resend, for clients that choose none. */
  timeoutMs: number;
}

/** Sends files from the calling thread. */
export function createSender({ portRange, timeoutMs }: SenderSettings, pace?: Pace): Sender {
  const [cache, connect, queue] = [createPacketCache(), createConnector(portRange), createSendQueue(pace)];

  return (job) => {
    let socket: Socket | undefined;
    let packets: PacketReader | undefined;
    let transfer: Transfer | undefined;
    let isAbandoned = false;

    async function send(): Promise<Ending> {
      const content = await cache.contentIn(job.mode, job.source);
      const terms = negotiate(job.options, { fileSize: content.size, maxBlockSize: job.maxBlockSize });
      packets = cache.reader(content, terms.blockSize);
      socket = await connect(job.local, job.client);
      if (isAbandoned) return { outcome: 'abandoned', answered: false };
      const progress = new Progress(job.progress);
      transfer = startTransfer({
        socket,
        size: content.size,
        terms,
        packets,
        defaultTimeoutMs: timeoutMs,
        queue,
        progress,
      });
      return transfer.ended;
    }

    async function finish(ending: Ending): Promise<Ending> {
      if (transfer && ending.outcome === 'failed') socket?.send(FAILED);
      socket?.close();
      socket = undefined;
      await packets?.idle();
      return ending;
    }

    return {
      ended: send().then(finish, (error) => finish({ outcome: 'failed', error })),
      abandon(farewell) {
        isAbandoned = true;
        if (farewell) socket?.send(farewell);
        transfer?.abandon();
      },
    };
  };
}
