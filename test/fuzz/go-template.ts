import assert from 'node:assert/strict';
import { Fault } from '../../server/source/diagnostic.js';
import { SourceFile } from '../../server/source/source-file.js';
import { parseGoTemplate } from '../../server/template/go/go-template.js';
import { RequestText } from '../../server/template/template.js';

const VARIABLES = {
  s: 'é<"text">\n',
  n: 1.5,
  big: 2n ** 62n,
  yes: true,
  none: null,
  list: ['a', 2, [3], { k: 'v' }, null],
  map: { a: 'b', deep: { list: [] } },
  request: { query: { mac: new RequestText('52:54:00:a1:9c:ae') } },
};

const FUNCTIONS = 'and or not len index slice print printf println eq ne lt le gt ge html js urlquery call';
const KEYWORDS = [
  'if .yes',
  'else',
  'else if 0',
  'else with .s',
  'end',
  'range .list',
  'with .map',
  'break',
  'continue',
];

export const goTemplate = {
  maxBytes: 4096,
  seeds: [
    'plain {{.s}} {{- .map.deep -}} {{/* note */}} {{.request.query.mac}}',
    '{{if and .yes (not .none)}}a{{else if eq .s "x" `y`}}b{{else}}c{{end}}',
    '{{range $i, $v := .list}}{{if eq $i 1}}{{continue}}{{end}}{{$v}}{{break}}{{else}}none{{end}}{{range 3}}{{.}}{{end}}',
    '{{with $m := .map}}{{$m.a}}{{$m = 1}}{{else with .s}}{{.}}{{end}}',
    '{{define "a"}}{{.}}{{template "b" $}}{{end}}{{block "b" .n}}{{.}}{{end}}{{template "a" .list}}',
    '{{printf "%5.2f %q %x %-8s %+d %v %#v %T %[1]e %*d %c %U" .n .s .s .s 3 .list .map .big 4 5 65 66}}',
    '{{printf "%08.3g|% x|%#o|%t|%.2s" .n .request.query.mac 8 .yes .s}}',
    '{{index .list 2 0}}{{slice .s 1 3}}{{slice .list 1 2 3}}{{len .map | lt 1}}{{(index .list 3).k}}',
    '{{.s | html | js | urlquery | println}}{{print .request.query.mac nil 1}}',
    String.raw`{{0x1p-2}}{{1_000}}{{0b11}}{{0o17}}{{-1e3}}{{'\n'}}{{'é'}}{{"\u00e9\x41\101\U0001F600"}}`,
  ].map((text) => Buffer.from(text)),
  words: [
    ...FUNCTIONS.split(' ').map((name) => ` ${name} `),
    ...KEYWORDS.map((keyword) => `{{${keyword}}}`),
    ...Object.keys(VARIABLES).map((name) => ` .${name} `),
    ...String.raw`{{ }} {{- -}} ( ) | := = , $ $x . " ' \ /* */ % * [2] # nil true 1i -1 0 999999 1e309 9223372036854775807 \ud800 \U00110000 😀 .__proto__ .constructor "a"`.split(
      ' ',
    ),
    ...['`', '\r\n', ' ', '\ufeff'],
  ],
  check(input) {
    const file = new SourceFile('fuzz.tmpl', input.toString());
    try {
      const template = parseGoTemplate(file);
      const render = () => template.render(VARIABLES).map(({ text }) => text);
      const texts = render();
      assert.ok(texts.every((text) => typeof text === 'string'));
      assert.deepEqual(render(), texts);
      if (!file.text.includes('{{')) assert.equal(texts.join(''), file.text);
      return `gives ${texts.join('').match(/%!.?\(\w*/)} in ${Math.floor(Math.log2(texts.length))}`;
    } catch (thrown) {
      if (!(thrown instanceof Fault)) throw thrown;
      assert.ok(thrown.diagnostics[0].line >= 1);
      return thrown.diagnostics[0].message.replace(/".*"|\S*[^a-z ]\S*/gs, '').slice(0, 40);
    }
  },
};
