import { join } from 'node:path';
import { administered, PROFILES } from '../admin/setup.js';
import { macOf, writeFiles } from '../support/data.js';

const FLEETS = [10, 10_000];
const ROUNDS = 3;

async function millisecondsOf(work) {
  const started = performance.now();
  const { status, stderr, body } = await work();
  if (status !== 0 && status !== 200) throw new Error(stderr ?? JSON.stringify(body));
  return performance.now() - started;
}

async function medianOf(work) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) times.push(await millisecondsOf(() => work(round)));
  return times.sort((a, b) => a - b)[ROUNDS >> 1];
}

/** A command's time is from its start to its end, so it includes Node's own start. */
export async function benchAdmin(t) {
  const rows = [];
  for (const machines of FLEETS) {
    const { run, api, call, data, child } = await administered(t, PROFILES);
    const lines = Array.from({ length: machines }, (_, n) => `node${n},${macOf(n)},zone${n % 3},r${n >> 5},32,128GB`);
    writeFiles(data, { 'machines.csv': ['name,mac,zone,rack,cpus,memory', ...lines].join('\n') });
    const note = (work, ours) => rows.push({ work: `${work}, ${machines} machines`, ours, unit: 'ms' });
    await api('GET', '/claims');
    note('machines import', await millisecondsOf(() => run('machines', 'import', join(data, 'machines.csv'))));
    const works = {
      'machines list': () => run('machines', 'list'),
      'machines export': () => run('machines', 'export'),
      'machines show': () => run('machines', 'show', 'node7'),
      'machines label': (round) => run('machines', 'label', 'node7', `round=${round}`),
      'claims create': (round) => run('claims', 'create', `claim${round}`, '--profile', 'db', '--min-cpus', '8'),
      'GET /machines': () => api('GET', '/machines'),
      'GET /machines?view=light': () => api('GET', '/machines?view=light'),
      'GET /machines?search=': () => api('GET', '/machines?search=node7&limit=50'),
      'GET /metrics': () => call('GET', '/metrics'),
    };
    for (const [work, once] of Object.entries(works)) note(work, await medianOf(once));
    child.kill();
  }
  return rows;
}
