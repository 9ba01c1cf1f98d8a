import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync, rmSync } from 'node:fs';
import { connect as connectTcp } from 'node:net';
import { join } from 'node:path';
import { status } from '@grpc/grpc-js';
import t from 'tap';
import { createAuthority } from '../../server/pki/certificates.js';
import { readKeyPair } from '../../server/pki/pem-files.js';
import { needs } from '../support/programs.js';
import { connect, folderWith, makeTls, write } from './setup.js';
import { serve } from './world.js';

t.test('a TLS file that cannot be used is named, with the remedy', async (t) => {
  const other = await makeTls();
  const expiredCa = await makeTls({ ca: await createAuthority({ commonName: 'old', days: -0.5 }) });
  const damaged = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';
  const cases = [
    ...['ca.crt', 'server.crt', 'server.key'].flatMap((name) => [
      [name, /no such file/, (tls) => rmSync(join(tls, name))],
      [name, /holds no PEM/, (tls) => write(tls, { [name]: '' })],
    ]),
    ['ca.crt', /damaged/, (tls) => write(tls, { 'ca.crt': damaged })],
    ['ca.crt', /expired/, (tls) => copyFileSync(join(expiredCa, 'ca.crt'), join(tls, 'ca.crt'))],
    ['server.key', /not the key of/, (tls) => copyFileSync(join(other, 'server.key'), join(tls, 'server.key'))],
    ['server.crt', /expired/, () => {}, { days: -0.5 }],
  ];
  for (const [name, message, spoil, options] of cases) {
    const tls = await makeTls(options);
    spoil(tls);
    const diagnostics = [{ file: join(tls, name), message, hint: 'firesteel certs' }];
    await t.rejects(serve(t, {}, { tls }), { name: 'Fault', diagnostics }, `${name} ${message}`);
  }
});

t.test('RSA files with CRLF and a bundle of CAs work, and a near expiry is announced', async (t) => {
  const tls = await makeTls({ keyType: 'rsa', days: 5 });
  const text = (folder, name) => readFileSync(join(folder, name), 'utf8').replaceAll('\n', '\r\n');
  write(tls, {
    'ca.crt': text(await makeTls(), 'ca.crt') + text(tls, 'ca.crt'),
    'server.crt': `\ufeff${text(tls, 'server.crt')}`,
    'server.key': `\ufeff${text(tls, 'server.key')}`,
  });
  const { call, lines } = await serve(t, {}, { tls });
  t.strictSame(await call('GroupList'), { groups: [] });
  t.match(lines, [{ msg: /server\.crt expires on/ }]);
});

const OPENSSL = needs({ openssl: 'apt-get install openssl' });

t.test("an intermediate CA admits its own clients, and not its root's", OPENSSL, async (t) => {
  const cwd = folderWith();
  const makeCa = (name, more) => {
    const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-384 -nodes -keyout ${name}.key`;
    const words = `req -x509 ${key} -subj /CN=${name} -out ${name}.crt ${more}`;
    execFileSync('openssl', words.trim().split(' '), { cwd, stdio: 'pipe' });
    return readKeyPair(join(cwd, `${name}.crt`), join(cwd, `${name}.key`), '');
  };
  const [root, sub] = [makeCa('root', ''), makeCa('sub', '-CA root.crt -CAkey root.key')];
  const { port } = await serve(t, {}, { tls: await makeTls({ ca: sub }) });
  const clientOf = async (ca) => connect(port, write(await makeTls({ ca }), { 'ca.crt': `${root.chain}${sub.chain}` }));
  const [admitted, refused] = [await clientOf(sub), await clientOf(root)];
  t.strictSame(await admitted.call('GroupList'), { groups: [] });
  await t.rejects(refused.call('GroupList'), { code: status.UNAVAILABLE });
  admitted.close();
  refused.close();
});

t.test('an expired client is refused, and the log says why', async (t) => {
  const { port, tls, lines } = await serve(t);
  const ca = readKeyPair(join(tls, 'ca.crt'), join(tls, 'ca.key'), '');
  const client = connect(port, await makeTls({ ca, days: -0.5 }));
  await t.rejects(client.call('GroupList'), { code: status.UNAVAILABLE });
  client.close();
  while (lines.length === 0) await new Promise(setImmediate);
  t.match(lines, [{ msg: /failed TLS: CERT_HAS_EXPIRED/ }]);
});

t.test("a bind failure has the system's code", async (t) => {
  const { port } = await serve(t);
  await t.rejects(serve(t, {}, { port }), { code: 'EADDRINUSE' });
});

t.test('closing does not wait for a client that says nothing', async (t) => {
  const closed = [];
  await t.test('while it is open', async (t) => {
    const { port, call } = await serve(t);
    const silent = connectTcp(port, '127.0.0.1').on('error', () => {});
    closed.push(once(silent.resume(), 'close'));
    await t.resolves(call('GroupList'));
  });
  await t.resolves(closed[0]);
});
