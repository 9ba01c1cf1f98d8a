import { execFileSync, spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { create as createTar } from 'tar';
import { CHECKSUM_SUFFIX, cniPluginsPath, kubeletPath } from '../../../server/assets/kubernetes-layout.js';
import { CNI_PLUGINS_VERSION, imageOf, KUBERNETES_VERSION } from '../../../server/cluster/images.js';
import { dataDirectory, writeFiles } from '../../support/data.js';
import { needsDebian, unpackDebian } from '../../support/debian.js';
import { CLI } from '../../support/firesteel.js';
import { createNamespace, NAMESPACE_PROGRAMS } from '../../support/namespace.js';
import { findProgram } from '../../support/programs.js';
import { bootScript } from './boot-script.js';
import { buildImages } from './images.js';

export const SERVER = '192.0.2.1';
export const API_NAME = 'api.lab.test';

const IN_IMAGES = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kube-proxy', 'coredns'];
const CONDA = 'micromamba install -c conda-forge kubernetes-server kubernetes-node kubernetes-client etcd coredns';
const DEBIAN = [
  'busybox-static',
  'conntrack',
  'containerd',
  'containernetworking-plugins',
  'iptables',
  'libip6tc2',
  'openssh-server',
  'runc',
  'sudo',
];
const NAMESPACES = ['--mount', '--pid', '--uts', '--ipc', '--cgroup'];

export const needsLab = () =>
  needsDebian(
    {
      ...NAMESPACE_PROGRAMS,
      ...Object.fromEntries([...IN_IMAGES, 'kubelet', 'kubectl'].map((name) => [name, CONDA])),
      ssh: 'apt-get install openssh-client',
      curl: 'apt-get install curl',
      nft: 'apt-get install nftables',
    },
    { root: true },
  );

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

/** Gives the folders of a new cgroup, which is removed when `t` ends or this process does. */
async function createCgroup(t) {
  const name = `firesteel-lab-${randomBytes(6).toString('hex')}`;
  const keeper = spawn('bash', [here('cgroups.sh'), name], { detached: true, stdio: ['pipe', 'pipe', 'inherit'] });
  const ended = once(keeper, 'close');
  t.teardown(async () => {
    keeper.stdin.end();
    if ((await ended)[0] !== 0) throw new Error(`the cgroup ${name} could not be made or removed`);
  });
  const [line] = await Promise.race([once(createInterface(keeper.stdout), 'line'), ended]);
  return line.split(' ');
}

/** Puts the kubelet and the CNI plugins where the server's cache would have them. */
function stockAssets(assets, debian) {
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  const plugins = ['bridge', 'host-local', 'loopback'];
  const files = {
    [kubeletPath(KUBERNETES_VERSION, arch)]: readFileSync(findProgram('kubelet')),
    [cniPluginsPath(CNI_PLUGINS_VERSION, arch)]: createTar(
      { sync: true, gzip: { level: 1 }, cwd: join(debian, 'usr/lib/cni') },
      plugins,
    ).read(),
  };
  for (const [path, bytes] of Object.entries(files))
    writeFiles(assets, { [path]: bytes, [path + CHECKSUM_SUFFIX]: createHash('sha256').update(bytes).digest('hex') });
}

/**
 * A LAN with no route out, on which firesteel serves `folder`/data and the operator's commands run. `nodes` are the
 * machines that may be booted, each with a `mac`, an `ip`, and the `podCidr` that the others route to it.
 */
export async function createLab(t, nodes) {
  const folder = dataDirectory(t);
  // Teardowns run last first, so the cgroups outlive every process in them.
  const cgroups = await Promise.all(nodes.map(() => createCgroup(t)));
  const debian = unpackDebian(DEBIAN);
  const named = { images: {}, kubernetesVersion: KUBERNETES_VERSION };
  const images = buildImages(
    folder,
    join(debian, 'bin/busybox'),
    Object.fromEntries(IN_IMAGES.map((name) => [imageOf(named, name), [name]])),
  );
  stockAssets(join(folder, 'data/assets'), debian);
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', 'lab', '-f', join(folder, 'key')]);
  const names = nodes.flatMap(({ name, ip, domain, role }) => [
    domain && `${ip} ${domain} ${name}`,
    role === 'controller' && `${ip} ${API_NAME}`,
  ]);
  const hosts = `${['127.0.0.1 localhost', ...names.filter(Boolean)].join('\n')}\n`;
  writeFiles(folder, { hosts, 'ssh-config': `IdentityFile ${join(folder, 'key')}\nIdentityAgent none\n` });

  const lan = await createNamespace(t);
  lan.ip('link add br0 type bridge', `address add ${SERVER}/24 dev br0`, 'link set br0 up');
  const env = { PATH: process.env.PATH, HOME: folder };
  const withHosts = ['--mount', 'sh', '-c', 'mount --bind hosts /etc/hosts && exec "$@"', 'sh'];
  const start = (...words) => lan.start('unshare', [...withHosts, ...words], { cwd: folder, env });
  async function finish(program) {
    return { status: await program.ended, output: program.output };
  }

  /** Boots a machine with the config that the server gives for `query`, after `config` has changed it. */
  async function boot(node, { query = `mac=${node.mac}`, config = (served) => served } = {}) {
    const network = await createNamespace(t);
    const port = `v${network.id}`;
    lan.ip(
      `link add ${port} type veth peer name eth0 address ${node.mac} netns ${network.id}`,
      `link set ${port} master br0 up`,
    );
    const routes = nodes.filter((other) => other !== node).map(({ podCidr, ip }) => `route add ${podCidr} via ${ip}`);
    network.ip(`address add ${node.ip}/24 dev eth0`, 'link set eth0 up', `route add default via ${SERVER}`, ...routes);
    const fetched = await finish(
      network.start('curl', ['-sS', '--fail-with-body', `http://${SERVER}:8080/ignition?${query}`], { env }),
    );
    if (fetched.status !== 0) throw new Error(fetched.output);

    const own = mkdtempSync(join(folder, 'machine-'));
    const binds = [
      ...IN_IMAGES.map((name) => [realpathSync(findProgram(name)), `/usr/local/bin/${name}`]),
      ...[
        [debian, '/run/lab/debian'],
        [images, '/run/lab/images.tar'],
        [here('systemctl.sh'), '/run/lab/systemctl.sh'],
      ],
    ];
    mkdirSync(join(own, 'root'));
    writeFiles(own, {
      binds: binds.map((pair) => `${pair.join('\t')}\n`).join(''),
      'boot.sh': bootScript({ ignition: config(JSON.parse(fetched.output)), hosts }),
    });
    const enter = cgroups[nodes.indexOf(node)].map((path) => `echo $$ >${path}/cgroup.procs`).join(' && ');
    const unshare = ['unshare', ...NAMESPACES, '--kill-child', 'bash', '--norc', here('machine.sh'), own];
    const init = network.start('sh', ['-c', `${enter} && exec "$@"`, 'sh', ...unshare], {
      env: { PATH: '/usr/sbin:/usr/bin' },
    });
    await init.until(/^booted$/m);
    const spaces = [
      ['mount', 'mnt'],
      ['pid', 'pid_for_children'],
      ['uts', 'uts'],
    ].map(([flag, file]) => `--${flag}=/proc/${init.child.pid}/ns/${file}`);
    return {
      /** Runs a command in the machine, as root. */
      shell: (command) =>
        finish(
          network.start('nsenter', [...spaces, 'bash', '--norc', '-c', command], {
            env: { PATH: '/usr/local/bin:/usr/sbin:/usr/bin' },
          }),
        ),
      async powerOff() {
        lan.ip(`link delete ${port}`);
        await init.stop();
      },
    };
  }

  return {
    folder,
    sshKey: readFileSync(join(folder, 'key.pub'), 'utf8').trim(),
    boot,
    /** Starts the built command in `folder`. */
    start: (...words) => start(process.execPath, CLI, ...words),
    firesteel: (...words) => finish(start(process.execPath, CLI, ...words)),
    kubectl: (...words) => finish(start(findProgram('kubectl'), '--kubeconfig', 'out/auth/kubeconfig', ...words)),
  };
}
