import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import {
  allowsLogin,
  buildConfig,
  embeddedSshKeys,
  emptyConfig,
  mergeConfigs,
  serializeConfig,
  withSshKeys,
} from '../../server/ignition-config/index.js';
import { attempt, Fault, headline } from '../../server/source/diagnostic.js';
import { holds } from '../support/property.js';
import { ignitionConfigs } from './arbitrary-configs.js';
import { butane, diagnosticsOf, ignition } from './configs.js';

const build = (sections, version = '3.4.0') => buildConfig(ignition(version, sections));
const merged = (parent, child) => mergeConfigs(build(parent), build(child)).config;
const files = (...all) => ({ storage: { files: all } });
const core = (...sshAuthorizedKeys) => ({ name: 'core', sshAuthorizedKeys });

t.test('entries merge by their identity, and some lists append', async (t) => {
  const [one, two] = [{ source: 'data:,1' }, { source: 'data:,2' }];
  t.strictSame(
    merged(
      files({ path: '/a', mode: 420, contents: one, append: [one] }, { path: '/b' }),
      files({ path: '/c' }, { path: '/a', mode: 0, append: [one, two] }),
    ).storage.files,
    [{ path: '/a', mode: 0, contents: one, append: [one, one, two] }, { path: '/b' }, { path: '/c' }],
  );
  const disk = (...partitions) => ({ storage: { disks: [{ device: '/dev/a', partitions }] } });
  t.strictSame(
    merged(disk({ number: 1, label: 'a' }, { label: 'b' }), disk({ number: 1, label: 'c' }, { label: 'b', sizeMiB: 1 }))
      .storage,
    disk({ number: 1, label: 'c' }, { label: 'b', sizeMiB: 1 }).storage,
  );
});

t.test("the child's entry displaces one in a rival list", async (t) => {
  const links = [{ path: '/a', target: '/t' }];
  t.strictSame(merged(files({ path: '/a' }), { storage: { links } }).storage, { links });
  t.strictSame(
    merged({ kernelArguments: { shouldExist: ['a', 'b'] } }, { kernelArguments: { shouldNotExist: ['a'] } })
      .kernelArguments,
    { shouldExist: ['b'], shouldNotExist: ['a'] },
  );
});

t.test('a header with no value removes that of the parent', async (t) => {
  const fetching = (...httpHeaders) => files({ path: '/a', contents: { source: 'http://a', httpHeaders } });
  const kept = { name: 'b', value: '2' };
  t.strictSame(
    merged(fetching({ name: 'a', value: '1' }, kept), fetching({ name: 'a' })).storage,
    fetching(kept).storage,
  );
});

t.test('the newer version wins, and what the older ignored stays ignored', async (t) => {
  const older = build({ ...files({ path: '/a', mode: 0o4755 }), kernelArguments: { shouldExist: ['a'] } }, '3.2.0');
  const expected = { ignition: { version: '3.6.0' }, ...files({ path: '/a', mode: 0o755 }) };
  t.strictSame(mergeConfigs(older, emptyConfig('3.6.0')).config, expected);
  t.strictSame(mergeConfigs(emptyConfig('3.6.0'), older).config, expected);
  t.equal(mergeConfigs(older, emptyConfig('3.6.0')).warnings.length, 2);
});

t.test('an error that only the merge has names the line that was written', async (t) => {
  const parent = buildConfig(butane('storage:\n  files:\n    - path: /x\n    - path: /a/b\n'), { name: 'base.bu' });
  const child = buildConfig(butane('storage:\n  links:\n    - {path: /a, target: /t}\n', 'fcos 1.4.0'));
  t.strictSame(diagnosticsOf(() => mergeConfigs(child, parent)).map(headline), [
    'base.bu:6:13: "/a/b" lies beneath the link "/a"',
  ]);
});

t.test('inline contents do not inherit compression', async (t) => {
  const parent = build(files({ path: '/a', contents: { source: 'http://a', compression: 'gzip' } }));
  const child = buildConfig(butane('storage: {files: [{path: /a, contents: {inline: x}}]}'));
  t.strictSame(mergeConfigs(parent, child).config.storage.files[0].contents, { source: 'data:,x', compression: '' });
});

