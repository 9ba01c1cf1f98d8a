import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { attempt } from '../source/diagnostic.js';
import { findNic, NicNotReady } from './nic.js';

const RETRY_MS = 250;

/**
 * True once `findNic` has an answer that waiting would not change, and false if `stopped` comes first. At power-on an
 * interface may be there long before it has its address.
 */
export async function waitForNic(name: string, stopped: Promise<void>, log: Logger): Promise<boolean> {
  let isStopped = false;
  stopped.then(() => {
    isStopped = true;
  });
  for (let told = ''; !isStopped; await sleep(RETRY_MS)) {
    const found = attempt(() => findNic(name));
    const obstacle = found instanceof NicNotReady ? found.diagnostics[0] : undefined;
    if (!obstacle) return true;
    if (obstacle.message !== told) log.warn({ hint: obstacle.hint }, `waiting, because ${obstacle.message}`);
    told = obstacle.message;
  }
  return false;
}
