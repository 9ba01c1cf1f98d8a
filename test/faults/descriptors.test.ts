import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { dataDirectory, macOf, profileIn, writeFiles } from '../support/data.js';
import { CLI, eventually, serve } from '../support/firesteel.js';
import { needs } from '../support/programs.js';
import { fetchFile } from '../tftp/client.js';
import { CATALOG, tftpOf } from './setup.js';

const PRLIMIT = needs({ prlimit: 'apt-get install util-linux' });
const LIMIT = 128;
const FILES = { ...CATALOG, 'assets/kernel': 'kernel' };
const DB_GROUP = { 'groups/db.json': { profile: 'db', selector: { mac: macOf(1) } } };

const getsDb = async (server) => profileIn((await server.get(`/ipxe?mac=${macOf(1)}`).catch(() => ({}))).body) === 'db';

async function connection({ origin }) {
  const socket = connect(new URL(origin).port, '127.0.0.1').on('error', () => {});
  await once(socket, 'connect');
  return socket;
}

t.test('more clients than descriptors are turned away, and the rest of the server goes on', PRLIMIT, async (t) => {
  const data = dataDirectory(t, FILES);
  const server = await serve(t, data, [], { command: ['prlimit', `--nofile=${LIMIT}`, process.execPath, CLI] });
  const sockets = await Promise.all(Array.from({ length: 2 * LIMIT }, () => connection(server)));
  t.match(await server.logged(/HTTP is turning clients away/), { level: 'error', hint: /ulimit -n/ });
  t.equal(String((await fetchFile(tftpOf(server), 'assets/kernel')).bytes), 'kernel');
  t.equal((await fetch(`http://${server.ready.admin}/`)).status, 200);
  writeFiles(data, DB_GROUP);
  for (const socket of sockets) socket.destroy();
  t.ok(await eventually(() => getsDb(server)));
});

t.test('with no descriptor free, nothing wrong is served, and an edit made meanwhile counts', PRLIMIT, async (t) => {
  const data = dataDirectory(t, FILES);
  const server = await serve(t, data);
  const limitTo = (count) => execFileSync('prlimit', [`--pid=${server.child.pid}`, `--nofile=${count}:`]);
  const socket = await connection(server);
  // Connections are accepted in turn.
  await server.get('/healthz');
  limitTo(3);

  socket.write('GET /assets/kernel HTTP/1.1\r\nConnection: close\r\n\r\n');
  t.match(await text(socket), /^HTTP\/1.1 503 .*Retry-After/s);
  t.match(await server.logged(/cannot have \/assets\/kernel/), { hint: /ulimit -n/ });
  const transfer = fetchFile(tftpOf(server), 'assets/kernel').catch(() => {});
  t.match(await server.logged(/could not send assets\/kernel over TFTP/), { hint: /ulimit -n/ });
  writeFiles(data, DB_GROUP);
  await server.logged(/^groups.*too many open files/);

  limitTo(LIMIT);
  await transfer;
  t.ok(await eventually(() => getsDb(server)));
  t.equal((await server.get('/assets/kernel')).body, 'kernel');
  t.equal(String((await fetchFile(tftpOf(server), 'assets/kernel')).bytes), 'kernel');
});
