import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { createLeasing, HOLD_BACK_MS, MAX_DECLINES } from '../../server/dhcp/leasing.js';
import { OFFER_MS } from '../../server/dhcp/pool.js';
import { holds } from '../support/property.js';

const SERVER = '192.0.2.1';
const LEASE_MS = 300_000;
const RANGE = [1, 2, 3, 4, 5].map((n) => `192.0.2.${n}`);
const FIXED = new Map([
  ['a', '192.0.2.3'],
  ['b', '192.0.2.9'],
]);
const DYNAMIC = ['192.0.2.2', '192.0.2.4', '192.0.2.5'];
const subnet = {
  address: '192.0.2.0',
  netmask: '255.255.255.0',
  local: true,
  ranges: [{ first: RANGE[0], last: RANGE.at(-1) }],
  routers: [],
  leaseSeconds: LEASE_MS / 1000,
};
const settings = { address: SERVER, subnets: [subnet], dns: [], taken: new Map([[SERVER, 'this host']]) };
const assignments = {
  of: (mac) => ({ addresses: FIXED.has(mac) ? [FIXED.get(mac)] : [] }),
  isFixed: (address) => [...FIXED.values()].includes(address),
};

const MESSAGES = {
  discover: (requested) => ({ type: 1, requested }),
  select: (requested) => ({ type: 3, requested, serverId: SERVER }),
  selectOther: (requested) => ({ type: 3, requested, serverId: '192.0.2.200' }),
  reboot: (requested) => ({ type: 3, requested }),
  renew: (current) => ({ type: 3, current, broadcast: false }),
  rebind: (current) => ({ type: 3, current }),
  decline: (requested) => ({ type: 4, requested, serverId: SERVER }),
  release: (current) => ({ type: 7, current, serverId: SERVER }),
};

const step = fc.record({
  client: fc.constantFrom(...'abcdefg'),
  action: fc.constantFrom(...Object.keys(MESSAGES), 'discover', 'discover', 'select', 'select', 'restart'),
  /** Mostly the address that the client was last told of. */
  address: fc.oneof(
    { weight: 3, arbitrary: fc.constant(undefined) },
    fc.constantFrom(...RANGE, '192.0.2.9', '10.0.0.1'),
  ),
  waitMs: fc.constantFrom(0, 0, 0, 10, 1500, OFFER_MS, LEASE_MS / 2, HOLD_BACK_MS),
});

/** Runs the steps, and keeps a record of its own of what clients were told. `check` sees each decision before that does. */
function play(steps, check) {
  const disk = new Map();
  const start = () => createLeasing({ settings, assignments, leases: [...disk.values()], isAlone: () => true });
  const world = { now: 0, held: new Map(), declined: new Map(), declines: new Map(), told: new Map() };
  let leasing = start();
  world.ask = (client, action, address) => {
    const request = { client, broadcast: true, message: { giaddr: '0.0.0.0' }, ...MESSAGES[action](address) };
    const decision = leasing.decide(request, subnet, world.now);
    if (decision.saved) disk.set(decision.saved.address, decision.saved);
    if (decision.dropped) disk.delete(decision.dropped.address);
    return decision;
  };
  for (const { client, action, waitMs, address = world.told.get(client) } of steps) {
    world.now += waitMs;
    for (const [holder, { until }] of world.held) if (until <= world.now) world.held.delete(holder);
    if (action === 'restart') {
      leasing = start();
      continue;
    }
    const decision = world.ask(client, action, address);
    check({ ...world, client, action, asked: address, ...decision });
    const { verb } = decision;
    if (verb === 'offer') world.told.set(client, decision.address);
    if (verb === 'lease' || verb === 'renew') world.held.set(client, { address, until: world.now + LEASE_MS });
    if (verb === 'decline') world.declined.set(address, world.now + HOLD_BACK_MS);
    if (verb === 'decline') world.declines.set(client, (world.declines.get(client) ?? 0) + 1);
    if ((verb === 'release' || verb === 'decline') && world.held.get(client)?.address === address)
      world.held.delete(client);
  }
  return world;
}

const histories = fc.array(step, { maxLength: 80, size: 'max' });
const always = (name, check) =>
  holds(
    t,
    name,
    fc.property(histories, (steps) => void play(steps, check)),
    500,
  );
const gives = (verb) => ['offer', 'lease', 'renew'].includes(verb);

always('an address that one client holds goes to no other, across restarts', ({ verb, address, client, held }) => {
  if (gives(verb)) for (const [other, lease] of held) assert(other === client || lease.address !== address);
});

always('a client gets its fixed address, or a free one of the range', ({ verb, address, client, declined, now }) => {
  if (!gives(verb)) return;
  assert(FIXED.has(client) ? address === FIXED.get(client) : DYNAMIC.includes(address));
  assert((declined.get(address) ?? 0) <= now);
});

always(
  'an ACK is for the address that was asked for, and is stored',
  ({ verb, address, asked, saved, client, now }) => {
    if (verb !== 'lease' && verb !== 'renew') return;
    assert.deepEqual([address, saved.address, saved.client, saved.expires], [asked, asked, client, now + LEASE_MS]);
  },
);

always('a client keeps the lease that it holds', ({ verb, address, client, action, asked, held, declines }) => {
  const own = held.get(client)?.address;
  if (!own || declines.get(client) >= MAX_DECLINES) return;
  if (action === 'discover') assert.deepEqual([verb, address], ['offer', own]);
  if (asked === own && ['select', 'reboot', 'renew', 'rebind'].includes(action)) assert(gives(verb));
});

holds(
  t,
  'no history leaks an address',
  fc.property(histories, (steps) => {
    const world = play(steps, () => {});
    world.now += HOLD_BACK_MS;
    const offered = [...'wxyz'].map((client) => world.ask(client, 'discover').address);
    assert.deepEqual(offered.sort(), [...DYNAMIC, undefined]);
  }),
);
