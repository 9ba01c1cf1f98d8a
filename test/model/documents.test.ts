import { readFileSync } from 'node:fs';
import t from 'tap';
import { parseGroup } from '../../server/model/group.js';
import { parseProfile } from '../../server/model/profile.js';
import { jsonSchemas } from '../../server/model/schemas.js';
import { attempt, Fault, formatDiagnostic } from '../../server/source/diagnostic.js';
import { SourceFile } from '../../server/source/source-file.js';
import { ROOT } from '../support/firesteel.js';

const source = (value) => new SourceFile('x.json', typeof value === 'string' ? value : JSON.stringify(value));
const said = (diagnostics) => diagnostics.map(formatDiagnostic).join('\n');

function refusal(parse, value) {
  const result = attempt(() => parse(source(value)));
  return result instanceof Fault ? said(result.diagnostics) : 'accepted';
}

t.test('a group as people type it', async (t) => {
  const group = parseGroup(
    source({
      PROFILE: 'p',
      Selector: { MAC: '52-54-00-AA-00-01', rack: 7, Region: 'eu' },
      kernel_args: 'quiet',
      metadata: null,
    }),
  );
  t.has(group, { id: 'x', profile: 'p', kernelArgs: ['quiet'], fault: undefined });
  t.equal(group.selector.text, 'Region=eu,mac=52:54:00:aa:00:01,rack=7');
  t.strictSame(group.warnings, []);
});

t.test('a group that would match machines it was not meant for is refused', async (t) => {
  const mac = '52:54:00:aa:00:01';
  for (const name of ['selectors', 'selecter', 'slector', 'Select', 'match', 'labels']) {
    t.match(
      refusal(parseGroup, { profile: 'p', [name]: { mac } }),
      /^x.json:1:16: unknown field.*\n.*Did you mean "selector"/,
      name,
    );
  }
  t.match(refusal(parseGroup, { profile: 'p', mac }), /Write it as "selector"/);
  for (const name of ['mca', 'macs', 'mac_address']) {
    t.match(refusal(parseGroup, { profile: 'p', selector: { [name]: mac } }), /Did you mean "mac"/, name);
  }
  t.match(refusal(parseGroup, { profile: 'p', selector: { serail: 'A1' } }), /Did you mean "serial"/);
  t.match(
    refusal(parseGroup, { profile: 'p', selector: { mac: '52:54:00:aa:00' } }),
    /x.json:1:34: .* is not a MAC address/,
  );
  t.match(refusal(parseGroup, { profile: 'p', selector: { mac: '' } }), /is not a MAC address/);
  t.match(refusal(parseGroup, { profile: 'p', selector: { mac: [] } }), /is empty/);
  t.match(refusal(parseGroup, { profile: 'p', selector: { mac: null } }), /wrong type/);
  t.match(refusal(parseGroup, { profile: 'p', selector: mac }), /"selector" has the wrong type/);
  t.match(
    refusal(parseGroup, { profile: 'p', selector: { cidr: '192.0.2.7/24' } }),
    /Write 192.0.2.0\/24 for the network/,
  );
  t.match(refusal(parseGroup, { profile: 'p', selector: { mac }, SELECTOR: {} }), /"selector" is given twice/);
  t.match(refusal(parseGroup, '{"profile":"p","selector":{"__proto__":"x"}}'), /"__proto__" cannot be a label/);
  t.match(refusal(parseGroup, [{ profile: 'p' }]), /the file has the wrong type/);
  t.equal(refusal(parseGroup, { profile: 'p', selector: { bmc_mac: mac, max: '3' } }), 'accepted');
});

t.test('a group with a readable selector and another fault keeps its machines', async (t) => {
  const group = parseGroup(source({ profil: 'p', selector: { os: 'installed' } }));
  t.equal(group.selector.text, 'os=installed');
  t.match(group.fault.message, /"profile" is missing/);
  t.match(said(group.warnings), /Did you mean "profile"/);
});

t.test('profiles', async (t) => {
  t.strictSame(parseProfile(source({ os: { Name: 'flatcar' } })).os, {
    name: 'flatcar',
    channel: 'stable',
    version: 'current',
  });
  t.match(
    said(parseProfile(source({ boot: { kernal: 'k' }, ignitionId: 'a' })).warnings),
    /"kernel"\?.*"ignition_id"\?/s,
  );
  t.match(refusal(parseProfile, { os: { name: 'flatcat' } }), /Did you mean "flatcar"/);
  t.match(refusal(parseProfile, { os: { name: 'fedora-coreos', channel: 'beta' } }), /stable, testing, next/);
  t.match(
    refusal(parseProfile, { os: { name: 'flatcar', version: '../x' } }),
    /"os.version" must be "current" or a release/,
  );
  t.match(refusal(parseProfile, { boot: { args: [1] } }), /x.json:1:18: "boot.args" has the wrong type/);
});

t.test('arguments that iPXE would run or drop', async (t) => {
  const errors = (arg) => parseProfile(source({ boot: { args: [arg] } })).scriptErrors;
  for (const arg of [';', 'a || shell', 'a\t&& b', '#x', 'a #b', 'a\nshell', 'a\\', 'a\0'])
    t.equal(errors(arg).length, 1, JSON.stringify(arg));
  for (const arg of ['a;b', 'url=http://h/?a&&b#c', 'x=${mac:hexhyp}', 'quiet\n'])
    t.strictSame(errors(arg), [], JSON.stringify(arg));
});

t.test('schemas/ is up to date (npm run schemas)', async (t) => {
  for (const [name, schema] of Object.entries(jsonSchemas())) {
    t.strictSame(JSON.parse(readFileSync(`${ROOT}schemas/${name}`, 'utf8')), JSON.parse(JSON.stringify(schema)), name);
  }
});
