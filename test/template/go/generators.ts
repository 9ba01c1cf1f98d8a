import fc from 'fast-check';

const oneOf = (words) => fc.constantFrom(...words.split(' '));
const spell = (...parts) =>
  fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(''));
const several = (part, minLength, maxLength, separator = ' ') =>
  fc.array(part, { minLength, maxLength }).map((all) => all.join(separator));
const maybe = (part) => fc.oneof(fc.constant(''), typeof part === 'string' ? fc.constant(part) : part);
const mostly = (usual, rare, weight = 8) => fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 });

export const anyText = fc.string({
  unit: fc.constantFrom(...'abZ09 %"\'\\`<>&=+~/\n\t\0\x07\x7f\u0085\u00a0é\u2028\ufeff\uff5e\ufffd😀\u{e0001}'),
  maxLength: 6,
});
/** Without the characters whose escapes differ on purpose when a client sends them. */
const label = fc.string({ unit: fc.constantFrom(...'abZ09 "\\<&=\n\té'), maxLength: 5 });
export const labels = fc.record({ host: label, rack: label }, { noNullPrototype: true });

const fraction = fc.integer({ min: -4000, max: 4000 }).map((count) => count / 4 + 0.125);
const scalar = fc.oneof(anyText, fraction, fc.integer({ min: -3, max: 9 }), fc.boolean());
const object = (value) => fc.dictionary(fc.oneof(oneOf('a b s'), anyText), value, { maxKeys: 4 });

export const data = fc.record({
  s: anyText,
  t: anyText,
  n: fc.integer({ min: -1, max: 3 }),
  f: fraction,
  b: fc.boolean(),
  z: fc.constant(null),
  l: fc.array(mostly(scalar, fc.constant(null)), { maxLength: 4 }),
  m: object(fc.oneof(scalar, fc.array(scalar, { maxLength: 2 }), object(scalar))),
});

export const directive = spell(
  '%',
  several(fc.constantFrom(...'+-# 0'), 0, 3, ''),
  maybe(oneOf('1 3 8 14 25')),
  maybe(oneOf('. .0 .1 .2 .5 .14 .30')),
  fc.constantFrom(...'vvvsqdxXobOcUeEfFgGtTzé'),
);

/** Go can be given a whole number as a float or as an integer, but not as both within one template. */
const alikeForAllNumbers = directive.filter((written) => !/[dboOxXcU]$/.test(written));

/** Formats with stars, indexes and things left out. */
export const oddFormat = several(oneOf('% % % % d s v 2 0 - . * [1] [2] [3] [0] [9] [ ] [x] a é'), 1, 8, '');

const numberLiteral = oneOf(
  "0 1 2 -1 +3 017 0o17 0x1F 0b101 1_000 1.5 -.5 1. 1e3 1e6 1e-7 0x1.8p1 2i 1+2i 'a' '\\n' 'é' '\\xff' 9223372036854775807",
);
const stringLiteral = fc.oneof(
  anyText.map(JSON.stringify),
  oneOf('`a\r\n}}` "\\x41\\101\\u00e9\\U0001F600" "\\xc3" ""'),
);
const stringPath = oneOf('$.s $.t $.request.query.host $.request.query.rack');
const otherPath = oneOf('$.n $.f $.b $.l $.m $.request.query . $x $y true false');

