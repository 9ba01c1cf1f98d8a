import fc from 'fast-check';
import { ABSENT, Conflict } from '../../server/store/store.js';
import { holds } from '../support/property.js';

/** What every back end must do. `open(t)` gives an empty store that is closed when `t` ends. */
export function storeContract(t, open) {
  t.test('records are put, listed by prefix in order, and deleted', async (t) => {
    const store = await open(t);
    const value = { text: 'é\n"\u2028', list: [1, null, false] };
    const revisions = await Promise.all(['a/2', 'a/1', 'ab', '__proto__'].map((key) => store.put(key, value)));
    t.strictSame(await store.list('a/'), [
      { key: 'a/1', value, revision: revisions[1] },
      { key: 'a/2', value, revision: revisions[0] },
    ]);
    await store.delete('a/1');
    t.equal(await store.get('a/1'), undefined);
    t.equal((await store.list('')).length, 3);
    await t.rejects(store.put('x', undefined), /not JSON/);
    await t.rejects(
      store.commit([
        { key: 'x', value: 1 },
        { key: 'x', delete: true },
      ]),
      /twice/,
    );
  });

  t.test('neither a writer nor a reader can change a stored value', async (t) => {
    const store = await open(t);
    const value = { n: 1 };
    const written = store.put('k', value);
    value.n = 2;
    await written;
    (await store.get('k')).value.n = 3;
    t.strictSame((await store.get('k')).value, { n: 1 });
  });

  t.test('of many who swap at once, one wins', async (t) => {
    const store = await open(t);
    const race = (ifRevision) => Promise.allSettled([1, 2, 3, 4].map((n) => store.put('claim', n, { ifRevision })));
    const [won, ...lost] = await race(ABSENT);
    t.ok(lost.every(({ reason }) => reason instanceof Conflict && reason.key === 'claim'));
    await store.delete('claim', { ifRevision: won.value });
    await store.put('claim', 1);
    t.ok(
      (await race(won.value)).every(({ reason }) => reason instanceof Conflict),
      'a key that was made anew has another revision',
    );
  });

  t.test('a watcher gets what is there, then each commit whole', async (t) => {
    const store = await open(t);
    const first = await store.put('m/1', 1);
    const seen = [];
    const stop = await store.watch('m/', (records) => seen.push(records));
    await store.put('other', 0);
    const revision = await store.commit([
      { key: 'm/1', delete: true },
      { key: 'm/2', value: 2 },
    ]);
    stop();
    await store.put('m/3', 3);
    t.strictSame(seen, [
      [{ key: 'm/1', value: 1, revision: first }],
      [
        { key: 'm/1', value: undefined, revision },
        { key: 'm/2', value: 2, revision },
      ],
    ]);
  });

  t.test('commits', async (t) => {
    const store = await open(t);
    let run = 0;
    const change = fc.record({
      key: fc.constantFrom('a', 'b', 'c'),
      value: fc.option(fc.nat()),
      onlyNew: fc.boolean(),
    });
    const commits = fc.array(fc.uniqueArray(change, { selector: ({ key }) => key }), { maxLength: 12 });
    const property = fc.asyncProperty(commits, async (all) => {
      const prefix = `${run++}/`;
      const model = new Map();
      const expected = all.map((changes) => {
        if (changes.some(({ key, onlyNew }) => onlyNew && model.has(key))) return 'rejected';
        for (const { key, value } of changes) value === null ? model.delete(key) : model.set(key, value);
        return 'fulfilled';
      });
      const asChange = ({ key, value, onlyNew }) => ({
        key: prefix + key,
        ...(value === null ? { delete: true } : { value }),
        ifRevision: onlyNew ? ABSENT : undefined,
      });
      const outcomes = await Promise.allSettled(all.map((changes) => store.commit(changes.map(asChange))));
      const records = (await store.list(prefix)).map(({ key, value }) => [key.slice(prefix.length), value]);
      return `${outcomes.map(({ status }) => status)} ${records}` === `${expected} ${[...model].sort()}`;
    });
    await holds(t, 'take effect in order, each whole or not at all', property, 100);
  });
}
