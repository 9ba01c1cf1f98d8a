import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { patched } from '../../../server/cluster/objects.js';
import { marksPatch } from '../../../server/cluster/operate/node-marks.js';
import { holds } from '../../support/property.js';

const value = fc.constantFrom('', 'x', 'y');
const key = fc.constantFrom('a', 'example.com/b', 'constructor');
const marks = fc.record({
  labels: fc.dictionary(key, value, { noNullPrototype: true }),
  taints: fc.uniqueArray(fc.record({ key, value, effect: fc.constantFrom('NoSchedule', 'NoExecute') }), {
    selector: ({ key, effect }) => key + effect,
  }),
});
const THEIRS = { key: 'node.kubernetes.io/unreachable', effect: 'NoExecute', timeAdded: '2027-01-01T00:00:00Z' };
const sorted = (taints) => taints.map((taint) => JSON.stringify(taint)).sort();

await holds(
  t,
  "after any run of specs a node has the last one's labels and taints, and all that others gave it",
  fc.property(fc.array(marks, { minLength: 1, maxLength: 4 }), (specs) => {
    let live = { metadata: { name: 'w1', labels: { theirs: '1' } }, spec: { taints: [THEIRS] } };
    for (const spec of specs) live = patched(live, marksPatch(spec, live)?.patch ?? {});
    const last = specs.at(-1);
    return (
      marksPatch(last, live) === undefined &&
      isDeepStrictEqual(live.metadata.labels, { theirs: '1', ...last.labels }) &&
      isDeepStrictEqual(sorted(live.spec.taints), sorted([THEIRS, ...last.taints]))
    );
  }),
);
