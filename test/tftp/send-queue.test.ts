import { setImmediate as nextTurn } from 'node:timers/promises';
import t from 'tap';
import { createSendQueue } from '../../server/tftp/send-queue.js';
import { eventually } from '../support/firesteel.js';

t.test('sends wait until the ACKs of a turn are read, and keep their order', async (t) => {
  const [queue, sent] = [createSendQueue(), []];
  for (const n of [1, 2, 3]) queue(() => sent.push(n), 5);
  t.strictSame(sent, []);
  await nextTurn();
  t.strictSame(sent, [1, 2, 3]);
});

t.test('the thread sleeps again once a quick client falls silent', async (t) => {
  const sent = [];
  createSendQueue()(() => sent.push(1), 0);
  await eventually(() => !process.getActiveResourcesInfo().includes('Immediate'));
  t.strictSame(sent, [1]);
});
