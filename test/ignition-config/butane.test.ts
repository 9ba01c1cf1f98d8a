import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { stringify } from 'yaml';
import { DIALECTS, snakeCase } from '../../server/ignition-config/butane/dialects.js';
import { buildConfig } from '../../server/ignition-config/index.js';
import { attempt, Fault } from '../../server/source/diagnostic.js';
import { holds } from '../support/property.js';
import { ignitionConfigs } from './arbitrary-configs.js';
import { butane, complaints, contentsOf, diagnose } from './configs.js';

const build = (body, dialect) => buildConfig(butane(body, dialect)).config;
/** The fields begin on line 6, in column 7. */
const user = (fields) => `passwd:\n  users:\n    - name: a\n      ${fields}`;
const read = (fields) => Object.values(build(user(fields)).passwd.users[0])[1];

t.test('each version gives its spec', async (t) => {
  const spec = (dialect) => buildConfig(butane('', dialect)).version.slice(0, 3);
  t.equal(['1.0.0', '1.1.0'].map((version) => spec(`flatcar ${version}`)).join(' '), '3.3 3.4');
  t.equal(
    [0, 1, 2, 3, 4, 5, 6, 7].map((minor) => spec(`fcos 1.${minor}.0`)).join(' '),
    '3.0 3.1 3.2 3.2 3.3 3.4 3.5 3.6',
  );
});

t.test('what is not Butane is told apart', async (t) => {
  t.match(diagnose('passwd: {}\n'), [{ message: /Container Linux Config/, hint: /^To convert it/ }]);
  t.match(diagnose('varient: fcos\nstorage: {}\n'), [{ hint: 'Did you mean "variant" by "varient"?' }]);
  t.match(complaints('#cloud-config\nhostname: a\n'), [/cloud-config/]);
  t.match(complaints('ignition:\n  version: 3.3.0\n'), [/not in JSON/]);
  t.strictSame(complaints(butane('', 'fcos 1.5')), ['c:2:10: "1.5" is not a version of fcos']);
  t.match(complaints(butane('', 'openshift 4.14.0')), [/^c:1:10: .*"openshift"/]);
  t.equal(buildConfig('{"variant": "fcos", "version": "1.4.0"}').variant, 'fcos');
  t.equal(buildConfig('{variant: fcos, version: 1.4.0}').variant, 'fcos');
});

t.test("a scalar is read by its field's type", async (t) => {
  const cases = {
    'uid: 0644': 420,
    'uid: 0o644': 420,
    'uid: 0x1_F': 31,
    'uid: 1e3': 1000,
    'uid: ~': undefined,
    'system: yes': true,
    'system: "Off"': false,
    'gecos: 1.10': '1.10',
    'gecos: yes': 'yes',
    'gecos: 52:54:00:12:34:56': '52:54:00:12:34:56',
    'gecos: "null"': 'null',
    'gecos: !!str null': 'null',
    'gecos: !!binary aGk=': 'hi',
    'gecos: |\r\n        a\r\n        b\r\n': 'a\nb\n',
    'gecos: |\n        no line break at the end': 'no line break at the end',
    'gecos: "less\nindented"# than YAML 1.2 asks': 'less indented',
    'groups: [\n  a,\n  ~, b\n]': ['a', 'b'],
  };
  for (const [fields, value] of Object.entries(cases)) t.strictSame(read(fields), value, JSON.stringify(fields));
});

t.test('anchors and merge keys', async (t) => {
  const { files } = build(`storage:
  files:
    - &base {path: /a, mode: 0600, user: &owner {name: core}}
    - <<: [{mode: 0400}, *base]
      path: /b
      group: *owner
`).storage;
  t.strictSame(files[1], { path: '/b', group: { name: 'core' }, mode: 0o400, user: { name: 'core' } });
});

t.test('a mistake is reported where it was made', async (t) => {
  const cases = {
    'gecos: "a\n      uid: 1\n': 'c:6:14: this quote is never closed',
    ' shell: a\n': 'c:6:8: this field is indented beneath one that already has a value',
    'gecos: a: b\n': 'c:6:14: this value holds ": "',
    'uid: 1\n\tshell: a\n': 'c:7:1: this line is indented with a tab',
    'uid: 1\n\u00a0\u00a0shell: a\n': 'c:7:1: this line is indented with no-break spaces, as web pages have',
    'gecos: a\x1b\n': 'c:6:15: there is a control character here',
    'groups:\n\t- a: b\n': 'c:7:1: this line is indented with a tab',
    'uid:\u00a01\n      shell: a\n': 'c:6:11: this is a no-break space, as web pages have',
    'uid: 1\n```\n': 'c:7:1: this is a Markdown fence',
    'name: b\n': 'c:6:7: "name" is given twice',
    'gecos: *a\n': 'c:6:14: the alias "a" has no anchor above it',
    'groups: &a [*a]\n': 'c:6:19: the alias "a" is inside its own anchor',
    'uid: "1"\n': 'c:6:12: "uid" must be a whole number',
    'groups: wheel\n': 'c:6:15: "groups" must be a list',
    'groups: [~, b, b]\n': 'c:6:22: "b" is already in "groups"',
    'ssh_authorized_keys: [b, b]\n': 'c:6:32: "b" is already in "ssh_authorized_keys"',
    'uid: 1.5\n': 'c:6:12: warning: 1.5 is cut to 1',
    'uid: 1\n---\nmore: 1\n': 'c:7:1: warning: only the first YAML document is read',
  };
  for (const [fields, said] of Object.entries(cases)) t.strictSame(complaints(butane(user(fields))), [said]);
  const unit = 'systemd:\n  units:\n    - name: a.service\n      contents: |\n        [Unit]\n\n        oops\n';
  t.strictSame(complaints(butane(unit)), ['c:9:9: line 3 of "a.service" is no Name=value setting']);
});

