import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { attempt, Fault } from '../../server/source/diagnostic.js';
import { joinAsJson, jsonLocator, parseJson } from '../../server/source/json.js';
import { SourceFile } from '../../server/source/source-file.js';
import { holds } from '../support/property.js';

const file = (text) => new SourceFile('a.json', text);
const complaint = (text) => attempt(() => parseJson(file(text))).message;

t.test('comments, trailing commas and long whole numbers', async (t) => {
  t.strictSame(parseJson(file('{ // why\r\n "a": [1, 2,], /* b */ "n": 12345678901234567890, }')), {
    a: [1, 2],
    n: 12345678901234567890n,
  });
});

t.test('faults name the line and the cause', async (t) => {
  t.equal(complaint('{\n  "a": 1\n  "b": 2\n}'), 'a.json:3:3: a comma is missing before this');
  t.equal(complaint('{\r\n"a": 1,\r\n"a": 2}'), 'a.json:3:1: "a" is given twice');
  t.equal(complaint('{"a": {'), 'a.json:1:8: a closing } is missing');
  t.equal(complaint(' \n'), 'a.json:1:1: the file is empty');
  t.equal(complaint('{"mode": 0644}'), 'a.json:1:11: a number cannot start with 0');
  t.equal(complaint('{\n\u00a0 "a": 1}'), 'a.json:2:1: this is a no-break space, as web pages have');
  t.equal(complaint('```json\n{}\n```'), 'a.json:1:1: this is a Markdown fence');
  t.equal(complaint('{ # why\n}'), 'a.json:1:3: this is not a comment in JSON');
  t.match(complaint('['.repeat(100_000)), /nested more than 100 levels/);
});

t.test('__proto__ is a key like any other', async (t) => {
  const value = parseJson(file('{"__proto__": {"profile": "x"}}'));
  t.equal(value.profile, undefined);
  t.strictSame(Object.keys(value), ['__proto__']);
});

t.test('a path leads to its line, in any letter case', async (t) => {
  const locate = jsonLocator(file('{\n "Boot": {\n  "args": ["a", "b"]\n }\n}'));
  t.strictSame(locate(['boot', 'args', 1]), { file: 'a.json', line: 3, column: 17 });
  t.strictSame(locate(['boot', 'args'], 'key'), { file: 'a.json', line: 3, column: 3 });
  t.strictSame(locate(['boot', 'kernel']), { file: 'a.json', line: 2, column: 10 });
});

holds(
  t,
  'reads what JSON.stringify writes',
  fc.property(fc.jsonValue(), (value) => {
    const text = JSON.stringify(value, null, 1);
    const asDoubles = (_, item) => (typeof item === 'bigint' ? Number(item) : item);
    assert.equal(JSON.stringify(parseJson(file(text)), asDoubles, 1), text);
  }),
);

holds(
  t,
  'an object cut short is a Fault',
  fc.property(fc.dictionary(fc.string(), fc.jsonValue()), fc.nat(), (value, cut) => {
    const text = JSON.stringify(value);
    assert.ok(attempt(() => parseJson(file(text.slice(0, cut % text.length)))) instanceof Fault);
  }),
);

holds(
  t,
  'a value stays text in a string, in a comment and on its own',
  fc.property(fc.string({ unit: fc.constantFrom(...'"\\\n*/{}[],: x\0é') }), (text) => {
    const source = file('');
    const spans = ['{"a": "\\"//', '", /* "', ' */ // ', '\n"b": ', '}'].flatMap((part) => [
      { text: part, kind: 'source', file: source, offset: 0 },
      { text, kind: 'request', file: source, offset: 0 },
    ]);
    assert.deepEqual(parseJson(joinAsJson(spans.slice(0, -1))), { a: `"//${text}`, b: text });
  }),
);
