import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually, freePort } from './firesteel.js';
import { findProgram } from './programs.js';

const SIZE = 3;
/** On 127.0.0.1, any connection could take a port that was found free before etcd listens on it. */
const OWN_LOOPBACK = `127.${1 + (process.pid % 250)}.${(process.pid >> 8) % 250}.2`;
const INSTALL = 'micromamba install -c conda-forge etcd';
export const ETCD_PROGRAMS = { etcd: INSTALL, etcdctl: INSTALL, setpriv: 'apt-get install util-linux' };

/**
 * A cluster on loopback, or on a `host` address in a `namespace`, for as long as the test `t` runs. With `tls`, which has
 * `firesteel certs` make a folder for a host, it takes only clients that have a certificate.
 */
export async function startEtcd(t, { tls, namespace, host = OWN_LOOPBACK } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'firesteel-etcd-'));
  const enter = namespace ? [findProgram('nsenter'), `--net=/proc/${namespace.id}/ns/net`] : [];
  const ports = new Set();
  while (ports.size < 2 * SIZE) ports.add(await freePort());
  const addresses = [...ports].map((port) => `${host}:${port}`);
  const [endpoints, peers] = [addresses.slice(0, SIZE), addresses.slice(SIZE)];
  const urls = endpoints.map((endpoint) => `${tls ? 'https' : 'http'}://${endpoint}`);
  const certs = await tls?.(host);
  const secured = certs && [
    ...['--client-cert-auth', `--trusted-ca-file=${certs}/ca.crt`],
    ...[`--cert-file=${certs}/server.crt`, `--key-file=${certs}/server.key`],
  ];

  const members = urls.map((url, n) => {
    const words = [
      ...[`--name=m${n}`, `--data-dir=${folder}/${n}`, `--listen-client-urls=${url}`, `--advertise-client-urls=${url}`],
      ...[`--listen-peer-urls=http://${peers[n]}`, `--initial-advertise-peer-urls=http://${peers[n]}`],
      `--initial-cluster=${peers.map((peer, n) => `m${n}=http://${peer}`)}`,
      ...(secured || []),
    ];
    const command = ['--pdeathsig', 'KILL', ...enter, findProgram('etcd'), ...words];
    const child = spawn(findProgram('setpriv'), command, { stdio: 'ignore', env: {} });
    const ended = once(child, 'close');
    return {
      kill() {
        child.kill('SIGKILL');
        return ended;
      },
    };
  });
  t.teardown(async () => {
    await Promise.all(members.map((member) => member.kill()));
    rmSync(folder, { recursive: true, force: true });
  });

  /** Resolves to what etcdctl prints, or to undefined if it fails. */
  async function control(...words) {
    const identity = certs
      ? [`--cacert=${certs}/ca.crt`, `--cert=${certs}/client.crt`, `--key=${certs}/client.key`]
      : [];
    const [program, ...rest] = [...enter, findProgram('etcdctl'), `--endpoints=${urls}`, ...identity, ...words];
    return new Promise((resolve) => {
      const options = { env: { ETCDCTL_API: '3' }, maxBuffer: 2 ** 28 };
      execFile(program, rest, options, (failed, stdout) => resolve(failed ? undefined : stdout));
    });
  }
  const statuses = async () => JSON.parse((await control('endpoint', 'status', '-w', 'json')) ?? '[]');
  await eventually(() => control('put', 'ready', 'yes'), 90);

  return {
    endpoints,
    members,
    control,
    url: (prefix) => `etcd://${endpoints}/${prefix}`,
    /** The index of the leader. */
    async leader() {
      const leads = ({ Status }) => Status.leader === Status.header.member_id;
      return urls.indexOf((await eventually(async () => (await statuses()).find(leads), 60)).Endpoint);
    },
    compact: async () => control('compact', `${JSON.parse(await control('get', 'x', '-w', 'json')).header.revision}`),
  };
}

/** A TCP relay to an endpoint, which can lose what it carries as a broken network does: without a word. */
export async function startRelay(t, target) {
  const [host, port] = target.split(':');
  const links = new Set();
  let losing = {};
  let onRequest = (_link, _bytes) => {};
  const server = createServer((near) => {
    const far = connect(Number(port), host);
    const link = { ...losing, sockets: [near, far] };
    links.add(link);
    near.on('data', (bytes) => {
      if (link.requests) return;
      onRequest(link, bytes);
      far.write(bytes);
    });
    far.on('data', (bytes) => link.answers || near.write(bytes));
    for (const socket of link.sockets) {
      socket.setNoDelay().on('error', () => {});
      socket.on('close', () => link.sockets.map((each) => each.destroy()));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => {
    for (const { sockets } of links) for (const socket of sockets) socket.destroy();
    server.close();
  });
  function cut() {
    losing = { requests: true, answers: true };
    for (const link of links) Object.assign(link, losing);
  }
  return {
    endpoint: `127.0.0.1:${server.address().port}`,
    cut,
    /** New connections work again. Those that were cut stay dead. */
    mend() {
      losing = {};
    },
    /** Lets a request that holds `text` through, and then cuts that connection or, with `all`, every one. */
    cutAfter(text, { all = false } = {}) {
      onRequest = (link, bytes) => {
        if (!bytes.includes(text)) return;
        onRequest = () => {};
        if (all) cut();
        else link.answers = true;
      };
    },
  };
}
