import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { controller, specWith, worker } from '../cluster/setup.js';
import { dataDirectory, writeFiles } from '../support/data.js';
import { CLI, plainEnv } from '../support/firesteel.js';
import { median } from './median.js';

/** How long RSA keys take is a matter of luck, so a median needs many. */
const ROUNDS = 11;
const WORKERS = 1000;
const PHASES = [
  ['certs', 'all'],
  ['kubeconfig', 'all'],
  ['control-plane', 'all'],
  ['etcd', 'local'],
];

/** With the version and the address given, kubeadm asks no server and no route for them. */
const kubeadmConfig = (algorithm) => `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: { advertiseAddress: 192.0.2.1 }
nodeRegistration: { name: c1, criSocket: "unix:///run/containerd/containerd.sock" }
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
controlPlaneEndpoint: api.example.com:6443
encryptionAlgorithm: ${algorithm}
`;

export async function benchCluster(t) {
  const fleet = Array.from({ length: WORKERS }, (_, n) =>
    worker(n, { labels: { rack: `r${n % 40}` }, taints: ['a=b:NoSchedule'] }),
  );
  const root = dataDirectory(t, {
    'one.json': specWith({ workers: [] }),
    'rsa.json': specWith({ workers: [], key_type: 'rsa' }),
    'many.json': specWith({
      controllers: [1, 2, 3].map((n) => controller(n)),
      workers: fleet,
      pod_cidr: '10.64.0.0/12',
    }),
  });
  const run = (program, args) => execFileSync(program, args, { env: plainEnv(), stdio: 'pipe' });
  const ours = (spec) => (folder) =>
    run(process.execPath, [
      CLI,
      'cluster',
      'render',
      join(root, spec),
      '--out',
      join(folder, 'out'),
      '--data-path',
      folder,
    ]);
  const kubeadm = (algorithm) => (folder) => {
    writeFiles(folder, { 'kubeadm.yaml': kubeadmConfig(algorithm) });
    for (const phase of PHASES)
      run('kubeadm', ['init', 'phase', ...phase, '--rootfs', folder, '--config', '/kubeadm.yaml']);
  };
  const works = {
    one: ours('one.json'),
    rsa: ours('rsa.json'),
    many: ours('many.json'),
    usual: kubeadm('RSA-2048'),
    ecdsa: kubeadm('ECDSA-P256'),
  };
  const times = Object.fromEntries(Object.keys(works).map((name) => [name, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, work] of Object.entries(works)) {
      const folder = mkdtempSync(join(root, name));
      const started = performance.now();
      work(folder);
      times[name].push(performance.now() - started);
    }
  }
  const row = (work, name, peer, other) => ({
    work: `cluster render, ${work}`,
    ours: median(times[name]),
    unit: 'ms',
    peer,
    theirs: median(times[other]),
  });
  return [
    row('1 controller', 'one', 'kubeadm, its default RSA', 'usual'),
    row('1 controller', 'one', 'kubeadm, ECDSA', 'ecdsa'),
    row('1 controller, RSA', 'rsa', 'kubeadm, its default RSA', 'usual'),
    row(`3 controllers and ${WORKERS} workers`, 'many', '1 controller', 'one'),
  ];
}
