import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { checkSyntax } from '../../server/ignition-config/build.js';
import { buildConfig, canRead, serializeConfig } from '../../server/ignition-config/index.js';
import { SPECS } from '../../server/ignition-config/versions.js';
import { attempt, Fault } from '../../server/source/diagnostic.js';
import { SourceFile } from '../../server/source/source-file.js';
import { holds } from '../support/property.js';
import { ignitionConfigs } from './arbitrary-configs.js';
import { complaints, diagnose, ignition, render } from './configs.js';

const storage = (name, ...entries) => ({ storage: { [name]: entries } });
const file = (fields) => storage('files', { path: '/a', ...fields });
const source = (url, fields = {}) => file({ contents: { source: url, ...fields } });
const partitions = (...all) => storage('disks', { device: '/dev/sda', partitions: all });
const luks = (fields) => storage('luks', { name: 'a', device: '/dev/sda', ...fields });
const units = (...all) => ({ systemd: { units: all } });
const unit = (contents) => units({ name: 'a.service', contents });
const old = (fields) => file({ filesystem: 'root', mode: 420, ...fields });

t.test('every spec is read and keeps its version', async (t) => {
  for (const version of SPECS) {
    const text = ignition(version, { passwd: { users: [{ name: 'core', sshAuthorizedKeys: ['k'] }] } });
    t.equal(serializeConfig(buildConfig(text)), text);
  }
  for (const version of ['3.7.0', '3.4', '3.4.0-experimental', '1', 3]) {
    t.match(complaints(ignition(version)), [/^c:1:24: .* is not a version/]);
  }
});

const ERRORS = [
  ['3.4.0', file({ path: 'a' }), /not absolute/],
  ['3.4.0', file({ path: '/a/../b' }), /shortest form/],
  ['3.4.0', file({ mode: 4096 }), /not a file mode/],
  ['3.4.0', file({ mode: '0644' }), /"mode" must be a whole number/],
  ['3.4.0', file({ overwrite: true }), /has no contents/],
  ['3.4.0', file({ user: { id: 0, name: 'a' } }), /together with "id"/],
  ['3.4.0', storage('files', null), /"path" is missing/],
  ['3.4.0', source('http://a b/'), /not a valid URL/],
  ['3.4.0', source('data:,a b'), /holds " " unescaped/],
  ['3.4.0', source('data:;base64,YQ'), /padded base64/],
  ['3.4.0', source('s3://b/k?versionId='), /versionId/],
  ['3.4.0', source('arn:aws:s3:::bucket'), /no S3 object/],
  ['3.3.0', source('arn:aws:s3:::bucket/key'), /too new/],
  ['3.1.0', source('gs://bucket/key'), /too new/],
  ['3.0.0', source('http://a', { verification: { hash: `sha256-${'0'.repeat(64)}` } }), /too new/],
  ['3.4.0', source('tftp://a/b', { httpHeaders: [{ name: 'a' }] }), /needs an http or https source/],
  ['3.4.0', { ignition: { config: { merge: [{}] } } }, /"source" is missing/],
  ['3.4.0', partitions({ number: 1 }, { number: 1 }), /already in "partitions"/],
  ['3.4.0', partitions({ number: 1, startMiB: 1, sizeMiB: 9 }, { number: 2, startMiB: 9, sizeMiB: 1 }), /overlaps/],
  ['3.4.0', partitions({ number: 1, shouldExist: false }, { label: 'a' }), /has no number/],
  ['3.4.0', storage('raid', { name: 'a', level: 'raid0', devices: ['/a'], spares: 1 }), /cannot have spares/],
  ['3.2.0', storage('filesystems', { device: '/a', format: 'none' }), /too new/],
  ['3.4.0', storage('filesystems', { device: '/a', format: 'vfat', label: 'éééééé' }), /too long for vfat/],
  ['3.5.0', luks({ clevis: { custom: { pin: 'pkcs11', config: '{}' } } }), /too new/],
  ['3.5.0', luks({ cex: { enabled: true }, clevis: { tpm2: true } }), /"cex" cannot be given/],
  ['3.4.0', luks({ clevis: { tang: [{ url: 'http://a', thumbprint: 't', advertisement: '{' }] } }), /not JSON/],
  ['3.3.0', storage('links', { path: '/a' }), /"target" is missing/],
  ['3.4.0', storage('links', { path: '/a', target: '/t' }, { path: '/a/b', target: '/t' }), /beneath the link "\/a"/],
  ['3.4.0', { ...file({ path: '/etc/systemd/system/a.service' }), ...unit('[A]') }, /also written as a systemd unit/],
  ['3.4.0', unit('[Service]\nExecStart=a\n  --flag\n'), /line 3 of "a.service" is no Name=value/],
  ['3.4.0', unit(`[Service]\nA=${'x'.repeat(2048)}`), /longer than 2048 bytes/],
  ['3.4.0', { kernelArguments: { shouldExist: ['a'], shouldNotExist: ['a'] } }, /already in "shouldExist"/],
  ['2.2.0', file({ mode: 420 }), /"filesystem" is missing/],
  ['2.2.0', old({ append: true, overwrite: true }), /"append" cannot be given/],
  ['2.0.0', old({ contents: { source: 'tftp://a/b' } }), /too new/],
  ['2.1.0', partitions({ number: 1, start: 100 }), /whole MiB/],
  ['2.3.0', storage('filesystems', { name: 'a' }), /"mount" is missing/],
  ['2.3.0', { networkd: { units: [{ name: 'a.conf' }] } }, /lacks a known ending/],
];

