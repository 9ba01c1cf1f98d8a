// What the second thread of two-threads.ts runs.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { createSender, type Job, type Sending } from './sender.js';
import type { Ending } from './transfer.js';

export type Order = { id: number; job: Job } | { id: number; farewell: Uint8Array | undefined };

export interface Outcome {
  id: number;
  ending: Ending;
  /** Those of a failure's error, such as its `code`, which posting strips from an Error. */
  fields: object | undefined;
}

const parent = parentPort as MessagePort;
const send = createSender(workerData);
const sendings = new Map<number, Sending>();

parent.on('message', async (order: Order) => {
  const { id } = order;
  if (!('job' in order)) return sendings.get(id)?.abandon(order.farewell);
  const sending = send(order.job);
  sendings.set(id, sending);
  const ending = await sending.ended;
  sendings.delete(id);
  const fields = ending.outcome === 'failed' ? { ...(ending.error as object) } : undefined;
  parent.postMessage({ id, ending, fields } satisfies Outcome);
});
