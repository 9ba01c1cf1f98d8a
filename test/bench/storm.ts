import { createHall, megabytesOf } from './hall.js';

const MACHINES = 2000;
const KERNEL_MIB = 4;

export async function benchStorm(t) {
  const { boot, server } = await createHall(t, { groups: MACHINES, kernelBytes: KERNEL_MIB * 2 ** 20 });
  const started = performance.now();
  const { failures, ignitionMs } = await boot(Array.from({ length: MACHINES }, (_, n) => n));
  const seconds = (performance.now() - started) / 1000;
  t.same([...new Set(failures)], [], 'no machine fails');
  const percentile = (share) => ignitionMs.toSorted((a, b) => a - b)[Math.floor(ignitionMs.length * share)];
  const work = `a storm of ${MACHINES} machines, ${KERNEL_MIB} MiB kernel`;
  return [
    { work: `${work}: booted, with ${failures.length} failed`, ours: ignitionMs.length, unit: 'machines' },
    { work: `${work}: until the last has its config`, ours: seconds, unit: 's' },
    { work: `${work}: /ignition, median`, ours: percentile(0.5), unit: 'ms' },
    { work: `${work}: /ignition, p99`, ours: percentile(0.99), unit: 'ms' },
    { work: `${work}: peak memory`, ours: megabytesOf(server, 'VmHWM'), unit: 'MB' },
  ];
}
