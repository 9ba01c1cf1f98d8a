// Node accepts one connection in each turn of its event loop. With a thousand transfers under way a turn is long, and
// a request for a script or a config would wait seconds in the kernel's queue. So while connections arrive, the
// transfers send in short slices, one to a turn.

const SLICE_MS = 0.5;
/** A stream of connections holds a slice back no longer than this. */
const LONGEST_HOLD_MS = 20;
/** This long after the last connection, transfers send at once again. */
const CALM_MS = 500;

export interface Pacer {
  /** Runs a transfer's next send, now or in its turn. */
  pace(send: () => void): void;
  /** Says that a connection was accepted, so that more may be waiting. */
  giveWay(): void;
}

export function createPacer(): Pacer {
  const waiting: (() => void)[] = [];
  let calm = true;
  let connections = 0;
  let connectionsAtLastTurn = 0;
  let scheduled = false;
  let lastSlice = 0;
  // One long turn can outlast this timer, so only the next look at the sockets shows that nobody is waiting.
  const calming = setTimeout(() => {
    const before = connections;
    setImmediate(() => {
      calm = connections === before;
    });
  }, CALM_MS).unref();

  function takeTurn(): void {
    const start = performance.now();
    if (connections === connectionsAtLastTurn || start - lastSlice > LONGEST_HOLD_MS) {
      do {
        waiting.shift()?.();
        lastSlice = performance.now();
      } while (waiting.length > 0 && lastSlice - start < SLICE_MS);
    }
    connectionsAtLastTurn = connections;
    scheduled = waiting.length > 0;
    if (scheduled) setImmediate(takeTurn);
  }

  return {
    pace(send) {
      if (calm) return send();
      waiting.push(send);
      if (!scheduled) setImmediate(takeTurn);
      scheduled = true;
    },
    giveWay() {
      connections++;
      calm = false;
      calming.refresh();
    },
  };
}
