import t from 'tap';
import { complaint, joined, parse, render, spansOf } from './render.js';

const data = {
  name: 'node1',
  port: 2379,
  one: 1,
  bytes: 1_000_000,
  account: 12345678901234567890n,
  ratio: 0.5,
  nothing: null,
  keys: ['k1', 'k2', 'k3'],
  net: { zone: 'b', app: 'db' },
};

function gives(t, cases) {
  for (const [template, expected] of cases) t.equal(render(template, data, { host: 'h1' }), expected, template);
}

t.test('actions', async (t) => {
  gives(t, [
    ['a \n{{- .name -}}\r\n b{{/* gone */}}', 'anode1b'],
    ['{{if .nothing}}a{{else if .ratio}}b{{else}}c{{end}}', 'b'],
    ['{{with .nothing}}a{{else with .net}}{{.app}}{{end}}', 'db'],
    ['{{range $i, $k := .keys}}{{if $i}},{{end}}{{$k}}{{end}}', 'k1,k2,k3'],
    ['{{range $k, $v := .net}}{{$k}}={{$v}};{{end}}', 'app=db;zone=b;'],
    ['{{range 9}}{{if eq . 1}}{{continue}}{{else if eq . 3}}{{break}}{{end}}{{.}}{{end}}', '02'],
    ['{{$last := ""}}{{range .keys}}{{$last = .}}{{end}}{{$last}}', 'k3'],
    ['{{block "b" .name}} {{end}}{{define "b"}}[{{$}}]{{end}}', '[node1]'],
    ['{{define "r"}}{{with .}}{{template "r" slice . 1}}{{index . 0}}{{end}}{{end}}{{template "r" .keys}}', 'k3k2k1'],
    ['{{.keys}} {{.net}} {{.name | printf "%-6s|%%"}}', '[k1 k2 k3] map[app:db zone:b] node1 |%'],
    ['{{or (index . "absent") "default"}} {{and .nothing .absent | not}}', 'default true'],
    ['[{{index .request.query "absent"}}]', '[]'],
    ['{{if false}}{{len 1 2}}{{template "absent"}}{{end}}ok', 'ok'],
    ['{{printf "%d|%s" .name}}', '%!d(string=node1)|%!s(MISSING)'],
  ]);
});

t.test('strings are bytes', async (t) => {
  gives(t, [
    ['{{len "é"}} {{index "é" 1}} {{slice "éa" 2}} {{lt "\uff5e" "😀"}}', '2 169 a true'],
    ['{{print (slice "é" 0 1) (slice "é" 1)}} {{printf "%q" (slice "é" 1)}}', 'é "\\xa9"'],
  ]);
  t.equal(
    render('{{range $k, $_ := .m}}{{$k}} {{end}}', { m: { '😀': 0, '\uff5e': 0, 9: 0, 10: 0 } }),
    '10 9 \uff5e 😀 ',
  );
});

t.test('a whole number prints as typed, and serves as an integer and as a float', async (t) => {
  gives(t, [
    ['{{.bytes}} {{.account}} {{print .bytes}}', '1000000 12345678901234567890 1000000'],
    ['{{printf "%d %[1]v %.0[1]f" .account}}', '12345678901234567890 '.repeat(3).trim()],
    ['{{printf "%05d %[1]x %.1[1]f %[1]T" .port}}', '02379 94b 2379.0 float64'],
    ['{{eq .port 2379}} {{eq .port 2379.0}} {{lt .ratio 1}} {{gt (len .keys) .one}}', 'true true true true'],
    ['{{eq .account 12345678901234567890}} {{eq .account 12345678901234567891}}', 'true false'],
    ['{{index .keys .one}} {{slice .keys .one}} {{range .one}}x{{end}} {{printf "%*s" .one ""}}', 'k2 [k2 k3] x  '],
    ['{{printf "%d" .ratio}} {{1e6}}', '%!d(float64=0.5) 1e+06'],
  ]);
});

t.test("the template's text keeps its offsets, and what an action prints leads to the action", async (t) => {
  const spans = (template) => spansOf(template, data).map(({ kind, offset, text }) => [kind, offset, text]);
  t.strictSame(spans('a {{- .name -}} b'), [
    ['source', 0, 'a'],
    ['pasted', 2, 'node1'],
    ['source', 16, 'b'],
  ]);
  t.strictSame(spans('{{/* nothing */}}'), [['source', 0, '']]);
});

t.test('only what the template asks for is read', async (t) => {
  const read = [];
  const variables = {};
  for (const name of ['a', 'b', 'request']) {
    Object.defineProperty(variables, name, { enumerable: true, get: () => read.push(name) });
  }
  const template = parse('{{if .}}{{len .}}{{end}}{{with $}}{{or .a .request}}{{end}}{{index . "c" | not}}');
  t.equal(joined(template.render(variables)), '31true');
  t.strictSame(read, ['a']);
  t.match(complaint('{{.constructor}}'), /is not set/);
  t.match(complaint('{{.keys.length}}', data), /asks for a key of a list/);
  t.equal(render('{{index . "__proto__" | not}}'), 'true');
});

