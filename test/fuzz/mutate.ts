import { randomBytes } from 'node:crypto';

export const newSeed = () => randomBytes(4).readUInt32BE() || 1;

/** Marsaglia's xorshift32, as a function that gives a whole number below its argument. */
export function createRandom(seed) {
  let state = seed;
  return (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * limit);
  };
}

const EDGES = [0, 1, 2, 3, 4, 16, 17, 127, 128, 254, 255];

/** A few changes to one of the inputs: to bytes, by words of the format, and by parts of itself or of another. */
export function mutate(random, inputs, words, maxBytes) {
  const pick = (list) => list[random(list.length)];
  const partOf = (bytes) => {
    const start = random(bytes.length);
    return bytes.subarray(start, start + 1 + random(2 ** random(7)));
  };
  let input = pick(inputs);
  for (let changes = 1 + random(2 ** random(4)); changes > 0; changes--) {
    const at = random(input.length + 1);
    const [removed, added] = pick([
      () => [1, Buffer.of(input[at] ^ (1 << random(8)))],
      () => [1, Buffer.of(pick(EDGES))],
      () => [random(2), Buffer.of(random(256))],
      () => [1 + random(2 ** random(5)), Buffer.alloc(0)],
      () => [0, Buffer.from(pick(words))],
      () => [random(8), Buffer.from(pick(words))],
      () => [random(8), partOf(pick(inputs))],
      () => [0, Buffer.concat(Array(2 ** random(random(10))).fill(partOf(input)))],
      () => [random(8) ? 0 : input.length, Buffer.alloc(0)],
    ])();
    input = Buffer.concat([input.subarray(0, at), added, input.subarray(at + removed)]).subarray(0, maxBytes);
  }
  return input;
}
