import { availableParallelism } from 'node:os';
import { performance } from 'node:perf_hooks';

/**
 * To sleep and be woken takes as long as a near client takes to answer, and so would halve its rate. The thread stays
 * awake this long for a client whose last ACK came that soon.
 */
const AWAKE_MS = 0.1;

/** Runs `send` now, or when more urgent work is done. */
export type Pace = (send: () => void) => void;

/** Takes a transfer's next send, and how long its client took to answer the last. */
export type SendQueue = (send: () => void, answeredInMs: number) => void;

/**
 * A client that answers at once is answered at once. The others get their blocks when all ACKs that have come are read,
 * which in a crowd is a tenth faster than to go back and forth between reading and sending.
 */
export function createSendQueue(pace: Pace = (send) => send()): SendQueue {
  // On a single core, the time would be taken from the guest or the kernel that is to answer.
  const awakeMs = availableParallelism() > 1 ? AWAKE_MS : 0;
  const waiting: (() => void)[] = [];
  let awakeUntil = 0;
  let scheduled = false;

  function takeTurn(): void {
    for (const send of waiting) pace(send);
    waiting.length = 0;
    // While an immediate is pending, the event loop looks at its sockets without sleeping.
    scheduled = performance.now() < awakeUntil;
    if (scheduled) setImmediate(takeTurn);
  }

  return (send, answeredInMs) => {
    if (answeredInMs < awakeMs) {
      pace(send);
      awakeUntil = performance.now() + awakeMs;
    } else waiting.push(send);
    if (!scheduled) setImmediate(takeTurn);
    scheduled = true;
  };
}
