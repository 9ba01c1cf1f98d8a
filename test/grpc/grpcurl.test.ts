import { execFile } from 'node:child_process';
import { join } from 'node:path';
import t from 'tap';
import { needs } from '../support/programs.js';
import { makeTls, PROTO } from './setup.js';
import { serve } from './world.js';

const GRPCURL = needs({ grpcurl: 'micromamba install -c conda-forge grpcurl' });
const base64 = (text) => Buffer.from(text).toString('base64');
const identity = (tls, name = 'client') => ['-cert', join(tls, `${name}.crt`), '-key', join(tls, `${name}.key`)];

function grpcurl({ port, tls }, method, request, flags = ['-cacert', join(tls, 'ca.crt'), ...identity(tls)]) {
  const words = ['-import-path', PROTO, '-proto', 'services.proto', '-d', JSON.stringify(request)];
  return new Promise((resolve) =>
    execFile('grpcurl', [...flags, ...words, `127.0.0.1:${port}`, method], (failure, stdout, stderr) =>
      resolve(failure ? { failure: stderr } : JSON.parse(stdout)),
    ),
  );
}

t.test('grpcurl drives every method over mutual TLS', GRPCURL, async (t) => {
  const world = await serve(t);
  const mac = '52:54:00:a1:9c:ae';
  const group = { id: 'g', name: 'G', profile: 'p', selector: { mac }, metadata: base64('{"a":"b"}') };
  const boot = { kernel: '/k', initrd: ['/i'], args: ['a', 'b=c'] };
  const profile = { id: 'p', name: 'P', ignitionId: 'c', cloudId: 'd', genericId: 'c', boot };
  const config = base64('text\r\n');
  const steps = [
    ['Groups/GroupPut', { group }, {}],
    ['Profiles/ProfilePut', { profile }, {}],
    ...['Ignition', 'Generic'].flatMap((kind) => [
      [`${kind}/${kind}Put`, { name: 'c', config }, {}],
      [`${kind}/${kind}Get`, { name: 'c' }, { config }],
      [`${kind}/${kind}Delete`, { name: 'c' }, {}],
    ]),
    ['Groups/GroupGet', { id: 'g' }, { group }],
    ['Groups/GroupList', {}, { groups: [group] }],
    ['Profiles/ProfileGet', { id: 'p' }, { profile }],
    ['Profiles/ProfileList', {}, { profiles: [profile] }],
    ['Select/SelectGroup', { labels: { mac } }, { group }],
    ['Select/SelectProfile', { labels: { mac } }, { profile }],
    ['Groups/GroupDelete', { id: 'g' }, {}],
    ['Profiles/ProfileDelete', { id: 'p' }, {}],
  ];
  for (const [method, request, expected] of steps) {
    t.strictSame(await grpcurl(world, `rpcpb.${method}`, request), expected, method);
  }
  t.strictSame(steps.map(([method]) => `rpcpb.${method}`).sort(), world.methods.sort(), 'that was all of them');
  t.match(await grpcurl(world, 'rpcpb.Groups/GroupGet', { id: 'g' }), { failure: /Code: NotFound/ });
});

t.test("only a client with this CA's client certificate gets in", GRPCURL, async (t) => {
  const world = await serve(t);
  const trust = ['-cacert', join(world.tls, 'ca.crt')];
  const clients = {
    'no certificate': trust,
    "another CA's, of the same name": [...trust, ...identity(await makeTls())],
    "the server's own": [...trust, ...identity(world.tls, 'server')],
    'no TLS': ['-plaintext'],
  };
  const request = { group: { id: 'g', profile: 'p' } };
  await Promise.all(
    Object.entries(clients).map(async ([name, flags]) => {
      const result = await grpcurl(world, 'rpcpb.Groups/GroupPut', request, ['-connect-timeout', '2', ...flags]);
      t.match(result, { failure: /Failed to dial/ }, name);
    }),
  );
  t.strictSame(await grpcurl(world, 'rpcpb.Groups/GroupList', {}), {}, 'nothing was stored');
  t.match(world.lines.map(({ msg }) => msg).join('\n'), /failed TLS: peer did not return a certificate/);
});
