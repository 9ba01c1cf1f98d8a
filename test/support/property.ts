import fc from 'fast-check';

/** Seeded, so that a run repeats. PROPERTY_SEED tries other cases, and PROPERTY_SCALE multiplies their number. */
export function holds(t, name, property, runs = 300) {
  const seed = Number(process.env.PROPERTY_SEED ?? 20270102);
  const numRuns = runs * Number(process.env.PROPERTY_SCALE ?? 1);
  return t.test(name, (t) => t.resolves(async () => fc.assert(property, { seed, numRuns }), `${numRuns} cases`));
}
