import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, folderWith, makeTls, serverFiles } from '../grpc/setup.js';
import { CLI, freePort } from '../support/firesteel.js';

const LARGE_CATALOG = 10_000;
const PUTS = 1000;
const FEW_PUTS = 100;
const WARM_UP_PUTS = 300;
/** Terraform's default parallelism. */
const CLIENTS = 10;
const START_TRIES = 150;

function groupOf(number) {
  const mac = `525400${number.toString(16).padStart(6, '0')}`.match(/../g).join(':');
  return { id: `node${number}`, profile: 'p', selector: { mac }, metadata: { hostname: `node${number}` } };
}

async function answering(port, tls) {
  for (let tries = 0; tries < START_TRIES; tries++) {
    const client = connect(port, tls);
    const put = client.call('ProfilePut', { profile: { id: 'p' } });
    if (await put.catch(() => client.close())) return client;
    await sleep(100);
  }
  throw new Error(`nothing serves gRPC on port ${port}`);
}

/** Starts a server on a catalog of `size` groups, and gives a function that times puts of new ones, in seconds. */
async function start(size, tls, stops) {
  const groups = Array.from({ length: size }, (_, number) => [`groups/node${number}.json`, groupOf(number)]);
  const data = folderWith(Object.fromEntries(groups));
  const port = await freePort();
  const { caFile, certFile, keyFile } = serverFiles(tls);
  const addresses = ['--address', '127.0.0.1:0', '--tftp-address', '127.0.0.1:0', '--rpc-address', `127.0.0.1:${port}`];
  const files = ['--data-path', data, '--ca-file', caFile, '--cert-file', certFile, '--key-file', keyFile];
  const child = spawn(process.execPath, [CLI, 'serve', '--offline', ...addresses, ...files], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const exited = once(child, 'exit');
  stops.push(() => child.kill() && exited);
  const client = await answering(port, tls);
  stops.unshift(client.close);

  async function putAll(numbers) {
    const started = performance.now();
    const putter = async () => {
      while (numbers.length > 0) {
        const group = groupOf(numbers.pop());
        await client.call('GroupPut', { group: { ...group, metadata: Buffer.from(JSON.stringify(group.metadata)) } });
      }
    };
    await Promise.all(Array.from({ length: CLIENTS }, putter));
    return (performance.now() - started) / 1000;
  }
  await putAll(Array.from({ length: WARM_UP_PUTS }, (_, index) => index % CLIENTS));
  let count = Math.max(size, CLIENTS);
  stops.push(() => {
    if (readdirSync(join(data, 'groups')).length !== count) throw new Error('some puts are not on disk');
  });
  return (puts) => putAll(Array.from({ length: puts }, () => count++));
}

export async function benchPuts(): Promise<
  { work: string; ours: number; peer: string; theirs: number; unit: string }[]
> {
  const tls = await makeTls();
  const stops = [];
  try {
    const [intoLarge, intoEmpty] = [await start(LARGE_CATALOG, tls, stops), await start(0, tls, stops)];
    const seconds = { large: [], empty: [] };
    // By turns, so that a busy moment of the machine falls on both.
    for (let done = 0; done < PUTS; done += FEW_PUTS) {
      seconds.large.push(await intoLarge(FEW_PUTS));
      seconds.empty.push(await intoEmpty(FEW_PUTS));
    }
    const rate = (times) => Math.round((times.length * FEW_PUTS) / times.reduce((sum, time) => sum + time));
    const [large, empty, few] = [seconds.large, seconds.empty, seconds.empty.slice(0, 1)].map(rate);
    const unit = 'puts/s';
    return [
      { work: 'gRPC, 1,000 group puts into 10,000 groups', ours: large, peer: 'into none', theirs: empty, unit },
      { work: 'gRPC, 1,000 group puts', ours: empty, peer: 'the first 100', theirs: few, unit },
    ];
  } finally {
    for (const stop of stops) await stop();
  }
}
