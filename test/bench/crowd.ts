import { randomBytes } from 'node:crypto';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { dataDirectory } from '../support/data.js';
import { eventually, serve } from '../support/firesteel.js';
import { megabytesOf } from './hall.js';

const CLIENTS = 500;
const INITRD_MIB = 256;
const SECONDS = 7;
const SLOW = { bytes: 64 * 1024, everyMs: 100 };
const CROWDS = {
  fast: ['fast'],
  slow: ['slow'],
  'fast, slow and stalled': ['stalled', 'slow', 'fast'],
};

const scratch = Buffer.alloc(2 ** 20);

/** A slow client takes one small read at each `resume`, and a stalled one only its first. */
function download(port, pace) {
  const buffer = pace === 'fast' ? scratch : scratch.subarray(0, SLOW.bytes);
  const socket = connect({ host: '127.0.0.1', port, onread: { buffer, callback: () => pace === 'fast' } });
  socket.write('GET /assets/initrd HTTP/1.1\r\nHost: boot\r\n\r\n'.repeat(10));
  return { pace, socket };
}

export async function benchCrowd(t) {
  const root = dataDirectory(t, {
    'groups/.keep': '',
    'assets/initrd': Buffer.alloc(INITRD_MIB * 2 ** 20, randomBytes(2 ** 20)),
  });
  const rows = [];
  for (const [name, paces] of Object.entries(CROWDS)) {
    const { child, exited, origin } = await serve(t, root);
    const clients = Array.from({ length: CLIENTS }, (_, n) => download(new URL(origin).port, paces[n % paces.length]));
    await eventually(() => clients.every(({ socket }) => socket.bytesRead > 0), 120);
    const received = () => clients.reduce((sum, { socket }) => sum + socket.bytesRead, 0);
    const before = received();
    for (const end = Date.now() + SECONDS * 1000; Date.now() < end; await sleep(SLOW.everyMs)) {
      for (const { pace, socket } of clients) if (pace === 'slow') socket.resume();
    }
    const work = `HTTP, ${INITRD_MIB} MiB initrd, ${CLIENTS} ${name} clients`;
    const bytes = received() - before;
    t.equal(clients.filter(({ socket }) => socket.destroyed).length, 0, 'none is dropped');
    rows.push({ work: `${work}: peak memory`, ours: megabytesOf(child, 'VmHWM'), unit: 'MB' });
    if (paces.includes('fast')) rows.push({ work, ours: bytes / SECONDS / 1e6, unit: 'MB/s' });
    for (const { socket } of clients) socket.destroy();
    child.kill('SIGKILL');
    await exited;
  }
  return rows;
}
