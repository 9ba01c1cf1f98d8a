import { join } from 'node:path';
import { administered } from '../admin/setup.js';
import { macOf, newSshKey } from '../support/data.js';
import { firesteel } from '../support/firesteel.js';
import { median } from './median.js';

const FLEETS = [10, 10_000];
const ROUNDS = 3;
/** Machines that no group names, for claims and assignments. */
const SPARES = 20;
/** Those that keep the server busy the longest. */
const HEAVY = [
  'GET /machines',
  'GET /metrics',
  'GET /machines/{machine}/explain',
  'PUT /groups/{id}, then GET /catalog',
  'machines import, all changed',
];

const numbers = (length) => Array.from({ length }, (_, n) => n);
const groupOf = (n) => ({ profile: 'node', selector: { mac: macOf(n) }, metadata: { hostname: `node${n}` } });
const PROFILE = { os: { name: 'flatcar' }, ignition_id: 'node.bu.mustache', ssh_authorized_keys: [newSshKey('ops')] };
const BUTANE = `variant: flatcar
version: 1.0.0
storage:
  files:
    - path: /etc/hostname
      contents: { inline: "{{hostname}}" }
`;

/** A group for each machine, and the sheet that describes them. */
function fleetOf(size) {
  const rows = numbers(size + SPARES).map((n) => `node${n},${macOf(n)},zone${n % 3},r${n >> 5},32,128GB`);
  return {
    ...Object.fromEntries(numbers(size).map((n) => [`groups/node${n}.json`, groupOf(n)])),
    'profiles/node.json': { ...PROFILE, metadata: { hostname: 'spare' } },
    'ignition/node.bu.mustache': BUTANE,
    'machines.csv': ['name,mac,zone,rack,cpus,memory', ...rows].join('\n'),
    'moved.csv': ['name,mac,rack,zone,cpus,memory', ...rows].join('\n'),
  };
}

async function millisecondsOf(work) {
  const started = performance.now();
  const { status, stderr, body } = await work();
  if (status !== 0 && !(status >= 200 && status < 300)) throw new Error(stderr ?? JSON.stringify(body));
  return performance.now() - started;
}

/** `#` in a name stands for the round, so that each round changes something. */
function worksOn({ run, api, call, data }, size) {
  const command = (line) => (round) => run(...line.replaceAll('#', round).split(' '));
  const route = (line, body, headers) => (round) =>
    api(...line.replaceAll('#', round).split(' '), body && JSON.stringify(body).replaceAll('#', round), headers);
  const [group, profile] = [groupOf(7), PROFILE].map((entry) => ({ text: JSON.stringify({ ...entry, name: '#' }) }));
  const sheets = ['machines.csv', 'moved.csv'];
  const saveGroup = route('PUT /groups/node7', group, { 'if-match': '*' });
  return {
    '--help': () => firesteel(['--help']),
    validate: command('validate --offline'),
    explain: command(`explain ${macOf(7)} --offline`),
    'assets list': command('assets list --offline'),
    ui: command('ui'),
    'machines import, unchanged': () => run('machines', 'import', join(data, 'machines.csv')),
    'machines list': command('machines list'),
    'machines list --json': command('machines list --json'),
    'machines export': command('machines export'),
    'machines show': command('machines show node7'),
    'machines add': command('machines add 02:00:00:00:00:0#'),
    'machines label': command('machines label node7 round=#'),
    'machines enroll': command('machines enroll 02:00:00:00:00:0#'),
    'machines reinstall': command('machines reinstall node#'),
    'machines forget': command('machines forget 02:00:00:00:00:0#'),
    'claims create': command('claims create first# --profile node --min-cpus 8'),
    'claims list': command('claims list'),
    'claims release': command('claims release first#'),
    'GET /machines': route('GET /machines'),
    'GET /machines?view=light': route('GET /machines?view=light'),
    'GET /machines?search=': route('GET /machines?search=node7&limit=50'),
    'GET /machines/{machine}': route('GET /machines/node7'),
    'GET /machines/{machine}/explain': route('GET /machines/node7/explain'),
    'POST /machines/{machine}/assign': (round) =>
      api('POST', `/machines/node${size + round}/assign`, { profile: 'node' }),
    'POST /claims, bound': route('POST /claims', { name: 'bound#', profile: 'node' }),
    'POST /claims, pending': route('POST /claims', { name: 'big#', profile: 'node', requirements: { minCpus: 99 } }),
    'GET /claims': route('GET /claims'),
    'PATCH /machines/{machine}': route('PATCH /machines/node7', { labels: { again: '#' } }),
    'GET /groups': route('GET /groups'),
    'GET /profiles': route('GET /profiles'),
    'POST /groups/{id}/check': route('POST /groups/node7/check', group),
    'POST /profiles/{id}/check': route('POST /profiles/node/check', profile),
    'PUT /groups/{id}': saveGroup,
    'PUT /groups/{id}, then GET /catalog': (round) => saveGroup(ROUNDS + round).then(() => api('GET', '/catalog')),
    'GET /metrics': () => call('GET', '/metrics'),
    'machines import, all changed': () => run('machines', 'import', join(data, sheets.reverse()[0])),
  };
}

/** The longest that a machine waits for its script while `work` runs. */
async function longestWait({ get }, work) {
  let [isOver, longest] = [false, 0];
  const working = millisecondsOf(work).finally(() => {
    isOver = true;
  });
  while (!isOver) longest = Math.max(longest, await millisecondsOf(() => get(`/ipxe?mac=${macOf(1)}`)));
  await working;
  return longest;
}

async function medianOf(measure) {
  const times = [];
  for (const round of numbers(ROUNDS)) times.push(await measure(round));
  return median(times);
}

/** A command's time is from its start to its end, so it includes Node's own start. */
async function timesAt(t, size) {
  const server = await administered(t, fleetOf(size));
  const works = worksOn(server, size);
  await server.api('GET', '/claims');
  const times = new Map([['machines import', await millisecondsOf(works['machines import, unchanged'])]]);
  for (const [name, work] of Object.entries(works))
    times.set(name, await medianOf((round) => millisecondsOf(() => work(round))));
  for (const name of HEAVY)
    times.set(
      `a boot's longest wait during ${name}`,
      await medianOf((round) => longestWait(server, () => works[name](round))),
    );
  server.child.kill();
  return times;
}

export async function benchAdmin(t) {
  const [few, many] = FLEETS;
  const [small, large] = [await timesAt(t, few), await timesAt(t, many)];
  return Array.from(large, ([name, ours]) => ({
    work: `${name}, ${many} machines and groups`,
    ours,
    unit: 'ms',
    peer: `${few} of each`,
    theirs: small.get(name),
  }));
}
