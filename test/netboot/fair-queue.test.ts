import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import t from 'tap';
import { createFairQueue } from '../../server/netboot/fair-queue.js';
import { holds } from '../support/property.js';

t.test('a flood holds up neither another client nor another source', async (t) => {
  const handled = [];
  const queue = createFairQueue((item) => handled.push(item));
  for (let n = 0; n < 100_000; n++) {
    queue.add('0.0.0.0', 'one', 'flood');
    queue.add('192.0.2.66', `made-up ${n}`, 'flood');
  }
  queue.add('0.0.0.0', 'other', 'neighbour');
  queue.add('192.0.2.254', 'other', 'relayed');
  await nextTurn();
  queue.clear();
  t.strictSame(
    handled.filter((item) => item !== 'flood'),
    ['neighbour', 'relayed'],
  );
  t.ok(handled.length < 32);
});

holds(
  t,
  "each client's items are all handled, in order",
  fc.asyncProperty(fc.array(fc.tuple(fc.nat(1), fc.nat(40)), { maxLength: 60, size: 'max' }), async (senders) => {
    const handled = [];
    const queue = createFairQueue((item) => handled.push(item));
    for (const [index, [source, client]] of senders.entries()) queue.add(`${source}`, `${client}`, index);
    for (const _ of senders) await nextTurn();
    const bySender = (indexes) => String(indexes.toSorted((a, b) => `${senders[a]}`.localeCompare(`${senders[b]}`)));
    return bySender(handled) === bySender([...senders.keys()]);
  }),
);
