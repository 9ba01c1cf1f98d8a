import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { createAuthority, issueCertificate } from '../../server/pki/certificates.js';
import { contentsOf, element, membersOf, sequence, TAG } from '../../server/pki/der.js';
import { canonicalName, namesOf } from '../../server/pki/names.js';
import { readKeyPair, toPem } from '../../server/pki/pem-files.js';
import { dataDirectory, writeFiles } from '../support/data.js';
import { needs } from '../support/programs.js';
import { holds } from '../support/property.js';

const DAY_MS = 86_400_000;
const ca = await createAuthority({ commonName: 'CA', days: 30_000 });

holds(
  t,
  'elements of any length are read back',
  fc.property(fc.array(fc.oneof(fc.nat(300), fc.constantFrom(127, 128, 255, 256, 65_535, 65_536))), (lengths) => {
    const members = membersOf(sequence(...lengths.map((length) => element(TAG.octetString, Buffer.alloc(length)))));
    return members.map((member) => contentsOf(member).length).join() === lengths.join();
  }),
);

holds(
  t,
  'OpenSSL reads back any subject, names and dates, also past 2050',
  fc.asyncProperty(
    fc.string({ unit: 'grapheme', minLength: 1, maxLength: 15 }),
    fc.array(fc.oneof(fc.domain(), fc.ipV4(), fc.ipV6()).map(canonicalName).filter(Boolean), { maxLength: 40 }),
    fc.integer({ min: 1, max: 29_000 }),
    async (commonName, names, days) => {
      const [leaf] = (await issueCertificate(ca, { commonName, names, days, usages: ['server'] })).chain;
      return (
        leaf.checkIssued(ca.chain[0]) &&
        leaf.verify(ca.chain[0].publicKey) &&
        leaf.toLegacyObject().subject.CN === commonName &&
        namesOf(leaf).join() === names.join() &&
        Math.round((Date.parse(leaf.validTo) - Date.now()) / DAY_MS) === days
      );
    },
  ),
  100,
);

t.test('a CA that OpenSSL made signs too', needs({ openssl: 'apt-get install openssl' }), async (t) => {
  const cwd = dataDirectory(t);
  const openssl = (words) => String(execFileSync('openssl', words.split(' '), { cwd, stdio: 'pipe' }));
  for (const key of ['rsa:2048', 'ec -pkeyopt ec_paramgen_curve:P-384', 'ed25519']) {
    openssl(`req -x509 -nodes -newkey ${key} -subj /C=NL/O=Own/CN=ca -keyout ca.key -out ca.crt`);
    const own = readKeyPair(join(cwd, 'ca.crt'), join(cwd, 'ca.key'), '');
    const issued = issueCertificate(own, { commonName: 'leaf', usages: ['client'], days: 1 });
    if (key === 'ed25519') await t.rejects(issued, /neither RSA nor ECDSA/);
    else {
      writeFiles(cwd, { 'leaf.crt': toPem(await issued).cert });
      t.match(openssl('verify -purpose sslclient -CAfile ca.crt leaf.crt'), 'OK');
      t.match(openssl('x509 -in leaf.crt -noout -text'), 'Authority Key Identifier');
    }
  }
});
