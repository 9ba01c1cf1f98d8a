import { Fault } from '../source/diagnostic.js';

/** As `attempt`, for work that may have to wait. */
export async function orFault<T>(work: () => T | Promise<T>): Promise<T | Fault> {
  try {
    return await work();
  } catch (thrown) {
    if (thrown instanceof Fault) return thrown;
    throw thrown;
  }
}
