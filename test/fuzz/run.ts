// `npm run fuzz -- [SECONDS [dhcp|tftp|template [SEED]]]`: each parser for ten minutes, unless told otherwise.
import { fuzz, TARGETS } from './fuzz.js';
import { newSeed } from './mutate.js';

const [seconds = 600, only, seed = newSeed()] = process.argv.slice(2);
if (!(seconds > 0 && seed > 0) || (only && !Object.hasOwn(TARGETS, only))) {
  console.error(`usage: npm run fuzz -- [SECONDS [${Object.keys(TARGETS).join('|')} [SEED]]]`);
  process.exit(2);
}

for (const name of only ? [only] : Object.keys(TARGETS)) {
  const [end, before] = [Date.now() + seconds * 1000, process.cpuUsage()];
  const { runs, outcomes, failures } = fuzz(TARGETS[name], Number(seed), () => Date.now() > end);
  const { user, system } = process.cpuUsage(before);
  const time = `${seconds} s (${Math.round((user + system) / 1e6)} s of CPU)`;
  console.log(`${name}: ${runs} inputs in ${time}, seed ${seed}, ${outcomes} outcomes, ${failures.length} failures`);
  for (const { error, base64 } of failures) console.log(`\n${error}\ninput, in base64: ${base64}`);
  if (failures.length) process.exitCode = 1;
}
