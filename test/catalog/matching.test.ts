import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { Groups } from '../../server/catalog/groups.js';
import { overlaps } from '../../server/catalog/overlaps.js';
import { compareGroups, parseGroup } from '../../server/model/group.js';
import { matches } from '../../server/model/selector.js';
import { headline } from '../../server/source/diagnostic.js';
import { SourceFile } from '../../server/source/source-file.js';
import { holds } from '../support/property.js';

const group = (id, selector) => parseGroup(new SourceFile(`${id}.json`, JSON.stringify({ profile: 'p', selector })));
const machine = (labels, address = '192.0.2.7') => ({ labels: new Map(Object.entries(labels)), address });
const MAC = '52:54:00:00:00:01';

function indexed(selectors) {
  const all = Object.entries(selectors).map(([id, selector]) => group(id, selector));
  const groups = new Groups();
  for (const value of all) groups.update(value.file, { value }, undefined);
  return { all, groups };
}

const winner = (selectors, ...asking) => indexed(selectors).groups.best(machine(...asking))?.id;

t.test('who wins', async (t) => {
  t.equal(
    winner({ one: { mac: MAC }, two: { mac: '52:*', os: 'x' }, all: {} }, { mac: MAC, os: 'x' }),
    'two',
    'more selectors',
  );
  t.equal(
    winner({ prefix: { mac: '52:54:*' }, exact: { arch: 'arm64' } }, { mac: MAC, arch: 'arm64' }),
    'exact',
    'more exact',
  );
  t.equal(winner({ a: { mac: MAC }, b: { uuid: 'U' } }, { mac: MAC, uuid: 'u' }), 'b', 'the greater string');
  t.equal(winner({ short: { mac: '52:*' }, long: { mac: '52:54:*' } }, { mac: MAC }), 'long', 'so the longer prefix');
  t.equal(winner({ b: { mac: MAC }, a: { mac: MAC } }, { mac: MAC }), 'a', 'the first file');
  t.equal(winner({ blank: { os: '' } }, {}), 'blank', 'a label that was not sent is empty');
  t.equal(winner({ eu: { Region: 'eu' } }, { region: 'eu' }), undefined, 'labels keep their case');
  t.equal(winner({ any: { mac: '*' } }, {}), undefined, 'a prefix needs a MAC');
});

t.test("cidr tests the client's address, and no label", async (t) => {
  const selectors = { four: { cidr: ['198.51.100.9', '192.0.2.0/29'] }, six: { cidr: '2001:db8::/32' } };
  t.equal(winner(selectors, {}, '192.0.2.7'), 'four');
  t.equal(winner(selectors, {}, '198.51.100.9'), 'four');
  t.equal(winner(selectors, { cidr: '192.0.2.0/29' }, '192.0.2.8'), undefined);
  t.equal(winner(selectors, {}, '2001:db8::1'), 'six');
  t.equal(winner({ four: { cidr: '0.0.0.0/0' } }, {}, '::1'), undefined);
});

t.test('whom DHCP may answer', async (t) => {
  const could = (selector, uuids = []) =>
    indexed({ g: selector }).groups.couldMatch({ mac: MAC, uuids, arch: 'x86_64' });
  for (const selector of [
    {},
    { mac: MAC },
    { mac: '52:*' },
    { serial: 'S' },
    { uuid: 'u' },
    { cidr: '192.0.2.0/24' },
    { os: '' },
  ]) {
    t.ok(could(selector), JSON.stringify(selector));
  }
  for (const selector of [
    { mac: '52:54:00:00:00:02' },
    { mac: '00:*', serial: 'S' },
    { arch: 'arm64' },
    { os: 'installed' },
  ]) {
    t.notOk(could(selector), JSON.stringify(selector));
  }
  t.ok(could({ uuid: 'U' }, ['swapped', 'u']));
  t.notOk(could({ uuid: 'U' }, ['v', 'w']));
});

t.test('ties and shadows', async (t) => {
  const found = (selectors) => {
    const { all, groups } = indexed(selectors);
    return overlaps(all, groups).map(headline);
  };
  t.match(found({ a: { mac: MAC }, b: { mac: MAC } }), [
    /^b.json.*ties with a.json for mac=52:54:00:00:00:01, and is shadowed/,
  ]);
  t.match(found({ a: {}, b: {} }), [/^b.json.*ties with a.json for every machine/]);
  t.match(found({ a: { os: ['x', 'y'] }, b: { os: ['y', 'z'] } }), [/^a.json.*ties with b.json for os=y, and loses/]);
  t.match(found({ wide: { cidr: '10.0.0.0/8' }, narrow: { cidr: '10.0.0.0/24' } }), [
    /^narrow.json.*is shadowed: wide.json/,
  ]);
  t.match(found({ node: { mac: MAC }, site: { site: 'a' } }), [/^node.json.*ties with site.json/]);
  t.strictSame(
    found({
      all: {},
      prefix: { mac: '52:54:00:*' },
      first: { mac: '52:54:00:00:00:00' },
      next: { mac: MAC, os: 'x' },
      arm: { arch: 'arm64' },
    }),
    [],
  );
});

const anyOf = (...values) =>
  fc.oneof(fc.constantFrom(...values), fc.array(fc.constantFrom(...values), { minLength: 1, maxLength: 3 }));
const selector = fc.record(
  {
    mac: anyOf(MAC, '52:54:00:00:00:02', '52:*', '52:54:00:*'),
    os: anyOf('', 'a', 'b'),
    cidr: anyOf('192.0.2.0/24', '192.0.2.0/30'),
    site: anyOf('x', 'y'),
  },
  { requiredKeys: [] },
);
const labels = fc.record(
  { mac: fc.constantFrom(MAC, '52:00:00:00:00:00'), os: fc.constantFrom('a', 'b'), site: fc.constant('x') },
  { requiredKeys: [] },
);

holds(
  t,
  'after any saves and removals, the index finds what a scan of all groups finds',
  fc.property(
    fc.array(fc.tuple(fc.nat(7), fc.option(selector)), { maxLength: 30 }),
    labels,
    fc.constantFrom('192.0.2.1', '192.0.2.9'),
    (changes, sent, address) => {
      const [groups, files] = [new Groups(), new Map()];
      for (const [id, written] of changes) {
        const now = written ? { value: group(id, written) } : undefined;
        groups.update(`${id}.json`, now, files.get(id));
        files.set(id, now);
      }
      const asking = machine(sent, address);
      const matching = [...files.values()].flatMap((file) =>
        file && matches(file.value.selector, asking) ? file.value : [],
      );
      assert.equal(groups.best(asking), matching.sort(compareGroups)[0]);
    },
  ),
);

t.test('whose loader DHCP offers', async (t) => {
  const chosen = (selectors, uuids = []) =>
    indexed(selectors).groups.couldMatch({ mac: MAC, uuids, arch: 'x86_64' })?.id;
  t.equal(chosen({ all: {}, own: { mac: MAC } }), 'own');
  t.equal(chosen({ all: {}, own: { mac: MAC, serial: 'S' } }), 'own');
  t.equal(chosen({ all: {}, own: { uuid: 'v' } }, ['u', 'v']), 'own');
  t.equal(chosen({ all: {}, other: { uuid: 'v' } }), 'all');
  t.equal(chosen({ all: {}, other: { serial: 'S', arch: 'x86_64' } }), 'all');
  t.equal(chosen({ all: {}, old: { arch: 'i386' } }), 'all');
  t.equal(chosen({ only: { serial: 'S' } }), 'only');
});
