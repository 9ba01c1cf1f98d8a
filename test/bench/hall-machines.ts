// The program that plays the machines of hall.ts: half BIOS in lock-step, half UEFI with a window.
import { createSocket } from 'node:dgram';
import { EventEmitter, once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { decodeMessage } from '../../server/dhcp/message.js';
import { firmware, rawRequest } from '../dhcp/requests.js';
import { fetchFile } from '../tftp/client.js';

const SERVER = '10.8.0.1';
const HTTP = { host: SERVER, port: 8080 };
/** PXE 2.1 has firmware wait this long for each of its four tries. */
const DHCP_WAITS_MS = [4000, 8000, 16_000, 32_000];
const BOOT_MS = 120_000;
const KINDS = [
  { architecture: 0, options: { tsize: 0, blksize: 1432 } },
  { architecture: 7, options: { tsize: 0, blksize: 1468, windowsize: 4 } },
];

/** On a thread of its own, so that the time is the server's and not that of this program's queue. */
const ignition = new Worker(
  `const { parentPort } = require('node:worker_threads');
  parentPort.on('message', ({ n, to, request, localAddress }) => {
    const start = performance.now();
    let body = '';
    const socket = require('node:net').connect({ ...to, localAddress });
    socket.on('data', (bytes) => (body += bytes)).on('error', (error) => (body = error.message));
    socket.on('close', () => parentPort.postMessage({ n, body, ms: performance.now() - start })).write(request);
  });`,
  { eval: true, execArgv: [] },
);
const heard = new EventEmitter();
ignition.on('message', (answer) => heard.emit(`ignition ${answer.n}`, answer));

const dhcp = createSocket({ type: 'udp4', recvBufferSize: 2 ** 23 }).bind(68);
await once(dhcp, 'listening');
dhcp.setBroadcast(true);
dhcp.on('message', (datagram) => {
  const offer = decodeMessage(datagram);
  heard.emit(`offer ${offer.xid}`, offer);
});

async function offerFor(n, mac, architecture) {
  for (const ms of DHCP_WAITS_MS) {
    dhcp.send(rawRequest({ mac, xid: n, options: firmware(architecture) }), 67, '255.255.255.255');
    const [offer] = await once(heard, `offer ${n}`, { signal: AbortSignal.timeout(ms) }).catch(() => []);
    if (offer) return offer;
  }
  throw new Error('no offer');
}

const requestFor = (path, connection = 'close') =>
  `GET ${path} HTTP/1.1\r\nHost: ${SERVER}:${HTTP.port}\r\nConnection: ${connection}\r\n\r\n`;

const scratch = Buffer.alloc(2 ** 20);

/** Gives the start of the answer, and only counts the rest. */
async function get(localAddress, path) {
  let [start, bytes] = ['', 0];
  function callback(length) {
    start ||= scratch.toString('latin1', 0, Math.min(length, 2048));
    bytes += length;
  }
  const socket = connect({ ...HTTP, localAddress, onread: { buffer: scratch, callback } });
  socket.write(requestFor(path));
  await once(socket, 'close');
  const [head, length] = /^HTTP\/1.1 200 .*?content-length: (\d+).*?\r\n\r\n/is.exec(start) ?? [];
  if (bytes !== head?.length + Number(length)) throw new Error(`${path.split('?')[0]} did not come whole`);
  return start;
}

async function boot({ n, mac, hostname }) {
  const { architecture, options } = KINDS[n % KINDS.length];
  const local = `10.9.${Math.floor(n / 250) % 250}.${(n % 250) + 1}`;
  const { file } = await offerFor(n, mac, architecture);
  const { bytes, accepted } = await fetchFile({ address: SERVER, port: 69 }, file, { options, local });
  if (bytes.length !== accepted.tsize) throw new Error('the loader did not come whole');
  await get(local, '/boot.ipxe');
  await get(local, /\/assets\/\S+/.exec(await get(local, `/ipxe?mac=${mac}`))[0]);
  ignition.postMessage({ n, to: HTTP, request: requestFor(`/ignition?mac=${mac}`), localAddress: local });
  const [{ body, ms }] = await once(heard, `ignition ${n}`);
  if (!body.includes(`data:,${hostname}`)) throw new Error(`the wrong config: ${body}`);
  return ms;
}

const TASKS = {
  async boot(machines) {
    const late = sleep(BOOT_MS).then(() => Promise.reject(new Error('it never finished')));
    const results = await Promise.allSettled(machines.map((machine) => Promise.race([boot(machine), late])));
    return {
      failures: results.flatMap(({ reason }) => reason?.message ?? []),
      ignitionMs: results.flatMap(({ value }) => value ?? []),
    };
  },
  async introduce(machines) {
    const socket = connect(HTTP).resume();
    const paths = machines.flatMap(({ mac }) => [`/ipxe?mac=${mac}`, `/ignition?mac=${mac}`]);
    socket.write(paths.map((path) => requestFor(path, 'keep-alive')).join(''));
    socket.write(requestFor('/healthz'));
    await once(socket, 'close');
    return {};
  },
};

process.on('message', async ({ task, machines }) => process.send(await TASKS[task](machines)));

while (!(await get('10.9.0.1', '/healthz').catch(() => false))) await sleep(100);
await offerFor(0, '52:54:00:00:00:00', 0);
process.send('ready');
