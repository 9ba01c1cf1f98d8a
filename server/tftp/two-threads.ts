// Each block is a system call, so a crowd of clients can use more than one core. The second thread lives only for a crowd.
import { Worker } from 'node:worker_threads';
import { type Diagnostic, Fault } from '../source/diagnostic.js';
import { Progress } from './progress.js';
import type { Order, Outcome } from './second-thread.js';
import type { Job, Sender, SenderSettings, Sending } from './sender.js';
import type { Ending } from './transfer.js';

/** The first thread takes this many transfers by itself. */
const CROWD = 16;
const IDLE_MS = 30_000;
/** Its garbage dies young, and V8 would set 48 MB aside for that. */
const SMALL_HEAP = { maxYoungGenerationSizeMb: 3 };
const SECOND_THREAD = new URL('./second-thread.js', import.meta.url);

export interface TwoThreadsOptions {
  first: Sender;
  settings: SenderSettings;
  onError(error: unknown): void;
  /** How long the second thread outlives its last transfer. */
  idleMs?: number;
}

function endingOf({ ending, fields }: Outcome): Ending {
  if (ending.outcome !== 'failed' || !fields) return ending;
  const isFault = 'diagnostics' in fields;
  const error = isFault ? new Fault(fields.diagnostics as Diagnostic[]) : Object.assign(ending.error as Error, fields);
  return { outcome: 'failed', error };
}

/** Shares a crowd's transfers between this thread and a second. */
export function onTwoThreads({ first, settings, onError, idleMs = IDLE_MS }: TwoThreadsOptions) {
  const inSecond = new Map<number, { resolve(ending: Ending): void; reject(error: unknown): void }>();
  let inFirst = 0;
  let lastId = 0;
  let second: Worker | undefined;
  let hasFailed = false;
  const idle = setTimeout(() => inSecond.size === 0 && close(), idleMs).unref();

  function take(outcome: Outcome): void {
    inSecond.get(outcome.id)?.resolve(endingOf(outcome));
    inSecond.delete(outcome.id);
    idle.refresh();
  }

  function doWithout(error: unknown): void {
    hasFailed = true;
    onError(error);
    for (const { reject } of inSecond.values()) reject(error);
    inSecond.clear();
  }

  function post(order: Order): void {
    try {
      second ??= new Worker(SECOND_THREAD, { workerData: settings, resourceLimits: SMALL_HEAP })
        .on('message', take)
        .on('error', doWithout);
      second.postMessage(order);
    } catch (error) {
      doWithout(error);
    }
  }

  function sendFromFirst(job: Job): Sending {
    const sending = first(job);
    inFirst++;
    sending.ended.then(() => inFirst--);
    return sending;
  }

  function sendFromSecond(job: Job): Sending {
    const id = ++lastId;
    let standIn: Sending | undefined;
    const ended = new Promise<Ending>((resolve, reject) => inSecond.set(id, { resolve, reject })).catch((error) => {
      if (new Progress(job.progress).begun) return { outcome: 'failed', error } as const;
      standIn = sendFromFirst(job);
      return standIn.ended;
    });
    post({ id, job });
    return { ended, abandon: (farewell) => (inSecond.has(id) ? post({ id, farewell }) : standIn?.abandon(farewell)) };
  }

  function send(job: Job): Sending {
    const isCrowded = inFirst >= CROWD && inFirst > inSecond.size;
    return isCrowded && !hasFailed && !Buffer.isBuffer(job.source) ? sendFromSecond(job) : sendFromFirst(job);
  }

  async function close(): Promise<void> {
    const worker = second;
    second = undefined;
    inSecond.clear();
    await worker?.terminate();
  }

  return { send, close };
}