t.test('unknown and too new fields', async (t) => {
  const hints = (body, dialect) => diagnose(butane(body, dialect)).map(({ hint }) => hint);
  t.strictSame(hints(user('sshAuthorizedKeys: [a]')), ['Did you mean "ssh_authorized_keys"?']);
  t.strictSame(hints('kernel_arguments: {}', 'fcos 1.3.0'), ['Write version 1.4.0 or later.']);
  t.strictSame(hints('boot_device: {}', 'fcos 1.2.0'), ['Write version 1.3.0 or later.']);
  t.strictSame(hints('grub: {}', 'flatcar 1.1.0'), ['No version of the flatcar variant has that.']);
  t.strictSame(build('ignition: {version: 3.0.0}'), { ignition: { version: '3.6.0' } });
  t.throws(() => buildConfig(butane('pasword: 1'), { strict: true }), Fault);
});

t.test('decimal modes', async (t) => {
  const hints = (kind, mode) =>
    diagnose(butane(`storage: {${kind}: [{path: /a, mode: ${mode}}]}`)).map(({ hint }) => hint);
  for (const mode of [644, 600, 755, 444, 4755])
    t.strictSame(hints('files', mode), [`Write 0${mode}, with a leading zero.`]);
  for (const mode of [420, 493, 384, 0, '0644']) t.strictSame(hints('files', mode), []);
  t.strictSame(hints('directories', 1777), ['Write 01777, with a leading zero.']);
});

t.test('inline', async (t) => {
  const contents = (fields) => `storage: {files: [{path: /a, overwrite: true, contents: {${fields}}}]}`;
  const resource = (fields) => build(contents(fields)).storage.files[0].contents;
  t.equal(contentsOf(resource('inline: "100% é #?\\n"')), '100% é #?\n');
  t.equal(resource('inline: ""').source, 'data:,');
  t.strictSame(resource('inline: !!binary H4sA, compression: gzip'), {
    compression: 'gzip',
    source: 'data:;base64,H4sA',
  });
  t.match(complaints(butane(contents('inline: a, source: "http://a"'))), [
    /"source" cannot be given together with "inline"/,
  ]);
});

t.test('an embedded config is checked as Ignition will read it', async (t) => {
  const merging = (json) =>
    complaints(butane(`ignition:\n  config:\n    merge:\n      - inline: |\n          ${json}\n`));
  t.strictSame(merging('{"ignition": {"version": "3.1.0"}}'), []);
  t.match(merging('{"ignition": {"version": "3.1.0"},}'), [/refuses comments and trailing commas/]);
  t.match(merging('{"ignition": {"version": "3.1.0"},\n          "storage": {"files": [{"path": "a"}]}}'), [
    /^c:8:11: in the inline config, the path "a" is not absolute/,
  ]);
});

t.test('limits', async (t) => {
  const levels = Array.from({ length: 10 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]\n`);
  t.match(complaints(butane(`a0: &a0 x\n${levels.join('')}`)), [/aliases expand this/]);
  const repeats = `storage: {files: [{path: /a, append: [${'{source: *a},'.repeat(100)}]}]}`;
  t.match(complaints(butane(`a: &a ${'x'.repeat(1e6)}\n${repeats}`)), [/larger than 64 MiB/]);
  for (const opener of ['[', '{a: ', '- '])
    t.match(complaints(butane(`a:\n ${opener.repeat(20_000)}`)), [/100 levels/]);
  t.match(complaints(butane(`a: [${'a,'.repeat(300_000)}]`)), [/more than 500000 tokens/]);
  t.match(complaints('#'.repeat(17 * 2 ** 20)), [/larger than 16 MiB/]);
});

function inSnakeCase(value) {
  if (Array.isArray(value)) return value.map(inSnakeCase);
  if (typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [snakeCase(name), inSnakeCase(part)]));
}

holds(
  t,
  'with no sugar, Butane is Ignition in snake case',
  fc.property(ignitionConfigs([...new Set(DIALECTS.map(({ spec }) => spec))]), (config) => {
    const built = attempt(() => buildConfig(JSON.stringify(config)));
    fc.pre(!(built instanceof Fault));
    const { variant, version } = DIALECTS.findLast(({ spec }) => spec === built.version);
    assert.deepEqual(buildConfig(stringify({ variant, version, ...inSnakeCase(built.config) })).config, built.config);
  }),
);

const scraps = fc.constantFrom(
  ...'\n\t\r "\'[]{}:-#&*!|>?%,\\',
  '\n  ',
  ': ',
  '- ',
  '<<: ',
  '&a ',
  '*a',
  '---\n',
  '!!binary ',
  'path',
);

holds(
  t,
  'damaged YAML gives a config or a Fault with a line and a remedy',
  fc.property(fc.array(fc.tuple(fc.nat(150), scraps), { maxLength: 4 }), (edits) => {
    const sound = butane(
      'storage:\n  files:\n    - path: /a\n      contents:\n        inline: |\n          a\n      user: {id: 1}\n',
    );
    const text = edits.reduce((whole, [at, scrap]) => whole.slice(0, at) + scrap + whole.slice(at), sound);
    assert.ok(diagnose(text).every(({ line }) => line));
  }),
  1500,
);
