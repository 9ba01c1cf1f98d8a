import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import t from 'tap';
import { createAuthority, issueCertificate } from '../../server/pki/certificates.js';
import { canonicalName, namesOf, parseNames } from '../../server/pki/names.js';
import { makeTls } from '../grpc/setup.js';
import { needs } from '../support/programs.js';
import { holds } from '../support/property.js';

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
