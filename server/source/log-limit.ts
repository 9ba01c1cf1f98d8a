import { LRUCache } from 'lru-cache';

export interface LogLimitOptions {
  /** How long a line is not repeated. */
  quietMs: number;
  /** Called when lines begin to be left out for their number. */
  onFlood?(): void;
  now?: () => number;
}

/** Enough for a thousand machines that start at once, and then a trickle. */
const BURST_LINES = 2000;
const MS_PER_LINE = 1000;

/** Gives a function that says whether to log the line with this key, so that neither retries nor a flood fill the log. */
export function createLogLimit({ quietMs, onFlood, now = () => performance.now() }: LogLimitOptions) {
  const loggedAt = new LRUCache<string, number>({ max: BURST_LINES });
  let allowance = BURST_LINES;
  let countedAt = now();
  let flooded = false;
  return (key = ''): boolean => {
    const time = now();
    if (time - (loggedAt.get(key) ?? -Infinity) < quietMs) return false;
    allowance = Math.min(BURST_LINES, allowance + (time - countedAt) / MS_PER_LINE);
    countedAt = time;
    if (allowance === BURST_LINES) flooded = false;
    if (allowance < 1) {
      if (!flooded) onFlood?.();
      flooded = true;
      return false;
    }
    allowance--;
    loggedAt.set(key, time);
    return true;
  };
}
