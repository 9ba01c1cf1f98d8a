import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import t from 'tap';
import { bootPlan } from '../../server/boot/boot-plan.js';
import { grubConfig } from '../../server/boot/grub.js';
import { firstGrubConfig, grubQuestionIn, LEAVING_GRUB_CONFIG } from '../../server/boot/grub-first-config.js';
import { parseGroup } from '../../server/model/group.js';
import { parseProfile } from '../../server/model/profile.js';
import { attempt, Fault } from '../../server/source/diagnostic.js';
import { SourceFile } from '../../server/source/source-file.js';
import { needs } from '../support/programs.js';
import { holds } from '../support/property.js';

const MAC = '52:54:00:a1:9c:ae';
const OVER_TFTP = { tftpServer: '192.0.2.1' };
const WHERE = { address: '192.0.2.50', serverAddress: '192.0.2.1', httpPort: 8080 };
const group = parseGroup(new SourceFile('groups/g.json', '{ "profile": "p" }'));

function configOf(boot, labels = {}, more = {}) {
  const profile = parseProfile(new SourceFile('profiles/p.json', JSON.stringify({ boot: { kernel: '/k', ...boot } })));
  const request = { labels: new Map(Object.entries(labels)), origin: () => 'http://192.0.2.1:8080', ...more };
  return grubConfig(bootPlan(group, profile, undefined), request, profile);
}

/** The words of a command, as GRUB reads double quotes. A variable becomes `<name>`. */
function wordsOf(command, config) {
  const line = new RegExp(`^ *${command} ([^\n]*)`, 'm').exec(config)[1];
  assert.match(line, /^(?:"(?:[^"\\$]|\\["\\$]|\$\{\w+\})*"(?: |$))+$/);
  return [...line.matchAll(/"((?:[^"\\]|\\.)*)"/g)].map(([, word]) =>
    word.replace(/\\(.)|\$\{(\w+)\}/g, (_, escaped, name) => escaped ?? `<${name}>`),
  );
}
const argsOf = (args, labels) => wordsOf('linux', configOf({ args }, labels)).slice(1);

t.test('files are named as GRUB names them', async (t) => {
  for (const [kernel, overHttp, overTftp = overHttp] of [
    ['/assets/a%20b?v=1', '(http,192.0.2.1:8080)/assets/a%20b?v=1', '(tftp,192.0.2.1)/assets/a b'],
    ['assets/k', '(http,192.0.2.1:8080)/assets/k', '(tftp,192.0.2.1)/assets/k'],
    ['http://192.0.2.1:8080/assets/k', '(http,192.0.2.1:8080)/assets/k', '(tftp,192.0.2.1)/assets/k'],
    ['HTTP://example.com/k?from=ftp://x', '(http,example.com)/k?from=ftp://x'],
    ['tftp://${next-server}/k', '(tftp,<net_default_server>)/k'],
    ['(http;example.com:8080)/k', '(http;example.com:8080)/k'],
  ]) {
    t.strictSame(wordsOf('linux', configOf({ kernel })), [overHttp]);
    t.strictSame(wordsOf('linux', configOf({ kernel }, {}, OVER_TFTP)), [overTftp]);
  }
  t.strictSame(wordsOf('initrd', configOf({ initrd: ['--name main /i', '/x'] }, {}, OVER_TFTP)), [
    '(tftp,192.0.2.1)/i',
    '(tftp,192.0.2.1)/x',
  ]);
});

t.test("iPXE's variables are filled in or translated, and GRUB's are kept", async (t) => {
  const args = ['a=${net0/mac:hexhyp}', 'b=${uuid}', 'c=${serial:hexraw}', 'd=${buildarch}', 'e=${ip}'];
  t.strictSame(argsOf(args, { mac: MAC, uuid: 'u $v', serial: 'AB', arch: 'arm64' }), [
    'a=52-54-00-a1-9c-ae',
    'b=u%20%24v',
    'c=4142',
    'd=arm64',
    'e=<net_default_ip>',
  ]);
  t.strictSame(argsOf(args), ['a=<net_default_mac>', 'b=', 'c=', 'd=<grub_cpu>', 'e=<net_default_ip>']);
  t.strictSame(argsOf(['$net_default_mac/${grub_cpu}/$other']), ['<net_default_mac>/<grub_cpu>/$other']);
});

t.test('what GRUB cannot do is a fault, and never a different boot', async (t) => {
  for (const [boot, message] of [
    [{ kernel: 'https://example.com/k' }, /cannot fetch .* over https/],
    [{ args: ['a=${product}'] }, /nothing like iPXE's \$\{product\}/],
    [{ args: ["a='b'"] }, /backslash/],
    [{ args: ['a=b\\x20c'] }, /backslash/],
    [{ initrd: ['/x /etc/x'] }, /cannot pack/],
  ]) {
    t.throws(() => configOf(boot), { name: 'Fault', message });
  }
});

const nasty = (unit) =>
  fc.string({ unit: fc.oneof(fc.constantFrom(...unit), fc.string({ unit: 'binary', maxLength: 1 })) });
const anyText = nasty('"\'\\${}; \n#&|<>()*=/');
const anyLabels = fc.record({ uuid: anyText, serial: anyText, hostname: anyText, arch: anyText });
const LABELLED = ['a=${uuid}', 'b=${serial}', 'c=${hostname:uristring}', 'd=${buildarch}'];

holds(
  t,
  "a request's text stays inside its argument",
  fc.property(anyLabels, (labels) => {
    const values = argsOf(LABELLED, labels).map((word) => decodeURIComponent(/^\w=([\w.%-]*)$/.exec(word)[1]));
    assert.deepEqual(values, [labels.uuid, labels.serial, labels.hostname, labels.arch]);
  }),
);

holds(
  t,
  'an argument reaches GRUB as it was written, or is refused',
  fc.property(fc.array(nasty("'\\$};#&|<>()*=").map((text) => `a=${text.replace(/[\s"{]/g, '')}`)), (args) => {
    const words = attempt(() => argsOf(args));
    if (words instanceof Fault) assert.match(args.join(), /['\\\p{Cc}]/u);
    else assert.deepEqual(words, args);
  }),
);

holds(
  t,
  'any serial number survives the name that GRUB asks for',
  fc.property(anyText, (serial) => {
    const { labels } = grubQuestionIn(`/grub/machine?mac=${MAC}&hostname=a=b&serial=${serial}`).request(WHERE);
    assert.deepEqual(Object.fromEntries(labels), { mac: MAC, hostname: 'a=b', serial });
  }),
);

t.test(
  "GRUB's own checker accepts each config",
  needs({ 'grub-script-check': 'apt-get install grub-common' }),
  async (t) => {
    const check = (input) => spawnSync('grub-script-check', { input }).status;
    const boot = { initrd: ['/i', '/x'], args: [...LABELLED, 'e=$f;{g}', 'h="i j'] };
    const configs = [
      ...['192.0.2.1', 'fd77::1', '0.0.0.0'].map(firstGrubConfig),
      LEAVING_GRUB_CONFIG,
      configOf({}),
      ...fc
        .sample(anyLabels, { seed: 1, numRuns: 10 })
        .flatMap((labels) => [configOf(boot, labels), configOf(boot, labels, OVER_TFTP)]),
    ];
    t.strictSame(configs.filter(check), []);
    t.equal(check(configOf({}).replace('done', '')), 1, 'and refuses a broken one');
  },
);
