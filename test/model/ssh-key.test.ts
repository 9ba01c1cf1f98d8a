import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { isPublicKey, keysInFile } from '../../server/model/ssh-key.js';
import { SourceFile } from '../../server/source/source-file.js';
import { dataDirectory, newSshKey } from '../support/data.js';
import { needs } from '../support/programs.js';
import { holds } from '../support/property.js';

const key = newSshKey('ops');

t.test("ssh-keygen's keys", needs({ 'ssh-keygen': 'apt-get install openssh-client' }), async (t) => {
  const folder = dataDirectory(t);
  for (const type of ['ed25519', 'rsa', 'ecdsa']) {
    const path = join(folder, type);
    execFileSync('ssh-keygen', ['-q', '-t', type, '-N', '', '-f', path]);
    t.ok(isPublicKey(readFileSync(`${path}.pub`, 'utf8').trim()), type);
    t.throws(() => keysInFile(new SourceFile('id', readFileSync(path, 'utf8'))), {
      message: 'id:1:1: this is a private key',
    });
  }
});

t.test('options and comments', async (t) => {
  t.ok(isPublicKey(`from="192.0.2.0/24",command="echo \\"a b\\"" ${key} and more`));
  t.ok(isPublicKey(key.replace(' ops', '')));
  t.notOk(isPublicKey(`${key}\n${key}`), 'two lines');
  t.notOk(isPublicKey(`# ${key}`), 'commented out');
  t.notOk(isPublicKey(key.replace('ssh-ed25519', 'ssh-rsa')), 'mislabelled');
  t.strictSame(keysInFile(new SourceFile('keys', `# team\r\n\r\n${key}\r\n  ${key}2`)), [key, `${key}2`]);
});

holds(
  t,
  'a key that lost characters in a paste is refused',
  fc.property(fc.integer({ min: 0, max: 67 }), fc.integer({ min: 1, max: 20 }), (from, lost) => {
    const [type, blob] = key.split(' ');
    assert.equal(isPublicKey(`${type} ${blob.slice(0, from)}${blob.slice(from + lost)} ops`), false);
  }),
);