const WARNINGS = [
  ['3.6.0', file({ mode: 644 }), /decimal, and so means 01204/],
  ['3.5.0', file({ mode: 0o4755 }), /ignores the setuid/],
  ['3.4.0', source('data:,a', { compression: 'gzip' }), /not gzip/],
  ['3.4.0', source('data:,a', { verification: { hash: `sha256-${'0'.repeat(64)}` } }), /do not match the hash/],
  ['3.4.0', storage('links', { path: '/a', target: '/b', hard: true, user: { id: 1 } }), /hard link is ignored/],
  ['3.4.0', units({ name: 'a.service', enabled: true, contents: '[Install]\n' }), /no \[Install\]/],
  [
    '3.4.0',
    units({ name: 'a@.service', contents: '[A]' }, { name: 'a@1.service', enabled: true }),
    /"a@.service" has no/,
  ],
  ['3.4.0', { ignition: { proxy: { httpsProxy: 'http://a' } } }, /plain HTTP/],
  ['2.2.0', old({ filesystem: 'data' }), /no filesystem "data"/],
];

const SOUND = [
  ['3.6.0', file({ mode: 0o4755 })],
  ['3.6.0', luks({ clevis: { custom: { pin: 'pkcs11', config: '{}' } } })],
  ['3.4.0', source('https://u:p@[fd00::1]:8443/a b?c#d')],
  [
    '3.4.0',
    source('data:,%61', {
      verification: { hash: 'sha256-ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb' },
    }),
  ],
  ['3.4.0', unit('# a\n[Service]\r\nExecStart=a \\\n  --flag\n; b\n')],
  ['2.2.0', old({ path: '/a/../b/', contents: { source: 'oem:///a' } })],
];

t.test('rules', async (t) => {
  for (const [severity, cases] of Object.entries({ error: ERRORS, warning: WARNINGS })) {
    for (const [version, config, message] of cases) {
      const found = diagnose(ignition(version, config));
      t.match([found.length, found[0]], [1, { severity, message }], `${version} ${message}`);
    }
  }
  for (const [version, config] of SOUND) t.strictSame(complaints(ignition(version, config)), []);
});

t.test('names match in any letter case, and what Ignition would ignore is left out', async (t) => {
  const text = `{ "Ignition": {"version": "3.2.0"}, // why\r
  "PASSWD": {"users": [{"name": "a", "shel": "x", "uid": null},]},
  "kernelArguments": {"shouldExist": ["a"]} }`;
  const { config, warnings } = buildConfig(`\ufeff${text}`);
  t.strictSame(config, { ignition: { version: '3.2.0' }, passwd: { users: [{ name: 'a' }] } });
  t.match(warnings.slice(2), [
    { line: 2, column: 38, hint: 'Did you mean "shell"?' },
    { line: 3, column: 3, hint: 'Write version 3.3.0 or later.' },
  ]);
  t.match(diagnose(text, { strict: true }), Array(4).fill({ severity: 'error' }));
  t.match(complaints(ignition('3.4.0', { passwd: {}, Passwd: {} })), [/given twice/]);
});

t.test('no message repeats a key or a URL', async (t) => {
  const passwd = { users: [{ name: 'a', sshAuthorizedKeys: ['a secret', 'a secret'] }] };
  const found = diagnose(ignition('3.4.0', { passwd, ...source('http://u:secret@a b') }));
  t.equal(found.length, 2);
  t.notMatch(JSON.stringify(found), /secret/);
});

t.test("a JSON template's values stay text", async (t) => {
  const template = '{"ignition": {"version": "3.4.0"},\n"passwd": {"users": [{"name": "{{name}}", "uid": {{uid}} }]}}';
  const { config } = buildConfig(render(template, { name: '", "uid": 0', uid: '7' }), { format: 'ignition' });
  t.strictSame(config.passwd.users, [{ name: '", "uid": 0', uid: 7 }]);
  t.strictSame(complaints(render(template, { name: 'a\nb', uid: 'x' })), ['t:2:50: "uid" must be a whole number']);
});

t.test('a flood of errors is cut short', async (t) => {
  t.equal(diagnose(ignition('3.4.0', { storage: { files: Array(5000).fill(1) } })).length, 100);
});

t.test('checkSyntax asks only that a file parses', async (t) => {
  const check = (text, format) => attempt(() => checkSyntax(new SourceFile('c', text), format))?.message;
  t.equal(check('{"a": 1}', 'ignition'), undefined);
  t.equal(check('a: 1', 'butane'), undefined);
  t.match(check('{"ignition": {', 'butane'), /closing } is missing/);
  t.match(check('a: "b', 'butane'), /never closed/);
  for (const format of ['ignition', 'butane']) t.match(check(' \n', format), /empty/);
});

t.test('canRead', async (t) => {
  t.ok(canRead('3.4.0', '3.4.0') && canRead('3.10.0', '3.6.0') && canRead('3.0.0', '2.3.0'));
  t.notOk(canRead('3.3.0', '3.4.0') || canRead('2.2.0', '3.0.0'));
});

holds(
  t,
  'what is built builds again to the same',
  fc.property(ignitionConfigs(SPECS), (config) => {
    const built = attempt(() => buildConfig(JSON.stringify(config)));
    if (built instanceof Fault) assert.ok(built.diagnostics.every(({ line, hint }) => line && hint));
    else assert.deepEqual(buildConfig(serializeConfig(built)).config, built.config);
  }),
);
