import { setImmediate as tick } from 'node:timers/promises';
import t from 'tap';
import { createLimit } from '../../../server/cluster/operate/limit.js';
import { exclusively } from '../../../server/cluster/operate/lock.js';
import { runWithin } from '../../../server/cluster/operate/run.js';
import { NotYet, persist, shared } from '../../../server/cluster/operate/waiting.js';
import { dataDirectory } from '../../support/data.js';

t.test('of a thousand jobs only so many run at once, failing or not, and an urgent one goes first', async (t) => {
  const limit = createLimit(8);
  const started = [];
  let [running, most] = [0, 0];
  const job = (name) => async () => {
    started.push(name);
    most = Math.max(most, ++running);
    await tick();
    running--;
    if (name % 3 === 0) throw new Error('failed');
  };
  await Promise.allSettled([
    ...Array.from({ length: 1000 }, (_, index) => limit(job(index))),
    limit(job('urgent'), true),
  ]);
  t.same([most, started.length, started.indexOf('urgent')], [8, 1001, 8]);
});

t.test('callers share one call', async (t) => {
  let calls = 0;
  const look = shared(60_000, async () => ++calls);
  t.same([await Promise.all([look(), look()]), await look()], [[1, 1], 1]);
});

t.test('a second command waits until the first has ended', async (t) => {
  const directory = dataDirectory(t);
  const order = [];
  let second = Promise.resolve(0);
  await runWithin({ write() {} }, (run) =>
    exclusively(run, directory, async () => {
      const line = await new Promise((write) => {
        second = runWithin({ write }, (run) => exclusively(run, directory, async () => order.push('second')));
      });
      t.match(line, 'waiting: another bootstrap or renew is at work');
      order.push('first');
    }),
  );
  await second;
  t.same(order, ['first', 'second']);
});

t.test('when time is up it says what was awaited and why, as inert text', async (t) => {
  const lines = [];
  const never = (why) => () => Promise.reject(new NotYet(why));
  const thrown = await runWithin({ seconds: 1, write: (line) => lines.push(line) }, (run) => {
    run.progress.waits('c1', 'soon');
    run.progress.done('c1', 'Ready');
    return Promise.all(Array.from({ length: 12 }, (_, index) => persist(run, `w${index}`, never('off\u001b[2J'))));
  }).catch((error) => error);
  const messages = thrown.diagnostics.map(({ message }) => message);
  t.match(messages[0], /^w0: off/);
  t.same(messages.slice(-2), ['and 2 more', 'gave up after 1 second']);
  t.same(
    lines.filter((line) => line.includes('w0')).map((line) => line.slice(5)),
    ['w0: waiting: off\\u001b[2J'],
  );
});
