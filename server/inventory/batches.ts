// The admin API shares the thread that answers boots, so work on a whole fleet pauses for them.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Response } from 'express';

/** A millisecond or two of work. */
const BATCH = 250;

export async function* inBatches<T>(items: readonly T[]): AsyncGenerator<T[]> {
  for (let first = 0; first < items.length; first += BATCH) {
    if (first > 0) await nextTurn();
    yield items.slice(first, first + BATCH);
  }
}

/** Sends JSON. A first field that is a long list goes in batches. */
export async function sendJson(response: Response, result: object): Promise<void> {
  const [[name, list] = []] = Object.entries(result);
  if (!name || !Array.isArray(list) || list.length <= BATCH) return void response.json(result);
  const empty = JSON.stringify({ ...result, [name]: [] });
  const end = empty.indexOf(']');
  let before = empty.slice(0, end);
  response.type('json');
  for await (const batch of inBatches(list)) {
    response.write(before + JSON.stringify(batch).slice(1, -1));
    before = ',';
  }
  response.end(empty.slice(end));
}
