import { createContext, Script } from 'node:vm';
import { dhcp } from './dhcp.js';
import { goTemplate } from './go-template.js';
import { createRandom, mutate } from './mutate.js';
import { tftp } from './tftp.js';

/** Each has `check(input)`, which throws at a fault and otherwise names the kind of outcome. */
export const TARGETS = { dhcp, tftp, template: goTemplate };

const BATCH = 200;
/** For a batch, which usually takes a few milliseconds. */
const HANG_MS = 60_000;
const MAX_KEPT = 2000;
const MAX_FAILURES = 20;

/**
 * Tries mutated inputs until `isDone(runs)`. One with a new kind of outcome is kept, to be mutated further.
 * The same seed gives the same inputs.
 */
export function fuzz({ seeds, words, maxBytes, check }, seed, isDone) {
  const random = createRandom(seed);
  const [kept, outcomes, failures] = [[], new Set(), new Map()];
  let runs = 0;
  let input = seeds[0];
  function fail(thrown) {
    const place = /^ +at .*/m.exec(thrown.stack)?.[0];
    if (failures.get(place)?.base64.length < (input.length * 4) / 3) return;
    failures.set(place, { error: thrown.stack.slice(0, 1000), base64: input.toString('base64') });
  }
  function batch() {
    for (let n = 0; n < BATCH; n++, runs++) {
      input = mutate(random, kept.length && random(2) ? kept : seeds, words, maxBytes);
      try {
        const outcome = check(input).replace(/\d{3,}/g, '');
        if (outcomes.size < MAX_KEPT && !outcomes.has(outcome)) {
          outcomes.add(outcome);
          kept.push(input);
        }
      } catch (thrown) {
        fail(thrown);
      }
    }
  }
  // Only a script's timeout can interrupt a loop that never ends.
  const script = new Script('batch()');
  const context = createContext({ batch });
  while (!isDone(runs) && failures.size < MAX_FAILURES) {
    try {
      script.runInContext(context, { timeout: HANG_MS });
    } catch (hang) {
      fail(hang);
    }
  }
  return { runs, outcomes: outcomes.size, failures: [...failures.values()] };
}