const grammar = fc.letrec((tie) => {
  const choose = (depthIdentifier, ...choices) => fc.oneof({ maxDepth: 3, depthIdentifier }, ...choices);
  const call = (...parts) => spell('(', ...parts, ')');
  const [text, value, body] = [tie('text'), tie('value'), tie('body')];
  const small = oneOf('0 0 1 1 2 3');
  const action = (...parts) =>
    spell(fc.constantFrom('{{', '{{ ', '{{- ', '{{-\n'), ...parts, fc.constantFrom('}}', ' }}', ' -}}', '\t -}}'));
  const pipeline = spell(value, mostly(fc.constant(''), oneOf('|print |not |html |len |println|js'), 3));
  const condition = spell(mostly(fc.constant(''), fc.constantFrom('$x := ', '$y = ', '$w := '), 3), pipeline);
  const ending = spell(maybe(spell(action('else'), body)), action('end'));
  const chain = (word) =>
    spell(action(`${word} `, condition), body, maybe(spell(action(`else ${word} `, condition), body)), ending);
  const jump = spell('{{if ', value, '}}', action(oneOf('break continue')), '{{end}}');
  const loop = spell(
    action(
      'range ',
      fc.constantFrom('', '$x := ', '$x, $y := ', '$y = ', '$x,$y = '),
      oneOf('$.l $.l $.m $.m $.request.query $.z 3 0'),
    ),
    body,
    maybe(jump),
    body,
    ending,
  );
  return {
    text: choose(
      'value',
      fc.oneof(stringPath, stringLiteral),
      call(oneOf('print println html js urlquery'), ' ', several(value, 0, 3)),
      call('printf "', alikeForAllNumbers, '" ', value),
      call(text, ' | printf "%s-%q" ', text),
      call('slice ', text, ' ', several(small, 0, 2)),
      call('index $.request.query ', oneOf('"host" "absent"')),
    ),
    value: choose(
      'value',
      fc.oneof(otherPath, otherPath, stringPath, numberLiteral),
      text,
      text,
      call(oneOf('and or'), ' ', several(value, 1, 3)),
      call('not ', value),
      call(oneOf('eq ne lt le gt ge'), ' ', text, ' ', text),
      call(oneOf('eq ne lt le gt ge'), ' ', fc.oneof(spell(small, ' (len ', text, ')'), spell('$.f ', fraction))),
      call('len ', fc.oneof(text, oneOf('$.l $.m'))),
      call('index ', fc.oneof(spell('$.m ', text), spell('$.l ', small), spell(text, ' 0'))),
      call('slice $.l ', several(small, 0, 3)),
      mostly(
        oneOf('$.z nil .a $.m.a ($.m).b $.absent $w'),
        call(oneOf('eq ne lt and not len index call printf'), ' ', several(value, 0, 3)),
        1,
      ),
    ),
    node: choose(
      'node',
      fc.oneof(fc.constantFrom('a', ' \n', ' b ', '}}', '\r\n\té'), action(pipeline)),
      action(pipeline),
      action(oneOf('$x $y'), fc.constantFrom(' := ', ' = ', ':='), pipeline),
      fc.constantFrom('{{/* a\n}} */}}', '{{- /* b */ -}}', '{{$x}}', '{{$y}}'),
      chain('if'),
      chain('with'),
      loop,
      action('template "d" ', pipeline),
    ),
    body: several(tie('node'), 0, 2, ''),
  };
});

export const template = spell(
  '{{$x := "x"}}{{$y := 2}}{{define "d"}}<{{print . $}}>{{end}}',
  several(grammar.node, 1, 2, ''),
);

/** Actions in any order, so that most nest wrongly. */
export const actionSoup = several(
  fc
    .constantFrom(
      ...'if 1|if 0|with 2|with $v := 0|range 2|range $v := 0|else|else if 1|else with 3|end|end|end|end'.split('|'),
      ...'break|continue|define "a"|define ""|block "a" 4|template "a"|template "a" 5|$v := 6|$v = 7|$v|print .'.split(
        '|',
      ),
    )
    .map((inside) => `{{${inside}}}${inside.length % 2 ? '' : 'x'}`),
  1,
  6,
  '',
);

/** Tokens in any order, with and without space between them. */
export const tokenSoup = spell(
  '{{$x := 1}}a {{',
  several(
    spell(oneOf('print print 1 .s .m .a . $ $x "q" `r` \'c\' ( ) ( ) | := = , - nil true /* */ }} {{ " é'), maybe(' ')),
    1,
    5,
    '',
  ),
  '}} b',
);

export const numberSoup = spell(
  '{{printf "%T %[1]v" ',
  maybe(oneOf('- +')),
  several(oneOf('0 0 1 7 9 0x 0X 0b 0o _ . e E p f i + -'), 1, 5, ''),
  '}}',
);

export const quoteSoup = fc
  .tuple(oneOf('" \' `'), several(oneOf('\\ \\ \\ a n x u U 0 00 3 8 e9 d800 0010ffff é " \' \n \r'), 0, 4, ''))
  .map(([mark, inside]) => `{{printf "%x" ${mark}${inside}${mark}}}`);
