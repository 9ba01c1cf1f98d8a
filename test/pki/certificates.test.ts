import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { createAuthority, issueCertificate } from '../../server/pki/certificates.js';
import { canonicalName, namesOf, parseNames } from '../../server/pki/names.js';
import { readKeyPair, toPem } from '../../server/pki/pem-files.js';
import { makeTls } from '../grpc/setup.js';
import { dataDirectory, writeFiles } from '../support/data.js';
import { needs } from '../support/programs.js';
import { holds } from '../support/property.js';

const DAY_MS = 86_400_000;
const lasting = await createAuthority({ commonName: 'CA', days: 40_000 });

t.test(
  'OpenSSL accepts each certificate for its own use alone',
  needs({ openssl: 'apt-get install openssl' }),
  async (t) => {
    for (const keyType of ['ecdsa', 'rsa']) {
      const cwd = await makeTls({ keyType });
      const verify = (words) =>
        String(
          execFileSync('openssl', `verify -x509_strict -CAfile ca.crt ${words}`.split(' '), { cwd, stdio: 'pipe' }),
        );
      t.match(verify('-purpose sslserver -verify_ip 127.0.0.1 -verify_hostname localhost server.crt'), 'OK');
      t.match(verify('-purpose sslclient client.crt'), 'OK');
      t.throws(() => verify('-purpose sslclient server.crt'), /purpose/);
      t.throws(() => verify('-purpose sslserver client.crt'), /purpose/);
    }
  },
);

t.test('a CA that OpenSSL made signs leaves', needs({ openssl: 'apt-get install openssl' }), async (t) => {
  const cwd = dataDirectory(t, { config: '[req]\ndistinguished_name=dn\nstring_mask=default\nutf8=yes\n[dn]\n' });
  const openssl = (words) => String(execFileSync('openssl', words.split(' '), { cwd, stdio: 'pipe' }));
  async function leafOf(kind) {
    openssl(`req -x509 -config config -nodes -days 2 -subj /C=SE/O=Å+OU=中/CN=old -keyout ca.key -out ca.crt ${kind}`);
    const ca = readKeyPair(join(cwd, 'ca.crt'), join(cwd, 'ca.key'), '');
    const leaf = await issueCertificate(ca, { commonName: 'leaf', usages: ['client'], days: 1 });
    writeFiles(cwd, { 'leaf.crt': toPem(leaf).cert });
    t.match(openssl('verify -CAfile ca.crt leaf.crt'), 'OK');
    t.equal(leaf.chain[0].issuer, ca.chain[0].subject);
    return openssl('x509 -in leaf.crt -noout -text');
  }
  const ownId = '-addext basicConstraints=critical,CA:true -addext subjectKeyIdentifier=0102030405';
  t.match(await leafOf(`-newkey ec -pkeyopt ec_paramgen_curve:P-384 ${ownId}`), /Authority Key.*\s+01:02:03:04:05\n/);
  const noId = '-addext basicConstraints=critical,CA:true -addext subjectKeyIdentifier=none';
  t.notMatch(await leafOf(`-newkey rsa:2048 ${noId} -addext authorityKeyIdentifier=none`), 'Authority Key');
  await t.rejects(leafOf('-newkey ed25519'), /neither RSA nor ECDSA/);
});

holds(
  t,
  'OpenSSL reads back any name and end, also past 2049',
  fc.asyncProperty(
    fc.stringMatching(/^[a-zé中😀]{1,64}$/u),
    fc.array(fc.oneof(fc.domain(), fc.ipV4(), fc.ipV6()).map(canonicalName).filter(Boolean), { maxLength: 20 }),
    fc.integer({ min: 1, max: 30_000 }),
    async (commonName, names, days) => {
      const start = Date.now();
      const [certificate] = (await issueCertificate(lasting, { commonName, names, days, usages: ['server'] })).chain;
      assert.ok(certificate.verify(lasting.chain[0].publicKey));
      assert.deepEqual([certificate.toLegacyObject().subject.CN, namesOf(certificate)], [commonName, names]);
      assert.equal(Math.round((Date.parse(certificate.validTo) - start) / DAY_MS), days);
    },
  ),
);

t.test('a leaf has its subject and names as given, and ends with its CA', async (t) => {
  const ca = await createAuthority({ commonName: 'CA', days: 10 });
  const names = ['*.example.com', '192.0.2.1', '2001:db8::1', '::1', '::ffff:c000:201'];
  const options = { commonName: '#a,O=b', organizations: ['system:nodes'], usages: ['client'], names, days: 100 };
  const { chain, key } = await issueCertificate(ca, options);
  t.strictSame({ ...chain[0].toLegacyObject().subject }, { O: 'system:nodes', CN: '#a,O=b' });
  t.strictSame(namesOf(chain[0]), names);
  t.equal(chain[0].validTo, ca.chain[0].validTo);
  t.equal(key.asymmetricKeyDetails.namedCurve, 'prime256v1');
  t.strictSame([ca.chain[0].ca, chain[0].ca], [true, false]);
});

t.test('names', async (t) => {
  t.strictSame(parseNames('SAN=DNS.1:Boot.Example.com.,IP.1:192.0.2.1, IP:2001:DB8:0::1,[::1],bücher.example'), [
    'boot.example.com',
    '192.0.2.1',
    '2001:db8::1',
    '::1',
    'xn--bcher-kva.example',
  ]);
  for (const bad of ['', 'a b', 'a:8081', 'https://a', 'a/b', '10.1', '192.0.2.256', '192.0.2.0/24', 'a..b', 'URI:x']) {
    t.throws(() => parseNames(bad), /neither a DNS name nor an IP address/, bad);
  }
});

holds(
  t,
  'a canonical name is its own canonical form',
  fc.property(fc.oneof(fc.string(), fc.domain(), fc.ipV4(), fc.ipV6()), (text) => {
    const name = canonicalName(text);
    return name === undefined || (/^[\w.:*-]+$/.test(name) && canonicalName(name) === name);
  }),
);
