import { open, rename, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import t from 'tap';
import { ack, DATA, ERROR, errorPacket, fetchFile, OACK, rawClient, request, seeded, WRQ } from './client.js';
import { noise, serve } from './fixture.js';

const UEFI = { tsize: 0, blksize: 1468, windowsize: 4 };

/** A client that has the first answer to its request. */
async function begin(t, server, name, options = {}, local = undefined) {
  const client = await rawClient(t, server, local);
  await client.send(request(name, options));
  return { client, first: await client.next() };
}

t.test('files arrive whole at every boundary of blocks and runs', async (t) => {
  const sizes = [0, 1, 511, 512, 513, 1468, 4 * 1468, 44 * 1468, 65_535, 65_536, 65_537, 200_000];
  const server = await serve(t, Object.fromEntries(sizes.map((size) => [size, noise(size)])));
  for (const options of [{}, UEFI, { blksize: 65_464 }, { blksize: 1024, windowsize: 32 }]) {
    for (const size of sizes) {
      t.ok((await fetchFile(server, String(size), { options })).bytes.equals(noise(size)));
      t.match(await server.nextReport(), { outcome: 'sent', bytes: size, address: '127.0.0.1' });
    }
  }
  t.ok(
    server.opened.every(({ handle }) => handle.fd === -1),
    'and are closed',
  );
});

t.test('block numbers wrap to 0', async (t) => {
  const file = noise(8 * 65_540);
  const server = await serve(t, { file });
  t.ok((await fetchFile(server, 'file', { options: { blksize: 8, windowsize: 7 } })).bytes.equals(file));
});

t.test('files arrive through 10% loss, duplicates and reordering', async (t) => {
  const files = { empty: noise(0), block: noise(512), small: noise(50_000), large: noise(35_000_000) };
  const server = await serve(t, files, { timeoutMs: 2 });
  for (const [name, file] of Object.entries(files)) {
    for (const options of name === 'large' ? [{ blksize: 8192, windowsize: 4 }] : [{}, UEFI]) {
      t.ok((await fetchFile(server, name, { options, trouble: 0.1 })).bytes.equals(file), name);
    }
  }
});

t.test('netascii', async (t) => {
  const text = `${'a\n\r\r\n'.repeat(40_000)}\xff\0`;
  const encoded = Buffer.from(`${'a\r\n\r\0\r\0\r\n'.repeat(40_000)}\xff\0`, 'latin1');
  const files = { text: Buffer.from(text, 'latin1'), empty: '', lines: '\n'.repeat(65_536) };
  const server = await serve(t, files);
  for (const options of [{ tsize: 0 }, UEFI]) {
    const { bytes, accepted } = await fetchFile(server, 'text', { mode: 'NetASCII', options });
    t.ok(bytes.equals(encoded));
    t.equal(accepted.tsize, encoded.length);
  }
  t.equal((await fetchFile(server, 'empty', { mode: 'netascii' })).bytes.length, 0);
  t.equal(String((await fetchFile(server, 'lines', { mode: 'netascii' })).bytes), '\r\n'.repeat(65_536));
  t.ok((await fetchFile(server, 'text')).bytes.equals(files.text), 'octet stays as it is');
});

t.test('OVMF learns the size, aborts, and asks again from a new port', async (t) => {
  const server = await serve(t, { file: noise(9000) });
  const { client, first } = await begin(t, server, 'file', UEFI);
  t.match(first, { opcode: OACK, options: { tsize: 9000, blksize: 1468, windowsize: 4 } });
  await client.send(errorPacket(8, 'aborted'), first.from);
  t.equal((await server.nextReport()).outcome, 'probed');
  await client.send(request('missing'));
  t.equal((await client.next()).code, 1, 'the abort got no answer');
  t.equal((await fetchFile(server, 'file', { options: UEFI })).bytes.length, 9000);
});

t.test('a repeated request starts no second transfer', async (t) => {
  const server = await serve(t, { file: noise(1200) });
  const client = await rawClient(t, server);
  await Promise.all([client.send(request('file')), client.send(request('file'))]);
  for (const block of [1, 2, 3]) {
    const packet = await client.next();
    t.equal(packet.block, block);
    await client.send(request('file'));
    await t.rejects(fetchFile(server, 'missing'), { code: 1 });
    await client.send(ack(block), packet.from);
  }
  t.equal(server.opened.filter(({ path }) => path === 'file').length, 1);
});

t.test('PXELINUX fetches one file after another from one port', async (t) => {
  const server = await serve(t, { a: 'first', b: 'second' });
  const client = await rawClient(t, server);
  client.send(request('a'));
  for (const [text, next] of [
    ['first', 'a'],
    ['first', 'b'],
    ['second', 'a'],
  ]) {
    const { data, from } = await client.next();
    t.equal(String(data), text);
    client.send(ack(1), from);
    client.send(request(next));
    t.equal((await server.nextReport()).outcome, 'sent');
  }
  await client.next();
  await client.send(request('b'));
  t.equal(String((await client.next()).data), 'second', 'also when the last ACK is lost');
  t.equal((await server.nextReport()).outcome, 'unconfirmed');
});

t.test('a machine that restarts in mid-transfer may ask again from the same port', async (t) => {
  const server = await serve(t, { file: noise(2000) });
  const { client, first } = await begin(t, server, 'file', { timeout: 1 });
  await client.send(ack(0), first.from);
  t.strictSame(await client.nextBlocks(2), [1, 1], 'resent after the timeout that it chose');
  await client.send(request('file', { timeout: 1 }));
  t.match(await server.nextReport(), { outcome: 'abandoned', answered: true });
  while ((await client.next()).opcode !== OACK);
});

t.test('duplicate ACKs in lock-step neither cause resends nor hold off the timer', async (t) => {
  const server = await serve(t, { file: noise(2000) });
  const { client, first } = await begin(t, server, 'file');
  await client.send(ack(1), first.from);
  t.equal((await client.next()).block, 2);
  for (const block of [1, 1, 2]) await client.send(ack(block), first.from);
  t.equal((await client.next()).block, 3);

  const timed = await begin(t, server, 'file', { timeout: 1 });
  const nagging = setInterval(() => timed.client.send(ack(0), timed.first.from), 20);
  t.strictSame(await timed.client.nextBlocks(2), [1, 1]);
  clearInterval(nagging);
});

t.test("a stranger's packets and the client's own rubbish do not disturb a transfer", async (t) => {
  const server = await serve(t, { file: noise(600) });
  const { client, first } = await begin(t, server, 'file');
  const stranger = await rawClient(t, first.from);
  for (const packet of [ack(1), ack(2), errorPacket(0, 'stop')]) await stranger.send(packet);
  for (const packet of [Buffer.alloc(0), Buffer.of(0, 4), ack(9), request('file')])
    await client.send(packet, first.from);
  await client.send(ack(1), first.from);
  t.equal((await client.next()).block, 2);
  await client.send(ack(2), first.from);
  t.equal((await server.nextReport()).outcome, 'sent');
});

t.test('writes, mail and endless names are refused', async (t) => {
  const server = await serve(t, { file: 'x' });
  const client = await rawClient(t, server);
  for (const [packet, code, message] of [
    [request('file', {}, 'octet', WRQ), 2, /read-only/],
    [request('file', {}, 'mail'), 4, /octet or netascii/],
    [request('x'.repeat(60_000)), 4, /over 1024 bytes/],
  ]) {
    await client.send(packet);
    t.match(await client.next(), { opcode: ERROR, code, message });
  }
  t.strictSame(server.opened, []);
});

t.test('what is no request gets no answer, and ends nothing', async (t) => {
  const server = await serve(t, { file: 'still here' });
  const client = await rawClient(t, server);
  const random = seeded(69);
  const rubbish = Array.from({ length: 100 }, (_, index) =>
    Buffer.concat([Buffer.of(0, [0, 3, 4, 5, 6, 7][index % 6]), noise(Math.floor(random() * 30), index)]),
  );
  for (const packet of [Buffer.alloc(0), Buffer.from('\0\x01file'), errorPacket(1, 'no'), ack(1), ...rubbish]) {
    await client.send(packet);
  }
  await client.send(request('file'));
  t.equal(String((await client.next()).data), 'still here');
});

t.test('a client that falls silent, closes its port or cancels is let go', async (t) => {
  const server = await serve(t, { file: noise(2000) }, { timeoutMs: 5 });
  await begin(t, server, 'file');
  t.match(await server.nextReport(), { outcome: 'abandoned', answered: false });

  const gone = await begin(t, server, 'file', { timeout: 1 });
  await gone.client.send(ack(0), gone.first.from);
  await gone.client.close();
  t.match(await server.nextReport(), { outcome: 'abandoned', answered: true });

  const { client, first } = await begin(t, server, 'file', { timeout: 255 });
  for (const packet of [ack(0), errorPacket(3, 'full')]) await client.send(packet, first.from);
  t.match(await server.nextReport(), { outcome: 'cancelled', code: 3, message: 'full' });
  t.ok(server.opened.every(({ handle }) => handle.fd === -1));
});

t.test('a file replaced during a transfer never gives a mix', async (t) => {
  const [older, newer] = [noise(400_000, 1), noise(400_000, 2)];
  const changes = {
    async renamed(path) {
      await writeFile(`${path}.new`, newer);
      await rename(`${path}.new`, path);
    },
    rewritten: (path) => writeFile(path, newer),
    truncated: (path) => writeFile(path, ''),
    async backdated(path) {
      await writeFile(path, newer, { flag: 'r+' });
      await utimes(path, 1, 1);
    },
  };
  const server = await serve(t, Object.fromEntries(Object.keys(changes).map((name) => [name, older])));
  for (const [name, change] of Object.entries(changes)) {
    const path = join(server.folder, name);
    await utimes(path, 1, 1);
    const { ctimeMs } = await stat(path);
    const { client, first } = await begin(t, server, name);
    // File times move in ticks of some milliseconds.
    while (Date.now() < ctimeMs + 20) await stat(path);
    await change(path);
    const parts = [];
    let packet = first;
    for (; packet.opcode === DATA; packet = await client.next()) {
      parts.push(packet.data);
      await client.send(ack(packet.block), packet.from);
      if (packet.data.length < 512) break;
    }
    const bytes = Buffer.concat(parts);
    t.ok(bytes.equals(older.subarray(0, bytes.length)), `${name}: only old bytes`);
    t.equal(packet.opcode, name === 'renamed' ? DATA : ERROR);
    t.equal(bytes.length === older.length, name === 'renamed');
    t.ok((await fetchFile(server, name)).bytes.equals(name === 'truncated' ? Buffer.alloc(0) : newer), 'then the new');
  }
});

t.test('a file of 5 GB is not read ahead of its clients', async (t) => {
  const server = await serve(t, { huge: '' });
  const file = await open(join(server.folder, 'huge'), 'r+');
  await file.truncate(5e9);
  await file.close();
  const before = process.memoryUsage().arrayBuffers;
  for (let count = 0; count < 50; count++) {
    const { client, first } = await begin(t, server, 'huge', { tsize: 0, blksize: 1000 + count });
    await client.send(ack(0), first.from);
    t.strictSame([first.options.tsize, (await client.next()).block], [5e9, 1]);
  }
  t.ok(process.memoryUsage().arrayBuffers - before < 30e6);
});

t.test('300 clients behind one address, on two ports', async (t) => {
  const file = noise(100_000);
  const portRange = { first: 24_690, last: 24_691 };
  const server = await serve(t, { file }, { portRange, timeoutMs: 1000 });
  const results = await Promise.all(Array.from({ length: 300 }, () => fetchFile(server, 'file', { options: UEFI })));
  t.ok(results.every(({ bytes }) => bytes.equals(file)));
  t.strictSame(new Set(results.map(({ from }) => from.port)), new Set([24_690, 24_691]));
});

t.test('a port range that others hold is a fault with a remedy', async (t) => {
  const portRange = {};
  const server = await serve(t, { file: 'x' }, { portRange });
  Object.assign(portRange, { first: server.port, last: server.port });
  await t.rejects(fetchFile(server, 'file'), { code: 0 });
  t.match((await server.nextReport()).error.message, /is taken/);
});

t.test('open transfers are capped, and one address cannot take them all', async (t) => {
  const server = await serve(t, { file: noise(600) }, { maxTransfers: 4 });
  const attempts = [];
  for (const host of [1, 1, 1, 1, 2, 3]) attempts.push(await begin(t, server, 'file', {}, `127.0.0.${host}`));
  t.strictSame(
    attempts.map(({ first }) => first.opcode),
    [DATA, DATA, DATA, ERROR, DATA, ERROR],
  );
  t.match(attempts[3].first.message, /too many transfers/);
  await attempts[0].client.send(errorPacket(0, ''), attempts[0].first.from);
  while ((await server.nextReport()).outcome === 'busy');
  t.equal((await begin(t, server, 'file', {}, '127.0.0.3')).first.opcode, DATA, 'a slot is used again');
});

t.test('closing lets a transfer finish, and waits for no download', async (t) => {
  const beforeOpen = (path) => path === 'slow' && new Promise(() => {});
  const server = await serve(t, { file: noise(600) }, { graceMs: 600_000, beforeOpen });
  const waiting = await rawClient(t, server);
  await waiting.send(request('slow'));
  const { client, first } = await begin(t, server, 'file');
  const closed = server.close();
  t.match(await waiting.next(), { opcode: ERROR, message: /stopping/ });
  await client.send(ack(1), first.from);
  await client.send(ack((await client.next()).block), first.from);
  await closed;
  t.equal((await server.nextReport()).outcome, 'sent');
});

t.test('closing cuts off a transfer that takes too long', async (t) => {
  const server = await serve(t, { file: noise(600) }, { graceMs: 10 });
  const { client } = await begin(t, server, 'file');
  await server.close();
  t.match(await client.next(), { opcode: ERROR, message: /stopping/ });
  t.equal((await server.nextReport()).outcome, 'stopped');
});
