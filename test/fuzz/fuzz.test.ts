import t from 'tap';
import { fuzz, TARGETS } from './fuzz.js';

const SEED = 1;
const RUNS = 3000;

for (const [name, target] of Object.entries(TARGETS)) {
  t.test(`${name} bears mutated inputs`, async (t) => {
    const { outcomes, failures } = fuzz(target, SEED, (runs) => runs >= RUNS);
    t.same(failures, []);
    t.ok(outcomes > 10, 'they get past the first check');
  });
}

t.test('a fault is found, with its input', async (t) => {
  const check = (input) => String(input.readUInt32BE());
  const [{ error, base64 }] = fuzz({ ...TARGETS.tftp, check }, SEED, (runs) => runs >= RUNS).failures;
  t.match(error, /RangeError/);
  t.throws(() => check(Buffer.from(base64, 'base64')));
});
