import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { buildConfig, localFiles } from '../../server/ignition-config/index.js';
import { attempt, Fault } from '../../server/source/diagnostic.js';
import { holds } from '../support/property.js';
import { butane, complaints, folderWith, render } from './configs.js';

/** The fields begin on line 6, in column 7. */
const user = (fields) => butane(`passwd:\n  users:\n    - name: a\n      ${fields}\n`);
const userOf = (spans) => buildConfig(spans).config.passwd.users[0];
const joinedFrom = (...all) => fc.array(fc.constantFrom(...all), { maxLength: 5 }).map((parts) => parts.join(''));

const awkward = fc.oneof(
  joinedFrom(...'\n\r\t "\'#\\,]}&*!|~é\0', 'null', '{a: b}', ': ', '- ', '\n      uid: 0', '\n---\n', '$&'),
  fc.string({ unit: 'binary' }),
);

const PLACES = {
  'gecos: {{v}}': (v) => ({ gecos: v }),
  'gecos: a {{v}} b # {{v}}': (v) => ({ gecos: `a ${v} b` }),
  "gecos: '{{v}}''{{v}}'": (v) => ({ gecos: `${v}'${v}` }),
  'gecos: "\\t{{v}}"': (v) => ({ gecos: `\t${v}` }),
  'gecos: |\n        {{v}}\n        b': (v) => ({ gecos: `${v}\nb\n` }),
  'gecos: >-\n        {{v}}\n        b': (v) => ({ gecos: `${v} b` }),
  'groups: [{{v}}, x{{v}}]': (v) => ({ groups: [v, `x${v}`] }),
  'gecos: &a {{v}}\n      shell: *a': (v) => ({ gecos: v, shell: v }),
};

holds(
  t,
  'a value stays text wherever it stands',
  fc.property(awkward, fc.constantFrom('value', 'request'), (v, kind) => {
    for (const [fields, expected] of Object.entries(PLACES)) {
      assert.deepEqual(userOf(render(user(fields), { v }, kind)), { name: 'a', ...expected(v) });
    }
  }),
);

t.test("a value is read by its field's type", async (t) => {
  const template = user('uid: {{n}}\n      system: {{on}}');
  t.strictSame(userOf(render(template, { n: '0644', on: 'true' })), { name: 'a', uid: 420, system: true });
  t.strictSame(complaints(render(template, { n: '', on: 'null' })), [
    't:6:12: "uid" must be a whole number',
    't:7:15: "system" must be true or false',
  ]);
});

t.test('a value is never structure', async (t) => {
  const cases = {
    '{{v}}: 0': /field's name/,
    '"u{{v}}": 0': /field's name/,
    'gecos: &{{v}} a': /anchor/,
    'gecos: *{{v}}': /alias/,
    'gecos: !{{v}} a': /tag/,
    'groups: {{v}}': /must be a list/,
    '<<: {{v}}': /takes a map/,
    'gecos: "\\{{v}}"': /unknown escape/,
  };
  for (const [fields, message] of Object.entries(cases))
    t.match(complaints(render(user(fields), { v: 'uid' })), [message]);
});

t.test('a request cannot choose a local file', async (t) => {
  const files = localFiles(folderWith(t, { 'a/k': 'key' }));
  const uses = [
    user('ssh_authorized_keys_local: [{{v}}/k]'),
    user('gecos: &n {{v}}/k\n      ssh_authorized_keys_local: [*n]'),
    butane('storage: {files: [{path: /a, contents: {local: "{{v}}/k"}}]}'),
    butane('storage: {trees: [{local: "{{v}}"}]}'),
    butane('systemd: {units: [{name: a.service, contents_local: "{{v}}/k"}]}'),
  ];
  for (const template of uses) {
    t.strictSame(complaints(render(template, { v: 'a' }), { files }), []);
    t.match(complaints(render(template, { v: 'a' }, 'request'), { files }), [/request cannot choose a local file/]);
  }
});

t.test("errors name the template's own line, whatever came before", async (t) => {
  const template = user('gecos: {{v}}\n      groups: [{{v}}, b, b]');
  for (const v of ['a', 'a\n\n\nlonger'])
    t.strictSame(complaints(render(template, { v })), ['t:7:26: "b" is already in "groups"']);
});

t.test('pasted text may be YAML', async (t) => {
  const pasted = (fields, v) => userOf(render(user(fields), { v }, 'pasted'));
  t.strictSame(pasted('groups: {{v}}', '[a, b]').groups, ['a', 'b']);
  t.strictSame(pasted('groups: [{{v}}]', 'a,b').groups, ['a', 'b']);
  t.strictSame(pasted('{{v}}: 7', 'uid').uid, 7);
  t.strictSame(pasted('gecos: {{v}}', 'null'), { name: 'a' });
});

const token = joinedFrom(...'ab01_/$./+=@:,%?&- ', 'null', 'yes', 'uid', 'n', 'x41', '---', '...');
const around = joinedFrom(...'"\'\\ :,-#&*!|>[]{}?~%', 'a', ': ', '\n', '\n      ', '\n        ', '!!str ', '{{w}}');
const opening = fc.constantFrom(
  'gecos: ',
  'gecos: "',
  "gecos: '",
  'gecos: |\n        ',
  'gecos: >\n        ',
  'groups: [',
  'uid: ',
  'system: ',
  '',
);
const CLOSING = { '"': '"', "'": "'", '[': ']' };
const seldom = (arbitrary) => fc.oneof(fc.constant(''), arbitrary);

holds(
  t,
  'pasted text means what it would mean in the file, although simple text takes a slot',
  fc.property(opening, seldom(around), token, token, seldom(around), (start, before, v, w, after) => {
    const spans = render(user(`${start}${before}{{v}}${after}${CLOSING[start.at(-1)] ?? ''}`), { v, w }, 'pasted');
    const outcome = (source) => {
      const built = attempt(() => buildConfig(source));
      return built instanceof Fault ? 'refused' : built.config;
    };
    assert.deepEqual(outcome(spans), outcome(spans.map(({ text }) => text).join('')));
  }),
  3000,
);
