import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { SendWindow } from '../../server/tftp/send-window.js';
import { holds } from '../support/property.js';
import { badLink, receiver, seeded } from './client.js';

const windowOf = (options) =>
  new SendWindow({ lastBlock: 100, windowSize: 1, negotiated: false, timeoutMs: 1000, backOff: true, ...options });

function drain(window) {
  const blocks = [];
  for (; window.due !== undefined; window.sent()) blocks.push(window.due);
  return blocks;
}

function after(window, block, nowMs = 0) {
  window.acknowledge(block, nowMs);
  return drain(window);
}

t.test('in lock-step, a duplicate ACK neither resends nor postpones the timer', async (t) => {
  const window = windowOf({});
  t.strictSame(drain(window), [1]);
  t.strictSame(after(window, 1), [2]);
  t.equal(window.acknowledge(1, 900), false);
  t.strictSame(drain(window), []);
  window.timeOut(1000);
  t.strictSame(drain(window), [2]);
});

t.test('a window waits for the ACK of the options, and resumes after the block acknowledged', async (t) => {
  const window = windowOf({ windowSize: 4, negotiated: true, lastBlock: 12 });
  t.strictSame(drain(window), [0]);
  t.strictSame(after(window, 65_535), []);
  t.strictSame(after(window, 0), [1, 2, 3, 4]);
  t.strictSame(after(window, 2), [3, 4, 5, 6]);
  t.strictSame(after(window, 2), [], 'the same gap, told twice');
  t.strictSame(after(window, 1), [], 'an old ACK');
  t.strictSame(after(window, 7), [], 'a block that was never sent');
  t.strictSame(after(window, 6), [7, 8, 9, 10]);
  t.strictSame(after(window, 6), [7, 8, 9, 10], 'the first block was lost');
  t.strictSame(after(window, 6, 500), [7, 8, 9, 10], 'and again, as the client says when its timer ends');
  t.strictSame(after(window, 10, 500), [11, 12]);
  t.strictSame(after(window, 10, 500), [], 'the answer to a surplus block');
  t.strictSame(after(window, 12, 500), []);
  t.ok(window.complete);
});

t.test('resends slow down, and end', async (t) => {
  function resendTimes(options, answered) {
    const window = windowOf(options);
    drain(window);
    if (answered) after(window, 1);
    const times = [];
    for (let time = 1; window.timeOut(0); time++) if (drain(window).length) times.push(time);
    return times;
  }
  t.strictSame(resendTimes({}, true), [1, 2, 3, 5, 9, 17, 25, 33, 41, 49, 57, 65]);
  t.strictSame(resendTimes({}, false), [1, 2, 3, 5]);
  t.strictSame(resendTimes({ backOff: false }, true), [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
  t.strictSame(resendTimes({ backOff: false, timeoutMs: 255_000 }, true), [1]);
});

/** Runs a whole transfer on a simulated clock. */
function simulate({ lastBlock, windowSize }, link) {
  const window = windowOf({ lastBlock, windowSize });
  const inFlight = [];
  const counts = { sent: 0, received: 0 };
  let now = 0;
  const toServer = link((block) => inFlight.push(() => window.acknowledge(block, now)));
  const take = receiver(windowSize, toServer);
  const toClient = link((block) =>
    inFlight.push(() => take(block & 0xffff, block === lastBlock) && assert.equal(block, ++counts.received)),
  );
  while (!window.complete) {
    for (const block of drain(window)) {
      counts.sent++;
      toClient(block);
    }
    if (inFlight.length) inFlight.shift()();
    else {
      now += 1000;
      assert.ok(window.timeOut(now), 'gave up');
    }
  }
  assert.equal(counts.received, lastBlock);
  return counts.sent;
}

const shape = fc.record({ lastBlock: fc.integer({ min: 1, max: 300 }), windowSize: fc.integer({ min: 1, max: 64 }) });

holds(
  t,
  'every block arrives in order through 10% loss, duplicates and reordering',
  fc.property(shape, fc.integer(), (shape, seed) => {
    const random = seeded(seed);
    // The first packets get through: a client that has never answered is given up sooner.
    let spared = 4 * shape.windowSize;
    simulate(shape, (deliver) => {
      const bad = badLink(random, 0.1, deliver);
      return (block) => (spared-- > 0 ? deliver(block) : bad(block));
    });
  }),
  100,
);

t.test('so do 35,000,000 bytes in blocks of 512, across the rollover', async (t) => {
  for (const windowSize of [1, 4]) {
    const random = seeded(windowSize);
    t.ok(simulate({ lastBlock: 68_360, windowSize }, (deliver) => badLink(random, 0.1, deliver)) > 68_360);
  }
});

t.test('ACKs that all come twice do not multiply the traffic', async (t) => {
  const window = windowOf({ windowSize: 4, lastBlock: 1000 });
  let sent = drain(window).length;
  for (let block = 4; block <= 1000; block += 4) {
    for (let copy = 0; copy < 5; copy++) sent += after(window, block).length;
  }
  t.ok(sent <= 1500, `${sent} blocks`);
});

holds(
  t,
  'whatever comes, only blocks of the file go out, and at most a window past the last ACK',
  fc.property(shape, fc.array(fc.option(fc.oneof(fc.nat(20), fc.nat(65_535))), { size: 'medium' }), (shape, events) => {
    const window = windowOf({ ...shape, negotiated: true });
    let highest = -1;
    events.forEach((block, index) => {
      for (const due of drain(window)) {
        assert.ok(due <= Math.min(shape.lastBlock, window.blocksAcknowledged + shape.windowSize, highest + 1));
        highest = Math.max(highest, due);
      }
      if (block === null) window.timeOut(index * 30);
      else window.acknowledge(block, index * 30);
      assert.ok(window.blocksAcknowledged <= highest);
    });
  }),
);
