// Wildcards and interfaces need a network of their own, so this file runs itself again inside a new namespace.
import { execFileSync } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import t from 'tap';
import { needs } from '../support/programs.js';
import { fetchFile, rawClient, request } from './client.js';
import { noise, serve } from './fixture.js';

const file = noise(20_000);
const ip = (words) => execFileSync('ip', words.split(' '));

if (!process.env.IN_OWN_NETWORK) {
  const programs = {
    ip: 'apt-get install iproute2',
    unshare: 'apt-get install util-linux',
    mount: 'apt-get install mount',
  };
  // A fresh /sys shows the new namespace's interfaces.
  const script = 'mount -t sysfs sysfs /sys && exec "$@"';
  t.spawn(
    'unshare',
    ['--net', '--mount', 'sh', '-c', script, 'sh', process.execPath, ...process.execArgv, process.argv[1]],
    { ...needs(programs, { root: true }), env: { ...process.env, IN_OWN_NETWORK: '1' } },
    'in a network namespace',
  );
} else {
  ip('link set lo up');
  ip('link add near mtu 1400 type veth peer name far mtu 9000');
  for (const address of ['10.1.0.1/24', '10.1.0.2/24']) ip(`address add ${address} dev near`);
  for (const address of ['fd01::1/64', 'fd01::2/64', 'fe80::1/64']) ip(`address add ${address} dev near nodad`);
  ip('address add 10.2.0.1/24 dev far');
  for (const name of ['near', 'far']) ip(`link set ${name} up`);
  while (!String(ip('link show near')).includes('state UP'));

  async function ask(server, address, local) {
    const { bytes, from, accepted } = await fetchFile({ ...server, address }, 'file', {
      local,
      options: { blksize: 60_000 },
    });
    return { whole: bytes.equals(file), from: from.address, blockSize: accepted.blksize };
  }

  for (const host of ['0.0.0.0', '::']) {
    t.test(`on ${host}, the answer comes from the address that was asked`, async (t) => {
      const server = await serve(t, { file }, { host });
      for (const address of ['10.1.0.1', '10.1.0.2', '10.2.0.1']) {
        t.match(await ask(server, address, '10.1.0.1'), { whole: true, from: address });
      }
      ip('address add 10.1.0.3/24 dev near');
      t.match(await ask(server, '10.1.0.3', '10.1.0.1'), { whole: true, from: '10.1.0.3' }, 'also a new one');
      ip('address del 10.1.0.3/24 dev near');
      t.match(await ask(server, '127.0.0.2', '127.0.0.1'), { whole: true }, 'an unlisted address is served');
      await t.rejects(
        serve(t, { file }, { host, port: server.port }),
        { code: 'EADDRINUSE' },
        'the port is not shared',
      );
    });
  }

  t.test('a request whose address goes away while it waits ends like any other', async (t) => {
    const download = new EventEmitter();
    const beforeOpen = (path) => path === 'late' && download.emit('begin') && once(download, 'end');
    ip('address add 10.1.0.4/24 dev near');
    const server = await serve(t, { file }, { host: '0.0.0.0', beforeOpen });
    const client = await rawClient(t, { ...server, address: '10.1.0.4' }, '10.1.0.1');
    await Promise.all([once(download, 'begin'), client.send(request('late'))]);
    ip('address del 10.1.0.4/24 dev near');
    // A request to an unlisted address makes the server look at the host's addresses again.
    await ask(server, '127.0.0.2', '127.0.0.1');
    await server.nextReport();
    download.emit('end');
    t.match(await server.nextReport(), { outcome: 'not-found', path: 'late' });
  });

  t.test('IPv6', async (t) => {
    const anywhere = await serve(t, { file }, { host: '::' });
    for (const address of ['fd01::1', 'fd01::2']) {
      t.strictSame(await ask(anywhere, address, 'fd01::1'), { whole: true, from: address, blockSize: 1348 });
    }
    t.match(await ask(anywhere, 'fe80::1%near', 'fe80::1%near'), { whole: true, blockSize: 1348 });
    t.match(await ask(await serve(t, { file }, { host: '::1' }), '::1', '::1'), { whole: true, from: '::1' });
  });

  t.test("blocks fit the interface's MTU, and the setting", async (t) => {
    const server = await serve(t, { file }, { host: '0.0.0.0' });
    t.equal((await ask(server, '10.1.0.1', '10.1.0.1')).blockSize, 1368);
    t.equal((await ask(server, '10.2.0.1', '10.2.0.1')).blockSize, 8968);
    t.equal((await ask(server, '127.0.0.1', '127.0.0.1')).blockSize, 60_000);
    const capped = await serve(t, { file }, { host: '0.0.0.0', maxBlockSize: 2000 });
    t.equal((await ask(capped, '10.1.0.1', '10.1.0.1')).blockSize, 1368);
    t.equal((await ask(capped, '10.2.0.1', '10.2.0.1')).blockSize, 2000);
  });
}
