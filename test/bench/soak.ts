// `npm run soak`: boots and edits for ten minutes, or for SOAK_SECONDS, and fails unless memory levels off.
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { writeFiles } from '../support/data.js';
import { NAMESPACE_PROGRAMS } from '../support/namespace.js';
import { needs } from '../support/programs.js';
import { createHall, groupOf, megabytesOf } from './hall.js';

const SECONDS = Number(process.env.SOAK_SECONDS ?? 600);
const GROUPS = 500;
/** Each wave has this many machines that come back, and as many that were never seen. */
const WAVE = 10;
/** More new machines for each wave, so that the inventory and the caches are soon at their limits. */
const STRANGERS = 500;
const WAVE_MS = 200;
const PERIODS = 10;
/** Of the peak in the second half over that in the first, in which the caches and the inventory fill. */
const MAX_GROWTH = 1.1;
const TICKS_PER_SECOND = 100;

function cpuSeconds({ pid }) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(13, 15);
  return Math.round((Number(user) + Number(system)) / TICKS_PER_SECOND);
}

t.test('soak', needs(NAMESPACE_PROGRAMS, { root: true }), async (t) => {
  const { root, server, boot, introduce } = await createHall(t, { groups: GROUPS, kernelBytes: 2 ** 18 });
  const [peaks, failures, descriptors] = [[], new Set(), []];
  const started = Date.now();
  let waves = 0;
  let next = GROUPS;
  for (let period = 1; period <= PERIODS; period++) {
    const samples = [];
    do {
      const fresh = Array.from({ length: WAVE + STRANGERS }, () => next++);
      const returning = Array.from({ length: WAVE }, (_, index) => (waves * WAVE + index) % GROUPS);
      const edited = waves++ % GROUPS;
      writeFiles(root, { [`groups/node${edited}.json`]: groupOf(edited, `node${edited}-${waves}`) });
      const [wave] = await Promise.all([boot([...returning, ...fresh.slice(0, WAVE)]), sleep(WAVE_MS)]);
      await introduce(fresh.slice(WAVE));
      for (const failure of wave.failures) failures.add(failure);
      samples.push(megabytesOf(server, 'VmRSS'));
    } while (Date.now() - started < (period * SECONDS * 1000) / PERIODS);
    // Garbage collection makes a saw of the samples, so only their peaks compare.
    peaks.push(Math.max(...samples));
    descriptors.push(readdirSync(`/proc/${server.pid}/fd`).length);
    const figures = `${Math.round(peaks.at(-1))} MB at most, ${descriptors.at(-1)} descriptors, ${cpuSeconds(server)} s of CPU`;
    t.comment(
      `${Math.round((Date.now() - started) / 1000)} s: ${waves * WAVE * 2} boots, ${next} MACs, ${waves} edits, ${figures}`,
    );
  }
  t.same([...failures], [], 'every boot succeeds');
  const growth = Math.max(...peaks.slice(PERIODS / 2)) / Math.max(...peaks.slice(0, PERIODS / 2));
  t.ok(growth < MAX_GROWTH, `memory is flat: ${growth.toFixed(2)} times what it was`);
  t.ok(Math.min(...descriptors.slice(-3)) <= Math.max(...descriptors.slice(0, 3)), 'no descriptors are lost');
});
