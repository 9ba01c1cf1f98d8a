import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { buildConfig } from '../../../server/ignition-config/index.js';
import { attempt, Fault } from '../../../server/source/diagnostic.js';
import { joinAsJson, parseJson } from '../../../server/source/json.js';
import { asSent } from '../../../server/template/go/as-sent.js';
import { holds } from '../../support/property.js';
import * as some from './generators.js';
import { spansOf } from './render.js';

const marked = (spans) => spans.map(({ kind, text }) => (kind === 'request' ? `«${text}»` : text)).join('');

t.test("the operator's part of a result stays apart from the client's", async (t) => {
  for (const [template, expected] of [
    ['{{$x}}', '«a"b»'],
    ['{{printf "name: %s\\n" $x}}', 'name: «a"b»\n'],
    ['{{$x | printf "%q"}}', '"«a»\\"«b»"'],
    ['{{slice (print "<" $x ">") 0 3}}', '<«a"»'],
    ['{{slice (js $x) 2}}', '«"b»'],
    ['{{html "<" $x}} {{urlquery $x}}', '&lt;«a&#34;b» «a%22b»'],
    ['{{printf "%5s|%-5[1]s|%[1]d" $x}}', '«  a"b»|«a"b»  |%!d(string=«a"b»)'],
    ['{{printf "%c" (index $x 1)}}', '«"»'],
    ['{{printf (print "%s " .request.query.format) 1 2}}', '%!s(int=1) «2\n»'],
    ['{{range $k, $v := .request.query}}{{$k}}={{$v}};{{end}}', '«empty»=«»;«format»=«%d\n»;«x»=«a"b»;'],
    ['{{.request.query}}', 'map[«empty»:«» «format»:«%d\n» «x»:«a"b»]'],
    ['{{index .racks $x}} {{eq $x `a"b`}} {{not .request.query.empty}}', 'r7 true true'],
  ]) {
    const labels = { x: 'a"b', format: '%d\n', empty: '' };
    t.equal(marked(spansOf(`{{$x := .request.query.x}}${template}`, { racks: { 'a"b': 'r7' } }, labels)), expected);
  }
});

t.test('asSent shows what the escapes stand for', async (t) => {
  const spans = spansOf('a: {{printf "%q" (print "\\t" .request.query.x)}}', {}, { x: 'b\nc"' });
  t.equal(marked(asSent(spans)), 'a: "\\t«b\nc"»"');
});

const QUOTINGS = ['{{printf "%q" $x}}', '{{printf "%+q" $x}}', '{{printf "%#v" $x}}', '"{{js $x}}"'];

holds(
  t,
  'a quoted label reads back as it was sent, from JSON and from YAML',
  fc.property(some.anyText, fc.constantFrom(...QUOTINGS), (x, quoting) => {
    const spans = (before) => spansOf(`{{$x := .request.query.x}}${before}${quoting}`, {}, { x });
    assert.equal(parseJson(joinAsJson(spans(''))), x);
    const butane = 'variant: fcos\nversion: 1.5.0\npasswd:\n  users:\n    - name: core\n      gecos: ';
    assert.equal(buildConfig(spans(butane)).config.passwd.users[0].gecos, x);
    assert.equal(marked(asSent(spans(''))), `"«${x}»"`);
  }),
);

/** The client alone writes ¤ and ^: no generated template or data holds them, nor their bytes in any notation. */
const TRACES = /[¤^]|%C2%A4|%5E|c2 ?(?:0x)?a4|\\xa4|\\u00a4/i;
const sent = fc.string({ unit: fc.constantFrom('¤', '^', '"', '\n', '%s', '%^'), minLength: 1, maxLength: 4 });
const transformed = fc
  .array(
    fc.oneof(
      fc.constantFrom('html $x', 'js $x', 'urlquery $x', 'print 1 $x $', 'slice $x 1', 'printf $x 1 $x', 'or "" $x'),
      fc.constantFrom('printf "%c" (index $x 0)', 'printf (print "%" $x) $.request', 'println $.request.query'),
      some.directive.map((directive) => `printf "<${directive}>" $x`),
    ),
    { maxLength: 4 },
  )
  .map((steps) => `{{$x := .request.query.host}}${steps.map((step) => `{{$x = ${step}}}`).join('')}{{$x}}`);

holds(
  t,
  "a client's text reaches no span of the operator's",
  fc.property(fc.oneof(some.template, transformed), some.data, sent, sent, (template, data, host, key) => {
    const spans = attempt(() => spansOf(template, data, { host, rack: host, [key]: host }));
    if (spans instanceof Fault) return assert.ok(spans.diagnostics[0].line && spans.diagnostics[0].hint);
    for (const { kind, text, escapesRequest } of spans) {
      if (escapesRequest) assert.match(text, /^(?:\\["\\bfnrt]|\\u[\da-fA-F]{4})+$/);
      else if (kind !== 'request') assert.doesNotMatch(text, TRACES);
    }
  }),
  3000,
);
