import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { create as createTar } from 'tar';
import { installScript } from '../../server/cluster/node/kubelet.js';
import { writeFiles } from '../support/data.js';
import { firesteel, serve, start } from '../support/firesteel.js';
import { sha256, startMirror } from '../support/mirror.js';
import { needs } from '../support/programs.js';
import { workspace } from './setup.js';

const KUBELET = 'kubernetes/v1.34.3/amd64/kubelet';
const upstreamKubelet = (arch, version = 'v1.34.3') => `/release/${version}/bin/linux/${arch}/kubelet`;

async function world(t) {
  const space = workspace(t, { 'plugins/bridge': 'a plugin' });
  const { cluster } = await space.render();
  const mirror = await startMirror();
  t.teardown(mirror.close);
  const archive = await createTar({ gzip: true, cwd: join(space.root, 'plugins') }, ['.']).concat();
  for (const arch of ['amd64', 'arm64']) {
    const [kubelet, name] = [randomBytes(50_000), `cni-plugins-linux-${arch}-v1.8.0.tgz`];
    const plugins = `/containernetworking/plugins/releases/download/v1.8.0/${name}`;
    mirror.files
      .set(upstreamKubelet(arch), kubelet)
      .set(`${upstreamKubelet(arch)}.sha256`, Buffer.from(sha256(kubelet)));
    mirror.files.set(plugins, archive).set(`${plugins}.sha256`, Buffer.from(`${sha256(archive)}  ${name}\n`));
  }
  const ports = ['--address', '--tftp-address', '--admin-address'].flatMap((flag) => [flag, '127.0.0.1:0']);
  const flags = ['--data-path', space.data, '--mirror', mirror.url];
  return { ...space, cluster, mirror, flags, online: () => start(t, ['serve', ...ports, ...flags]) };
}

t.test(
  "a node's script fetches its programs through the cache, and checks them",
  needs({ curl: 'apt-get install curl' }),
  async (t) => {
    const { root, data, cluster, mirror, online } = await world(t);
    const { origin } = await online();
    function install(node, machine) {
      const script = installScript({ ...cluster, httpEndpoint: origin }).replaceAll('/opt/', `${root}/${node}/`);
      return promisify(execFile)('sh', ['-c', `uname() { echo ${machine}; }\n${script}`], {
        env: { PATH: process.env.PATH },
      });
    }
    for (const [machine, arch] of [
      ['x86_64', 'amd64'],
      ['aarch64', 'arm64'],
    ]) {
      await Promise.all([install(arch, machine), install(`${arch}-too`, machine)]);
      t.ok(readFileSync(join(root, arch, 'bin/kubelet')).equals(mirror.files.get(upstreamKubelet(arch))));
      t.equal(statSync(join(root, arch, 'bin/kubelet')).mode & 0o777, 0o755);
      t.equal(readFileSync(join(root, arch, 'cni/bin/bridge'), 'utf8'), 'a plugin');
      t.equal(mirror.count(upstreamKubelet(arch)), 1);
    }
    writeFiles(data, { [`assets/${KUBELET}`]: 'damaged on disk' });
    await t.resolves(install('amd64', 'x86_64'), 'a node that has them asks for nothing');
    await t.rejects(install('new', 'x86_64'), /did NOT match/);
    t.notOk(existsSync(join(root, 'new/bin/kubelet')));
  },
);

t.test('only what a profile names is downloaded, and only if it is intact', async (t) => {
  const { data, mirror, online } = await world(t);
  const server = await online();
  t.equal((await server.get('/assets/kubernetes/v1.33.0/amd64/kubelet')).status, 404);
  t.same(mirror.requests, []);
  mirror.files.set(upstreamKubelet('amd64'), Buffer.from('altered'));
  t.equal((await server.get(`/assets/${KUBELET}.sha256`)).status, 503);
  await server.logged(/failed verification/);
  t.notOk(existsSync(join(data, 'assets', KUBELET)) || existsSync(join(data, 'assets', `${KUBELET}.sha256`)));
});

t.test('assets fetch brings them for a server that is offline', async (t) => {
  const { data, mirror, flags } = await world(t);
  const server = await serve(t, data);
  t.equal((await server.get(`/assets/${KUBELET}`)).status, 503);
  const fetched = JSON.parse(
    (await firesteel(['assets', 'fetch', '--json', ...flags, '--flatcar-key', mirror.keyFile])).stdout,
  );
  t.same(
    fetched.filter(({ neededBy }) => neededBy === 'Kubernetes nodes').map(({ origin }) => origin),
    Array(4).fill('downloaded'),
  );
  t.equal((await server.get(`/assets/${KUBELET}.sha256`)).body, sha256(mirror.files.get(upstreamKubelet('amd64'))));
  writeFiles(data, { [`assets/${KUBELET}`]: 'damaged on disk' });
  t.match(await firesteel(['assets', 'verify', ...flags]), { status: 1, stderr: /kubelet: has changed/ });
});
