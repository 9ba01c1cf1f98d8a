// A TFTP client for tests. It shares no code with the server, so that the two cannot agree on a mistake.
import { createSocket } from 'node:dgram';
import { on, once } from 'node:events';
import { isIPv6 } from 'node:net';

export const [RRQ, WRQ, DATA, ACK, ERROR, OACK] = [1, 2, 3, 4, 5, 6];

export function request(name, options = {}, mode = 'octet', opcode = RRQ) {
  const fields = [name, mode, ...Object.entries(options).flat().map(String)];
  return Buffer.concat([Buffer.of(0, opcode), ...fields.flatMap((field) => [Buffer.from(field), Buffer.of(0)])]);
}

export const ack = (block) => Buffer.of(0, ACK, (block >> 8) & 0xff, block & 0xff);
export const errorPacket = (code, text) => Buffer.concat([Buffer.of(0, ERROR, 0, code), Buffer.from(`${text}\0`)]);

export function parse(datagram) {
  const opcode = datagram.readUInt16BE(0);
  if (opcode === DATA) return { opcode, block: datagram.readUInt16BE(2), data: datagram.subarray(4) };
  if (opcode === ERROR) return { opcode, code: datagram.readUInt16BE(2), message: String(datagram.subarray(4, -1)) };
  const pairs = [...String(datagram.subarray(2)).matchAll(/([^\0]+)\0([^\0]+)\0/g)];
  return { opcode, options: Object.fromEntries(pairs.map(([, name, value]) => [name, Number(value)])) };
}

async function boundSocket(address) {
  const socket = createSocket(isIPv6(address) ? 'udp6' : 'udp4').bind(0, address);
  await once(socket, 'listening');
  return socket;
}

/** A socket to be worked by hand, a packet at a time. */
export async function rawClient(t, server, local = '127.0.0.1') {
  const socket = await boundSocket(local);
  const arrivals = on(socket, 'message');
  const close = () => new Promise((resolve) => socket.close(resolve));
  t.teardown(() => close().catch(() => {}));
  return {
    close,
    send: (packet, to = server) => new Promise((resolve) => socket.send(packet, to.port, to.address, resolve)),
    async next() {
      const [datagram, { address, port }] = (await arrivals.next()).value;
      return { ...parse(datagram), from: { address, port } };
    },
    async nextBlocks(count) {
      const blocks = [];
      while (blocks.length < count) blocks.push((await this.next()).block);
      return blocks;
    },
  };
}

/** Numbers from 0 to 1 that repeat for a seed (Lehmer's generator). */
export function seeded(seed) {
  let state = (Math.abs(seed) % 2147483646) + 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

/** One direction of a bad network: a share each of the packets is lost, doubled, and held back behind the next. */
export function badLink(random, share, deliver) {
  let late = [];
  return (...packet) => {
    if (random() < share) return;
    if (random() < share) {
      late.push(packet);
      return;
    }
    const overtaken = late;
    late = [];
    if (random() < share) deliver(...packet);
    for (const each of [packet, ...overtaken]) deliver(...each);
  };
}

/** The receiver of RFC 7440. Like UEFI's, it answers every block that is out of turn. True if the block was in turn. */
export function receiver(windowSize, sendAck) {
  let have = 0;
  let acknowledged = 0;
  return (wireBlock, isLast) => {
    const inTurn = wireBlock === ((have + 1) & 0xffff);
    if (inTurn) have++;
    if (!inTurn || isLast || have - acknowledged === windowSize) {
      acknowledged = have;
      sendAck(have & 0xffff);
    }
    return inTurn;
  };
}

/** Fetches a file whole. `trouble` is the share for `badLink`, in both directions. */
export async function fetchFile(server, name, { options = {}, mode, trouble = 0, local = '127.0.0.1' } = {}) {
  const socket = await boundSocket(local);
  const random = seeded(1350);
  const send = badLink(random, trouble, (packet, to) => done || socket.send(packet, to.port, to.address));
  const ask = () => send(request(name, options, mode), server);
  const asking = setInterval(ask, 500);
  const parts = [];
  let done = false;
  let from: { address: string; port: number };
  let accepted = {};
  let take: ReturnType<typeof receiver>;
  try {
    return await new Promise((resolve, reject) => {
      function receive(datagram, sender) {
        from ??= sender;
        if (done || sender.port !== from.port) return;
        clearInterval(asking);
        const packet = parse(datagram);
        if (packet.opcode === ERROR) return reject(Object.assign(new Error(packet.message), { code: packet.code }));
        if (packet.opcode === OACK) {
          accepted = packet.options;
          return send(ack(0), from);
        }
        take ??= receiver(accepted.windowsize ?? 1, (block) => send(ack(block), from));
        const isLast = packet.data.length < (accepted.blksize ?? 512);
        if (!take(packet.block, isLast)) return;
        parts.push(packet.data);
        done = isLast;
        if (done) resolve({ bytes: Buffer.concat(parts), accepted, from });
      }
      socket.on('message', badLink(random, trouble, receive));
      ask();
    });
  } finally {
    done = true;
    clearInterval(asking);
    // A datagram leaves only on the next tick, and the last ACK must.
    setImmediate(() => socket.close());
  }
}
