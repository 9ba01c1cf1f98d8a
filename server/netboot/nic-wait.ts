import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { attempt } from '../source/diagnostic.js';
import { findNic, NicNotReady } from './nic.js';

const RETRY_MS = 250;

/**
 * Returns once `findNic` has an answer that waiting would not change. At power-on an interface may be there long
 * before it has its address. SIGINT and SIGTERM end the process meanwhile, so call this before anything is opened.
 */
export async function waitForNic(name: string, log: Logger): Promise<void> {
  const exit = () => process.exit(0);
  process.on('SIGINT', exit).on('SIGTERM', exit);
  for (let told = ''; ; await sleep(RETRY_MS)) {
    const found = attempt(() => findNic(name));
    const obstacle = found instanceof NicNotReady ? found.diagnostics[0] : undefined;
    if (!obstacle) break;
    if (obstacle.message !== told) log.warn({ hint: obstacle.hint }, `waiting, because ${obstacle.message}`);
    told = obstacle.message;
  }
  process.off('SIGINT', exit).off('SIGTERM', exit);
}
