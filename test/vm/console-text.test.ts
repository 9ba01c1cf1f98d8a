import fc from 'fast-check';
import t from 'tap';
import { createPlainText, watchConsole } from '../../server/vm/console-text.js';
import { holds } from '../support/property.js';

const ESCAPES = [
  '\x1bc',
  '\x1b[0;1;32m',
  '\x1b[?7l',
  '\x1b[25;80H',
  '\x1b(B',
  '\x1b]0;title\x07',
  '\x1b]8;;\x1b\\',
  '\r',
  '\0',
];

const cut = (text, cuts) =>
  [0, ...cuts.map((at) => at % (text.length + 1)).sort((a, b) => a - b)].map((at, n, all) =>
    text.slice(at, all[n + 1]),
  );

function watched(pieces, ...expected) {
  const events = [];
  const plain = createPlainText();
  const note = (event) => events.push(event);
  const watch = watchConsole({ expected, onExpected: () => note('expected'), onFailure: note });
  for (const piece of pieces) watch.add(plain(piece));
  return { events, tail: watch.tail(), awaited: watch.awaited() };
}

const decorated = fc.array(fc.tuple(fc.constantFrom(...'ab[];m0 é\n'), fc.constantFrom('', ...ESCAPES)), {
  minLength: 1,
});

holds(
  t,
  'text is found whatever escapes lie in it, and wherever it is cut',
  fc.property(decorated, fc.array(fc.nat()), (parts, cuts) => {
    const text = parts.map(([character]) => character).join('');
    const pieces = cut(parts.flat().join(''), cuts);
    return pieces.map(createPlainText()).join('') === text && watched(pieces, text).awaited.length === 0;
  }),
);

holds(
  t,
  'no control character gets through',
  fc.property(fc.array(fc.string({ unit: fc.constantFrom(...'\x1b\x07\x9b[]P\\;a\r') })), (pieces) => {
    return !/\p{Cc}/u.test(pieces.map(createPlainText()).join(''));
  }),
);

t.test('signs of failure', async (t) => {
  const panic = '[ 1.2] Kernel panic - not syncing: VFS\r\n';
  t.strictSame(watched([panic], 'login:').events, ['the kernel panicked']);
  t.strictSame(watched([panic], 'VFS').events, ['expected', 'the kernel panicked']);
  t.strictSame(watched(['CRITICAL : Ignition fa', 'iled: no such user\n']).events, ['Ignition failed']);
  t.strictSame(watched(['Failed to start \x1b[1mignition-files.service\x1b[0m\n']).events, ['Ignition failed']);
  t.strictSame(watched(['Command line: panic=-1\n', 'Ignition finished successfully\n']).events, []);
});

t.test('the tail is bounded, and holds an unfinished line', async (t) => {
  const { tail } = watched([...Array(1000).fill('line\n\n'), ...Array(1000).fill('x'.repeat(100)), 'login: ']);
  t.equal(tail.length, 41);
  t.match(tail.at(-1), /^x{1,5000}login: $/);
});
