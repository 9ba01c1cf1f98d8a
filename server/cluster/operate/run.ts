import { setMaxListeners } from 'node:events';
import { count } from '../../source/count.js';
import { type Diagnostic, error, Fault } from '../../source/diagnostic.js';
import { showProgress } from './progress.js';
import type { Run } from './waiting.js';

export interface RunOptions {
  /** Without it, time is never up. */
  seconds?: number | undefined;
  write(line: string): void;
  /** Errors that `work` has put aside so far, to be thrown at the end. */
  errors?: readonly Diagnostic[];
}

const AGAIN = 'Nothing is lost: run the same command again to go on, if need be with a longer --timeout.';

/** Runs `work`, and then stops all that it has left running. When time is up, the Fault says what was awaited. */
export async function runWithin<T>(
  { seconds, write, errors = [] }: RunOptions,
  work: (run: Run) => Promise<T>,
): Promise<T> {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const timer = seconds === undefined ? undefined : setTimeout(() => stop.abort(), seconds * 1000);
  const progress = showProgress((line) => stop.signal.aborted || write(line));
  try {
    const result = await work({ progress, signal: stop.signal });
    if (errors.length > 0) throw new Fault(errors);
    return result;
  } catch (thrown) {
    if (!stop.signal.aborted) throw thrown;
    const awaited = progress.awaited().map((line) => error(undefined, line));
    throw new Fault([...errors, ...awaited, error(undefined, `gave up after ${count(seconds ?? 0, 'second')}`, AGAIN)]);
  } finally {
    clearTimeout(timer);
    progress.close();
    stop.abort();
  }
}