t.test('a fault has a line, a column and a remedy', async (t) => {
  for (const [template, expected] of [
    ['a\r\n  {{.net.zome}}', '2:9: ".net.zome" is not set (Did you mean "zone"?)'],
    ['{{range .keys}}{{.port}}{{end}}', /^1:18: .* key of text .*write \$\.port/],
    ['{{.request.query.serial}}', /^1:17: .*The request did not send it/],
    ['docker ps --format {{.Image}}', /^1:22: .*To keep braces as text/],
    ['x {{index . "absent"}}', /^1:3: this value is null or not set/],
    ['{{html .nothing}}', /^1:3: this value is null or not set/],
    ['{{prinft "a"}}', '1:3: there is no function "prinft" (Did you mean "printf"?)'],
    ['{{.name | default "a"}}', /^1:11: .*Sprig and Helm.*Write or/],
    ['{{hostname}}', /^1:3: .*\{\{\.hostname\}\}.*Mustache/],
    ['{{#keys}}{{.}}{{/keys}}', /^1:3: .*Mustache/],
    ['{{if .name}}a{{endif}}', /^1:16: .*Write \{\{end\}\}/],
    ['{{.my-key}}', /^1:6: "-" cannot stand here .*index/],
    ['{{if .port == 1}}', /^1:12: .*no operators/],
    ['\n{{if .name}}\n{{range .keys}}{{end}}', /^2:1: this \{\{if\}\} is never closed/],
    ['a: {{.name}\nb: {{.port}}', /^1:4: this action is never closed/],
    ['{{"a}}', /^1:3: this text has no closing quote/],
    ['{{"\\d"}}', /^1:3: this text has an unknown escape/],
    ["{{eq .name 'ab'}}", /^1:12: single quotes/],
    ['a{{end}}', /^1:2: this \{\{end\}\} belongs to no/],
    ['{{break}}', /^1:1: .*outside any range/],
    ['{{$name := 1}}{{$nmae}}', '1:17: the variable $nmae is not declared (Did you mean "$name"?)'],
    ['{{define "peer"}}a{{end}}{{template "pear"}}', '1:26: there is no template "pear" (Did you mean "peer"?)'],
    ['{{not (eq .name 1)}}', /^1:8: text cannot be compared with a number/],
    ['{{not eq .name 1}}', /^1:3: not takes 1 argument, and is given 3 .*parentheses/],
    ['{{index .keys (len .keys)}}', /^1:3: position 3 is out of range: the length is 3/],
    ['{{range .name}}{{end}}', /^1:1: range cannot go through text/],
    ['{{call .name}}', /^1:3: text cannot be called/],
    ['{{slice "é" 1}}', /^1:1: this prints bytes that are not UTF-8/],
  ]) {
    t.match(complaint(template, data), expected, template);
  }
});

t.test('limits', async (t) => {
  const nested = (depth, inner) => `${'{{if 1}}'.repeat(depth)}${inner}${'{{end}}'.repeat(depth)}`;
  const grouped = (depth) => `{{$x := ${'(print '.repeat(depth)}1${')'.repeat(depth)}}}`;
  const large = '{{$s := printf "%1000000s" ""}}';
  for (const [template, expected] of [
    [nested(10_000, ''), /blocks are nested more than 100 deep/],
    [`{{print${' 1'.repeat(500_000)}}}`, /more than 500000 words/],
    [grouped(10_000), /parentheses are nested more than 100 deep/],
    [`{{define "r"}}${grouped(100)}{{template "r"}}{{end}}{{template "r"}}`, /nested more than 1000 deep/],
    [`{{define "r"}}${nested(99, '{{template "r"}}')}{{end}}{{template "r"}}`, /nested more than 1000 deep/],
    ['{{range 9223372036854775807}}{{end}}', /more than 2000000 steps/],
    [`${large}{{range 17}}{{$s}}{{end}}`, /gives more than 16 MiB/],
    ['{{$s := "a"}}{{range 99}}{{$s = print $s $s}}{{end}}', /grows beyond 16 MiB/],
    ['{{$s := "\\\\"}}{{range 99}}{{$s = js $s}}{{end}}', /too much data/],
    [`${large}{{range 100000}}{{if eq $s $s}}{{end}}{{end}}`, /too much data/],
    ['{{printf "%1000001d" 1}}', /width or precision is more than 1000000/],
    ['{{printf "%.*f" 99999999999 1.5}}', /width or precision is more than 1000000/],
  ]) {
    t.match(complaint(template), expected, template.slice(0, 60));
  }
  t.equal(render(`{{if 0}}${'{{else if 0}}'.repeat(10_000)}{{else}}last{{end}}`), 'last');
  const peers = Array.from({ length: 10_000 }, (_, index) => `https://node${index}.example.com:2380`);
  t.equal(
    render('{{$all := ""}}{{range .peers}}{{$all = printf "%s,%s" $all .}}{{end}}{{slice $all 1}}', { peers }),
    peers.join(),
  );
});
