import { X509Certificate } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { certs } from '../../server/cli/certs.js';
import { folderWith, makeTls } from '../grpc/setup.js';
import { serve } from '../grpc/world.js';

const read = (out, name) => readFileSync(join(out, name), 'utf8');
const certificate = (out, name) => new X509Certificate(read(out, `${name}.crt`));

t.test('makes files that serve, with private keys', async (t) => {
  const printed = t.capture(console, 'log');
  const out = join(folderWith(), 'new/tls');
  await certs({ out });
  t.strictSame(readdirSync(out), ['ca.crt', 'ca.key', 'client.crt', 'client.key', 'server.crt', 'server.key']);
  for (const name of ['ca', 'client', 'server']) t.equal(statSync(join(out, `${name}.key`)).mode & 0o777, 0o600);
  const server = certificate(out, 'server');
  t.ok(server.checkHost('localhost') && server.checkIP('127.0.0.1') && server.checkHost(hostname()));
  t.match(printed.args(), [[/Made a CA.*--rpc-address/s]]);
  t.strictSame(await (await serve(t, {}, { tls: out })).call('GroupList'), { groups: [] });
});

t.test('a second run keeps the CA and the names, and renews the leaves', async (t) => {
  const printed = t.capture(console, 'log');
  const out = await makeTls({ keyType: 'rsa' });
  const ca = read(out, 'ca.crt') + read(out, 'ca.key');
  await certs({ out, san: ['DNS.1:boot.example.com,IP.1:192.0.2.1', '2001:db8::1'] });
  const first = certificate(out, 'server');
  chmodSync(join(out, 'client.key'), 0o644);
  await certs({ out, json: true });
  t.has(JSON.parse(printed.args()[1][0]), { newCa: false, names: ['boot.example.com', '192.0.2.1', '2001:db8::1'] });
  t.equal(read(out, 'ca.crt') + read(out, 'ca.key'), ca);
  t.not(certificate(out, 'server').serialNumber, first.serialNumber);
  for (const name of ['server', 'client']) t.ok(certificate(out, name).verify(certificate(out, 'ca').publicKey));
  t.equal(statSync(join(out, 'client.key')).mode & 0o777, 0o600);
});

t.test('half a CA, or a bad name, changes nothing', async (t) => {
  for (const name of ['ca.crt', 'ca.key']) {
    const out = await makeTls();
    rmSync(join(out, name));
    const contents = () => readdirSync(out).map((file) => read(out, file));
    const before = contents();
    await t.rejects(certs({ out }), { diagnostics: [{ file: join(out, name), hint: /never overwritten/ }] });
    t.strictSame(contents(), before);
  }
  const out = join(folderWith(), 'tls');
  await t.rejects(certs({ out, san: ['boot.example.com:8081'] }), /neither a DNS name/);
  t.notOk(existsSync(out));
});
