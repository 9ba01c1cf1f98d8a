// Our verdict against that of Debian's ignition-validate (2.14 in Debian 12), which knows specs 3.0 to 3.3.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { isError } from '../../server/source/diagnostic.js';
import { needsDebian, unpackDebian } from '../support/debian.js';
import { holds } from '../support/property.js';
import { ignitionConfigs, oddUnit, oddUrl } from './arbitrary-configs.js';
import { diagnose } from './configs.js';

/** Errors that Ignition added after 2.14. */
const LATER_RULES = [
  ({ message }) => message.includes('is also written as a systemd unit'),
  // Newer Go takes only an IPv6 address, at the start of a host, between brackets.
  ({ message }, text) => message.includes('is not a valid URL') && /\/\/[^"/]*[^"/@]\[/.test(text),
];

t.test('ignition-validate', needsDebian(), async (t) => {
  const program = join(unpackDebian(['ignition']), 'usr/bin/ignition-validate');
  const verdicts = { accepted: 0, refused: 0 };
  const agree = (config) => {
    const text = JSON.stringify(config);
    const { status, stdout, error } = spawnSync(program, ['-'], { input: text, encoding: 'utf8' });
    assert.ifError(error);
    const errors = diagnose(text).filter(isError);
    if (status === 0) {
      assert.deepEqual(
        errors.filter((found) => !LATER_RULES.some((isLater) => isLater(found, text))),
        [],
      );
    } else {
      assert.ok(errors.length, `only Ignition refuses it: ${stdout}`);
    }
    verdicts[status === 0 ? 'accepted' : 'refused']++;
  };
  const ignition = { version: '3.3.0' };
  const withSource = (source) => ({ ignition, storage: { files: [{ path: '/a', contents: { source } }] } });
  const withUnit = (text) => ({ ignition, systemd: { units: [{ name: 'a.service', contents: `[Unit]\n${text}` }] } });

  await holds(t, 'configs', fc.property(ignitionConfigs(['3.0.0', '3.1.0', '3.2.0', '3.3.0']), agree), 600);
  await holds(t, 'URLs', fc.property(oddUrl.map(withSource), agree), 200);
  await holds(t, 'units', fc.property(oddUnit.map(withUnit), agree), 200);
  t.ok(verdicts.accepted > 200 && verdicts.refused > 200, `both verdicts are common: ${JSON.stringify(verdicts)}`);
});
