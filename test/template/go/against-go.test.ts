import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import t from 'tap';
import { printable } from '../../../server/source/diagnostic.js';
import { needs } from '../../support/programs.js';
import * as some from './generators.js';
import { complaint, render } from './render.js';

const seed = Number(process.env.PROPERTY_SEED ?? 20270102);
const scale = Number(process.env.PROPERTY_SCALE ?? 1);

const cases = (template, count, data = some.data) =>
  fc.sample(fc.record({ template, data, query: some.labels }), { seed, numRuns: count * scale, unbiased: true });
const printing = (operand) => fc.tuple(some.directive, operand).map(([verb, of]) => `{{printf "${verb}" ${of}}}`);
const noData = fc.constant({ s: 'text', m: { a: 'b' } });
const withNumber = (number) => fc.record({ n: number });

const fractions = fc.oneof(
  fc.double({ noNaN: true, noDefaultInfinity: true }).filter((number) => !Number.isSafeInteger(number)),
  fc.integer({ min: -99_999, max: 99_999 }).map((count) => count + 0.5),
  fc.integer({ min: 0, max: 9999 }).map((count) => (2 * count + 1) / 2000),
);
const operands = fc.constantFrom(
  ...".s .t .f .b .z .l .m .request.query 0 -7 255 0x1F600 55296 'é' 0.0 -0.0 1.0 1e6 1e21 1-2.5i".split(' '),
  '(index "é" 0)',
  '(slice "aé" 0 2)',
);

const counting = fc
  .constantFrom('range .n}}{{.}}{{end', 'index .l .n', 'slice .l (.n)', 'eq .n 1 2', 'lt .n 2', 'printf "%*d" .n 1')
  .map((action) => `{{${action}}}`);

/** Each with the least share of its cases that must render, so that agreeing on failure cannot pass for agreement. */
const FAMILIES = [
  ['whole templates', 0.5, cases(some.template, 3000)],
  ['actions in any order', 0.03, cases(some.actionSoup, 3000, noData)],
  ['tokens in any order', 0.05, cases(some.tokenSoup, 2000, noData)],
  ['numbers as written', 0.1, cases(some.numberSoup, 1500, noData)],
  ['quotes and escapes', 0.3, cases(some.quoteSoup, 1000, noData)],
  ['printf of each type', 0.9, cases(printing(operands), 3000)],
  ['whole numbers as integers', 0.5, cases(counting, 300)],
  ['printf of fractions', 1, cases(printing(fc.constant('.n')), 2000, withNumber(fractions))],
  ['printf of whole numbers', 1, cases(printing(fc.constant('.n')), 1000, withNumber(fc.integer()))],
  [
    'odd formats',
    1,
    cases(
      some.oddFormat.map((format) => `{{printf "${format}" 3 -4 "s"}}`),
      2000,
      noData,
    ),
  ],
];

/** Where the engine differs from matchbox on purpose. `go.withIntegers` had whole numbers in its data as int. */
const DELIBERATE = {
  'printing a missing value is a fault': ({ ours }) => /null or not set, so it cannot be printed/.test(ours.error),
  'a whole number serves as an integer': ({ template, ours, go }) =>
    (go.matchbox.error || /%[-+# \d.*]*[dboOxXcU]"/.test(template) || /\de\+\d\d/.test(go.matchbox.output)) &&
    (go.withIntegers.error
      ? ours.error
      : ours.output?.replaceAll('float64', 'int') === go.withIntegers.output.replaceAll('float64', 'int')),
  'a hexadecimal integer with a sign and the digit e is no float': ({ template, ours, go }) =>
    /[-+]0x\w*e/i.test(template) && ours.output?.startsWith('int ') && go.matchbox.output.startsWith('float64 '),
  'integers compare with floats': ({ go }) =>
    /incompatible types for comparison: (u?int8? and float64|float64 and u?int8?)/.test(go.matchbox.error),
};

function ourOutcome({ template, data, query }) {
  const error = complaint(template, data, query);
  return error ? { error } : { output: render(template, data, query) };
}

t.test("the engine agrees with Go's", needs({ go: 'micromamba install -c conda-forge go' }), async (t) => {
  const answers = JSON.parse(
    execFileSync('go', ['run', fileURLToPath(new URL('oracle.go', import.meta.url))], {
      input: JSON.stringify(FAMILIES.flatMap(([, , given]) => given)),
      env: { ...process.env, CGO_ENABLED: '0', GOTOOLCHAIN: 'local' },
      maxBuffer: 2 ** 30,
    }),
  );
  for (const [name, leastRendered, given] of FAMILIES) {
    const results = answers
      .splice(0, given.length)
      .map((go, at) => ({ ...given[at], go, ours: ourOutcome(given[at]) }));
    const differing = results.filter(({ ours, go: { matchbox } }) =>
      matchbox.error ? !ours.error : ours.output !== matchbox.output,
    );
    const unexplained = differing.filter((result) => !Object.values(DELIBERATE).some((explains) => explains(result)));
    const shortest = unexplained.sort((one, other) => one.template.length - other.template.length).slice(0, 5);
    for (const result of shortest) t.comment(printable(JSON.stringify(result)));
    t.equal(unexplained.length, 0, `${name}: each of ${differing.length} differences is deliberate`);
    const rendered = results.filter(({ ours }) => !ours.error).length;
    t.ok(rendered >= leastRendered * given.length, `${name}: ${rendered} of ${given.length} render`);
  }
});
