import assert from 'node:assert/strict';
import fc from 'fast-check';
import Mustache from 'mustache';
import t from 'tap';
import { attempt, Fault, formatDiagnostic } from '../../server/source/diagnostic.js';
import { SourceFile } from '../../server/source/source-file.js';
import { parseMustache, renderMustache } from '../../server/template/mustache.js';
import { RequestText } from '../../server/template/template.js';
import { holds } from '../support/property.js';

function spansOf(text, variables = {}, partials = {}, options = {}) {
  const find = (name) => (name in partials ? parseMustache(new SourceFile(name, partials[name])) : undefined);
  return renderMustache(parseMustache(new SourceFile('t', text)), variables, find, options);
}

function render(...input) {
  const spans = attempt(() => spansOf(...input));
  return spans instanceof Fault ? formatDiagnostic(spans.diagnostics[0]) : spans.map(({ text }) => text).join('');
}

t.test('nothing is escaped, and each span says whose text it is', async (t) => {
  t.match(spansOf('a {{b}}{{{c}}}', { b: '<&>', c: new RequestText('"') }), [
    { kind: 'source', text: 'a ', offset: 0 },
    { kind: 'value', text: '<&>', offset: 2 },
    { kind: 'request', text: '"', offset: 7 },
  ]);
  t.equal(
    render('{{n}} {{big}} {{no}} {{list.0}} {{list.length}}', { n: 1e6, big: 10n ** 20n, no: false, list: ['x'] }),
    '1000000 100000000000000000000 false x 1',
  );
});

t.test('a variable that is not set is a fault', async (t) => {
  t.equal(render('a\n {{hostnme}}', { hostname: 'n' }), 't:2:2: "hostnme" is not set\n  Did you mean "hostname"?');
  t.match(render('{{net.ip}}', { net: {} }), /"net.ip" is not set/);
  t.match(render('{{constructor}}{{toString}}'), /"constructor" is not set/);
  t.match(render('{{a}}', { a: null }), /"a" is null/);
  t.match(render('{{a}}', { a: [1] }), /is a list or an object/);
});

t.test('a section may ask whether a name is set, but not hide a typo', async (t) => {
  t.equal(render('{{#gpu}}yes{{/gpu}}{{^gpu}}no{{/gpu}}{{#disk2}}!{{/disk2}}', { cpu: 1, disk1: 'a' }), 'no');
  t.match(render('{{#peer}}x{{/peer}}', { peers: [1] }), /Did you mean "peers"/);
  t.equal(render('{{#q}}x{{/q}}', { q: new RequestText('') }), '');
});

t.test('partials', async (t) => {
  const partials = { item: '- {{.}}:\n  {{> inner}}\n', inner: 'a: 1\nb: 2\n', loop: '{{> loop}}', bad: '\n{{x}}' };
  t.equal(render('l:\n{{#l}}\n  {{> item}}\n{{/l}}\n', { l: ['x'] }, partials), 'l:\n  - x:\n    a: 1\n    b: 2\n');
  t.match(render('{{> absent}}'), /Create partials\/absent.mustache/);
  t.match(render('{{> loop}}', {}, partials), /nested more than 100 deep/);
  t.match(render('{{> bad}}', {}, partials), /^bad:2:1: /);
});

t.test('in YAML, a partial with no last line break does not run on into the next line', async (t) => {
  const text = 'l:\n  {{> p}}\n  - c\nm: {{> word}}!\n';
  for (const p of ['- a\n- {{b}}', '- a\n- {{b}}\n', '- a\n- b\n{{! no more }}']) {
    t.equal(render(text, { b: 'b' }, { p, word: 'w' }, { isYaml: true }), 'l:\n  - a\n  - b\n  - c\nm: w!\n');
  }
  t.equal(render('|\n{{> p}}\n|', {}, { p: '>' }), '|\n>|', "other text follows Mustache's spec");
});

t.test('syntax faults point at the tag', async (t) => {
  t.match(render('a\n{{b\nc'), /^t:2:1: this tag is never closed/);
  t.match(render('a\n{{#b}}\nc\n'), /^t:2:1: section "b" is never closed/);
  t.match(render('a\r{{b}}\r'), /lines end in CR alone/);
  t.match(render('a\n{{/b}}'), /^t:2:1: section "b" was never opened/);
  for (const text of ['{{.host}}', '{{ if .x }}', '{{- x}}', '{{else}}'])
    t.match(render(text), /is Go template syntax/, text);
  t.equal(render('{{start}}-{{end}}', { start: 1, end: 9 }), '1-9');
  t.equal(render('{{=<% %>=}}{{.Names}} <%a%>', { a: 1 }), '{{.Names}} 1');
});

t.test('loops inside loops are cut short', async (t) => {
  const l = Array.from({ length: 1000 }, () => ({}));
  t.match(render('{{#l}}{{#l}}{{#l}}{{/l}}{{/l}}{{/l}}', { l }), /more than 2000000 steps/);
  t.match(render('{{#l}}{{#l}}{{x}}{{/l}}{{/l}}', { l, x: 'x'.repeat(100) }), /more than 16 MiB/);
});

const variables = { a: 'A', on: true, off: false, none: [], list: [{ a: '1' }, { b: 2 }], map: { a: '<M>' } };
const { template } = fc.letrec((tie) => ({
  template: fc.array(tie('part'), { maxLength: 5 }).map((parts) => parts.join('')),
  part: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom('x', ' ', '\n', '\r\n', '{{a}}', '{{{ map.a }}}', '{{! note }}', '{{&on}}'),
    fc
      .tuple(fc.constantFrom('#', '^'), fc.constantFrom('on', 'off', 'none', 'list', 'map'), tie('template'))
      .map(([sign, name, body]) => `{{${sign}${name}}}${body}{{/${name}}}`),
  ),
}));

holds(
  t,
  "with every variable set, the text is the library's own, and source spans stand where they say",
  fc.property(template, (text) => {
    assert.equal(render(text, variables), Mustache.render(text, variables, {}, { escape: String }));
    for (const span of spansOf(text, variables))
      assert.ok(span.kind !== 'source' || text.startsWith(span.text, span.offset));
  }),
);
