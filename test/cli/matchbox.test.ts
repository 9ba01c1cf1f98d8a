import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { fromMatchbox } from '../../server/cli/matchbox.js';
import { dataDirectory, profileNamed } from '../support/data.js';
import { CLI, firesteel, start } from '../support/firesteel.js';
import { needs } from '../support/programs.js';

const root = dataDirectory(t, {
  'groups/a.json': { profile: 'p' },
  'profiles/p.json': profileNamed('p'),
  'assets/p/vmlinuz': 'kernel',
});
const assets = join(root, 'assets');

t.test('one dash or two, with = or a space', async (t) => {
  const env = {};
  const words = ['-address=:1', '--data-path', '-odd', '-web-ssl=false', '-assets-path=', '-log-level', 'debug'];
  t.strictSame(fromMatchbox(words, env), {
    words: ['serve', '--address=:1', '--data-path', '-odd', '--assets-path=', '--log-level', 'debug'],
    asMatchbox: true,
  });
  t.has(env, { FIRESTEEL_WEB_SSL: 'false', FIRESTEEL_DATA_PATH: '/var/lib/matchbox' });
  t.has(fromMatchbox([], {}), { asMatchbox: false }, 'with nothing at all, it prints its help');
  t.has(fromMatchbox([], { MATCHBOX_VERSION: 'v0.11.0', MATCHBOX_ADDRESS: '' }), { asMatchbox: false });
  t.match(await firesteel(['-version']), { status: 0, stdout: /^\d+\.\d+\.\d+\n$/ });
  t.match(await firesteel(['-help']), { status: 0, stdout: /Usage/ });
});

t.test("matchbox's flags serve HTTP, and take no other port", async (t) => {
  const { ready, get } = await start(t, [
    '-address',
    '127.0.0.1:0',
    `-data-path=${root}`,
    '-assets-path',
    assets,
    '-rpc-address=',
  ]);
  t.has(ready, { tftp: undefined, grpc: undefined });
  t.equal((await get('/assets/p/vmlinuz')).body, 'kernel');
  t.match((await get('/')).body, /matchbox/);
  t.equal((await get('/ipxe.sig')).status, 404, 'there is no key to sign with');
});

t.test("matchbox's variables, under flags", async (t) => {
  const env = {
    MATCHBOX_ADDRESS: '127.0.0.1:0',
    MATCHBOX_DATA_PATH: root,
    MATCHBOX_ASSETS_PATH: assets,
    MATCHBOX_LOG_LEVEL: 'DEBUG',
  };
  t.equal((await (await start(t, [], { env })).get('/assets/p/vmlinuz')).status, 200);
  const { get } = await start(t, ['-assets-path='], { env });
  t.equal((await get('/assets/p/vmlinuz')).status, 404, 'an empty path turns assets off');
  t.equal((await get('/assets/groups/a.json')).status, 404);
  t.equal((await get('/ipxe')).status, 200);
});

t.test('HTTPS', async (t) => {
  const tls = dataDirectory(t);
  await firesteel(['certs', '--out', tls]);
  const args = ['-address=127.0.0.1:0', `-data-path=${root}`, '-web-ssl', `-web-cert-file=${tls}/server.crt`];
  const { ready } = await start(t, [...args, `-web-key-file=${tls}/server.key`]);
  const [response] = await once(get(`https://${ready.http}/ipxe`, { ca: readFileSync(`${tls}/ca.crt`) }), 'response');
  t.match(await text(response), /^#!ipxe/);
  t.match(await firesteel([...args, `-web-key-file=${tls}/client.key`]), {
    status: 1,
    stderr: /client.key: this is not the key of/,
  });
});

t.test(
  'a read-only data directory serves',
  needs({ unshare: 'apt-get install util-linux' }, { root: true }),
  async (t) => {
    const before = readdirSync(root, { recursive: true });
    const readOnly = 'mount --bind -o ro "$0" "$0" && exec "$@"';
    const command = ['unshare', '--mount', 'sh', '-c', readOnly, root, process.execPath, CLI];
    const { get } = await start(t, ['-address=127.0.0.1:0', `-data-path=${root}`, `-assets-path=${assets}`], {
      command,
    });
    t.equal((await get('/ipxe')).status, 200);
    t.equal((await get('/assets/p/vmlinuz')).status, 200);
    t.strictSame(readdirSync(root, { recursive: true }), before);
  },
);
