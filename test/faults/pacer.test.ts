import { setImmediate as nextTurn } from 'node:timers/promises';
import t from 'tap';
import { createPacer } from '../../server/assets/pacer.js';
import { eventually } from '../support/firesteel.js';

function sendsAtOnce({ pace }) {
  let sent = false;
  pace(() => {
    sent = true;
  });
  return sent;
}

t.test('transfers wait their turn only while connections arrive', async (t) => {
  const pacer = createPacer();
  t.ok(sendsAtOnce(pacer));
  pacer.giveWay();
  t.notOk(sendsAtOnce(pacer));
  t.ok(await eventually(() => sendsAtOnce(pacer)));
});

t.test('a stream of connections starves no transfer, and sends keep their order', async (t) => {
  const { pace, giveWay } = createPacer();
  const [numbers, sent] = [Array.from({ length: 1000 }, (_, n) => n), []];
  giveWay();
  for (const n of numbers) pace(() => sent.push(n));
  for (; sent.length < numbers.length; await nextTurn()) giveWay();
  t.same(sent, numbers);
});