t.test('spec 2 appends, and does not mix with spec 3', async (t) => {
  const units = (...all) => ({ systemd: { units: all } });
  const [first, second] = [
    { name: 'a.service', enable: true },
    { name: 'a.service', mask: true },
  ];
  t.strictSame(mergeConfigs(build(units(first), '2.2.0'), build(units(second), '2.1.0')).config, {
    ignition: { version: '2.2.0' },
    ...units(first, second),
  });
  t.throws(() => mergeConfigs(emptyConfig('2.2.0'), build({})), /config:1:24: a config of spec 3.4.0 cannot be merged/);
});

t.test("SSH keys follow the config's own, once each", async (t) => {
  for (const version of ['2.0.0', '2.3.0', '3.0.0', '3.6.0']) {
    const own = build({ passwd: { users: [core('a', 'b'), { name: 'other' }] } }, version);
    const { config } = withSshKeys(own, ['c', 'a', 'c']);
    t.strictSame(config, { ignition: { version }, passwd: { users: [core('a', 'b', 'c'), { name: 'other' }] } });
    t.strictSame(withSshKeys(emptyConfig(version), ['a']).config.passwd, { users: [core('a')] });
    t.strictSame(own.config.passwd.users[0], core('a', 'b'), 'the original is as it was');
  }
  const twice = build({ passwd: { users: [core('a'), { name: 'core' }] } }, '2.2.0');
  t.strictSame(withSshKeys(twice, ['b']).config.passwd.users, [core('a'), core('a', 'b')]);
});

t.test('keys and snippets that "replace" would discard get a warning', async (t) => {
  const replacing = build({ ignition: { config: { replace: { source: 'http://a' } } } });
  t.match(withSshKeys(replacing, ['a']).warnings, [{ message: /discard .* SSH keys/, line: 1 }]);
  t.match(mergeConfigs(build({}), replacing).warnings, [{ message: /discard/, line: 1 }]);
});

t.test('embedded keys keep their places through a merge', async (t) => {
  const own = buildConfig(butane('passwd:\n  users:\n    - name: core\n      ssh_authorized_keys: [a, b]\n'));
  t.strictSame(
    embeddedSshKeys(withSshKeys(own, ['c', 'b'])).map(({ key, location }) => [key, location?.line, location?.column]),
    [
      ['a', 6, 29],
      ['b', 6, 32],
      ['c', undefined, undefined],
    ],
  );
});

t.test('allowsLogin', async (t) => {
  const user = (fields) => ({ passwd: { users: [{ name: 'a', ...fields }] } });
  const open = [
    user({ sshAuthorizedKeys: ['k'] }),
    user({ passwordHash: '$6$a' }),
    files({ path: '/home/core/.ssh/authorized_keys.d/ops' }),
    { ignition: { config: { merge: [{ source: 'http://a' }] } } },
  ];
  const shut = [
    {},
    user({ passwordHash: '*' }),
    user({ sshAuthorizedKeys: [''] }),
    { ignition: { config: { replace: {} } } },
  ];
  for (const sections of open) t.ok(allowsLogin(build(sections)));
  for (const sections of shut) t.notOk(allowsLogin(build(sections)));
});

const builtConfigs = ignitionConfigs(['3.0.0', '3.2.0', '3.4.0', '3.6.0'])
  .map((config) => attempt(() => buildConfig(JSON.stringify(config))))
  .filter((built) => !(built instanceof Fault));

const isFrozen = (value) =>
  typeof value !== 'object' || (Object.isFrozen(value) && Object.values(value).every(isFrozen));

holds(
  t,
  'a merge is a frozen, valid config, or a Fault with a place',
  fc.property(builtConfigs, builtConfigs, (parent, child) => {
    const result = attempt(() => withSshKeys(mergeConfigs(parent, child), ['k']));
    if (result instanceof Fault) return assert.ok(result.diagnostics.every(({ line }) => line));
    assert.ok(isFrozen(result.config));
    assert.deepEqual(buildConfig(serializeConfig(result)).config, result.config);
  }),
);

holds(
  t,
  'an empty config changes nothing',
  fc.property(builtConfigs, (built) => {
    assert.deepEqual(mergeConfigs(emptyConfig(built.version), built).config, built.config);
  }),
);
