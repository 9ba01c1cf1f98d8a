import t from 'tap';
import { judgeKeyChange } from '../../../server/cluster/operate/provisioning.js';

const [EARLY, PINNED, LATE] = ['01', '02', '03'].map((day) => `2027-01-${day}T00:00:00.000Z`);
const installed = (at, state = 'installed') => ({ state, install: { state: 'installed', at }, boots: [] });
const booted = (lastAt, outcome = 'ok') => ({
  state: 'assigned',
  boots: [{ steps: [{ step: 'ignition', outcome, lastAt }] }],
});
const onDisk = (role) => ({ role, installDisk: '/dev/sda' });
const [worker, controller] = [{ role: 'worker' }, { role: 'controller' }];

const verdict = (node, machine, more = {}) =>
  Object.keys(
    judgeKeyChange({ node, machine, pin: { pinnedAt: PINNED, provisionedAt: EARLY }, stillAlive: false, ...more }),
  )[0];

t.equal(verdict(worker, undefined), 'refuse', 'with no inventory');
t.equal(verdict(onDisk('controller'), installed(LATE)), 'accept', 'an install over a known one');
t.equal(verdict(onDisk('worker'), installed(EARLY)), 'refuse', 'the install that the old key came from');
t.equal(verdict(onDisk('worker'), installed(EARLY, 'armed')), 'wait', 'an install that is still to come');
t.equal(
  verdict(onDisk('worker'), { ...installed(EARLY), ...booted(LATE) }),
  'refuse',
  'a mere boot of a machine with a disk',
);
t.equal(
  verdict(onDisk('controller'), installed(LATE), { pin: { pinnedAt: PINNED } }),
  'refuse',
  'a first install, which anyone could have reported',
);
t.equal(verdict(worker, booted(LATE)), 'accept', 'a worker in RAM that booted again');
t.equal(verdict(worker, booted(LATE), { stillAlive: true }), 'wait', 'but not while the old one is Ready');
t.equal(verdict(worker, booted(EARLY)), 'refuse', 'nor without a new boot');
t.equal(verdict(worker, booted(LATE, 'held')), 'refuse', 'nor if it got no config');
t.equal(verdict(controller, booted(LATE)), 'refuse', "a boot never earns a machine the CA's key");
t.equal(verdict({ ...worker, root: '/dev/sda1' }, booted(LATE)), 'refuse', 'a root on disk keeps its keys');
t.equal(
  verdict(worker, booted(LATE), { pin: { pinnedAt: PINNED, provisionedAt: LATE } }),
  'refuse',
  'a boot counts once, however far ahead the clock of the server is',
);
