import fc from 'fast-check';
import t from 'tap';
import { convergeControllers } from '../../../server/cluster/operate/controllers.js';
import { nextTurn } from '../../../server/cluster/operate/rollout.js';
import { renewLeaves } from '../../../server/cluster/renew.js';
import { writeFiles } from '../../support/data.js';
import { holds } from '../../support/property.js';
import { workspace } from '../setup.js';

const well = { reachable: true, useless: false, etcdHealthy: true, apiHealthy: true, restarting: false, settled: true };
const sick = { etcdHealthy: false, apiHealthy: false, settled: false };
const KINDS = {
  done: { ...well, current: true },
  behind: { ...well, current: false },
  blank: { ...well, ...sick, current: false, useless: true },
  expired: { ...well, current: false, useless: true },
  restarting: { ...well, current: true, restarting: true, settled: false },
  interrupted: { ...well, current: false, restarting: true, settled: false },
  broken: { ...well, ...sick, current: true },
  brokenBehind: { ...well, ...sick, current: false },
  badFlag: { ...well, current: false, apiHealthy: false, settled: false },
  off: { ...well, ...sick, current: false, reachable: false },
};
const states = (kinds) => kinds.map((kind, index) => ({ name: `c${index + 1}`, ...KINDS[kind] }));

for (const [kinds, update, held] of [
  ['blank blank blank', 'c1 c2 c3'],
  ['blank off off', 'c1'],
  ['expired expired expired', 'c1 c2 c3'],
  ['behind behind behind', 'c1'],
  ['behind', 'c1'],
  ['behind behind', 'c1'],
  ['restarting behind behind', '', /until c1 is healthy/],
  ['broken behind behind', '', /until c1 is healthy/],
  ['done behind behind', 'c2'],
  ['behind interrupted behind', 'c2'],
  ['behind behind brokenBehind', 'c3'],
  ['behind behind off', '', /lose its majority.* c3/],
  ['behind behind behind behind off', 'c1'],
  ['badFlag badFlag badFlag', 'c1 c2 c3'],
  ['restarting brokenBehind', ''],
  ['done done done', ''],
]) {
  const turn = nextTurn(states(kinds.split(' ')));
  t.equal(turn.update.join(' '), update, kinds);
  if (held) t.match(turn.held, held);
}

const anyCluster = fc.array(fc.constantFrom(...Object.keys(KINDS)), { minLength: 3, maxLength: 7 }).map(states);
const serves = ({ etcdHealthy, apiHealthy, useless }) => etcdHealthy && apiHealthy && !useless;

await holds(
  t,
  'a controller that serves is restarted alone, and only if etcd keeps its majority',
  fc.property(anyCluster, (all) => {
    const { update } = nextTurn(all);
    if (!all.some((each) => update.includes(each.name) && serves(each))) return true;
    const votes = all.filter((each) => !update.includes(each.name) && each.etcdHealthy).length;
    return update.length === 1 && votes > all.length / 2;
  }),
  3000,
);

await holds(
  t,
  'if every restart goes well, all reachable controllers are updated',
  fc.property(
    fc.array(fc.constantFrom('done', 'behind', 'blank', 'expired', 'interrupted', 'brokenBehind', 'badFlag'), {
      minLength: 1,
      maxLength: 7,
    }),
    (kinds) => {
      let now = kinds;
      for (const _ of kinds) {
        const { update } = nextTurn(states(now));
        now = now.map((kind, index) => (update.includes(`c${index + 1}`) ? 'done' : kind));
      }
      return now.every((kind) => kind === 'done');
    },
  ),
  3000,
);

t.test('no controller is sent the half of a renewal that was cut short', async (t) => {
  const { render, read, root, out } = workspace(t);
  const { cluster } = await render();
  const old = read('out/tls/apiserver.crt');
  await renewLeaves(out, cluster);
  writeFiles(root, { 'out/tls/apiserver.crt': old });
  await t.rejects(convergeControllers({ directory: out, cluster }), /apiserver\.key: this is not the key of/);
});
