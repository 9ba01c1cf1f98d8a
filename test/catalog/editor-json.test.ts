import { deepStrictEqual, equal } from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { editJson, jsonText } from '../../server/catalog/editor-json.js';
import { parseJson } from '../../server/source/json.js';
import { SourceFile } from '../../server/source/source-file.js';
import { holds } from '../support/property.js';

const parse = (text) => parseJson(new SourceFile('x.json', text));
const key = fc.constantFrom('a', 'b', 'c', '0', '', 'toString', 'two words');
const scalar = fc.constantFrom(null, true, 1.5, Infinity, 10n ** 20n, '', 'a // b', '"\n');
const objectOf = (value) => fc.dictionary(key, value, { noNullPrototype: true, maxKeys: 4 });
const document = objectOf(fc.oneof(scalar, fc.array(scalar), objectOf(fc.oneof(scalar, objectOf(scalar)))));

const layout = fc.constantFrom(
  (text) => text,
  (text) => text.replace(/\n */g, ''),
  (text) => text.replaceAll('\n', '\r\n').replace(/^ +/gm, '\t'),
  (text) => text.replaceAll('\n', ' // note\n'),
  (text) => text.replace(/\n(?= *[}\]])/g, ', // last\n'),
  (text) => `/* head */ ${text.replace(/\n */g, ' /* note */ ')}`,
);

holds(
  t,
  'an edit gives the document asked for, and an empty one changes nothing',
  fc.property(document, document, layout, (before, after, lay) => {
    const text = lay(jsonText(before));
    deepStrictEqual(parse(text), before);
    deepStrictEqual(parse(editJson(text, before, after)), after);
    if (Object.keys(before).length > 0) equal(editJson(text, before, before), text);
  }),
  1500,
);

t.test('many changed fields are written at once', async (t) => {
  const fields = (value) => Object.fromEntries(Array.from({ length: 5000 }, (_, index) => [`k${index}`, value]));
  const [before, after] = [{ metadata: fields(1) }, { metadata: fields(2) }];
  t.equal(editJson(`// kept\n${jsonText(before)}`, before, after), `// kept\n${jsonText(after)}`);
});
