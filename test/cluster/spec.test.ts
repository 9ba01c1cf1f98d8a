import { existsSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import t from 'tap';
import { formatTaint } from '../../server/cluster/cluster.js';
import { NOTHING_DISCOVERED } from '../../server/cluster/discovery.js';
import { parseSpec } from '../../server/cluster/spec/parse.js';
import { clusterJsonSchema, clusterSchema, nodeSchema } from '../../server/cluster/spec/schema.js';
import { attempt, Fault, formatDiagnostic } from '../../server/source/diagnostic.js';
import { SourceFile } from '../../server/source/source-file.js';
import { macOf } from '../support/data.js';
import { ROOT } from '../support/firesteel.js';
import { holds } from '../support/property.js';
import { controller, SSH_KEY, specWith, worker, workspace } from './setup.js';

const textOf = (more) => JSON.stringify(specWith(more), null, 2);
const parse = (more, discovery = NOTHING_DISCOVERED) => parseSpec(new SourceFile('spec.json', textOf(more)), discovery);
const one = (more) => ({ workers: [worker(1, more)] });
const nodeOf = (more, shared = {}) => parse({ ...one(more), ...shared }).cluster.nodes[1];

t.test('defaults', async (t) => {
  const { cluster, place } = parse({});
  t.has(cluster, {
    apiUrl: 'https://api.example.com:6443',
    podCidr: '10.2.0.0/16',
    serviceCidr: '10.3.0.0/16',
    dnsServiceIp: '10.3.0.10',
    domainSuffix: 'cluster.local',
    proxyMode: 'iptables',
    keyType: 'ecdsa',
    apps: ['kube-proxy', 'flannel', 'coredns'],
  });
  t.same(
    cluster.nodes.map(({ installDisk }) => installDisk),
    ['/dev/sda', '/dev/sda'],
  );
  t.same(cluster.nodes[0].taints.map(formatTaint), ['node-role.kubernetes.io/control-plane:NoSchedule']);
  t.same(place.findings, []);
  t.equal(parse({ service_cidr: '172.20.4.0/22' }).cluster.dnsServiceIp, '172.20.4.10');
  t.same(parse({ taint_controllers: false }).cluster.nodes[0].taints, []);
});

t.test('a disk, RAM or a root', async (t) => {
  t.equal(nodeOf({ install_disk: null }).installDisk, undefined);
  t.equal(nodeOf({}, { install_disk: null }).installDisk, undefined);
  t.equal(nodeOf({ INSTALL_DISK: null }).installDisk, undefined);
  t.equal(nodeOf({ install_disk: '/dev/vdb' }, { install_disk: null }).installDisk, '/dev/vdb');
  const rooted = nodeOf({ kernel_args: 'quiet root=LABEL=ROOT' }, { kernel_args: ['a=1'] });
  t.same(
    [rooted.installDisk, rooted.root, rooted.kernelArgs],
    [undefined, 'LABEL=ROOT', ['a=1', 'quiet root=LABEL=ROOT']],
  );
});

t.test('values as people type them', async (t) => {
  const node = nodeOf({
    mac: '52-54-00-A1-9C-AE',
    domain: 'W1.Example.com.',
    labels: { rack: 7, fast: true },
    zone: 'a',
  });
  t.has(node, { macs: ['52:54:00:a1:9c:ae'], domain: 'w1.example.com' });
  t.strictSame(node.labels, { rack: '7', fast: 'true', 'topology.kubernetes.io/zone': 'a' });
  t.equal(nodeOf({ domain: '192.0.2.7' }).ip, '192.0.2.7');
  t.has(parse({ kubernetes_version: '1.33.4', http_endpoint: 'HTTP://Boot:80/' }).cluster, {
    kubernetesVersion: 'v1.33.4',
    httpEndpoint: 'http://boot',
  });
  const taints = [
    'a=b:NoSchedule',
    'a:NoExecute',
    'x.io/c=:PreferNoSchedule',
    { key: 'd', value: 1, effect: 'NoSchedule' },
  ];
  t.same(nodeOf({ taints }).taints.map(formatTaint), [
    'a=b:NoSchedule',
    'a:NoExecute',
    'x.io/c:PreferNoSchedule',
    'd=1:NoSchedule',
  ]);
  t.ok(nodeOf({ labels: { 'node.kubernetes.io/x': '', 'a.kubelet.kubernetes.io/x': 'y', 'notkubernetes.io/x': 'y' } }));
});

/** A change to the spec, text on the line that is blamed, and what is said. */
const MISTAKES = [
  [{ service_cidr: '10.2.128.0/20' }, '"service_cidr"', /overlap/],
  [{ pod_cidr: '10.0.0.0/8' }, '"pod_cidr"', /overlap/],
  [{ pod_cidr: '10.2.0.1/16' }, '"pod_cidr"', /Did you mean "10.2.0.0\/16"/],
  [{ pod_cidr: 'fd00::/56' }, '"pod_cidr"', /IPv6/],
  [{ pod_cidr: '10.2.0.0/25' }, '"pod_cidr"', /too small/],
  [{ service_cidr: '11.0.0.0/8' }, '"service_cidr"', /too large/],
  [{ kube_dns_service_ip: '10.4.0.10' }, '10.4.0.10', /outside service_cidr/],
  [{ kube_dns_service_ip: '10.3.0.1' }, '10.3.0.1', /API's own/],
  [{ kube_dns_service_ip: '10.3.255.255' }, '10.3.255', /edge/],
  [{ cluster_domain_suffix: 'a b' }, 'a b', /not a DNS name/],
  [{ cluster_name: '../x' }, '../x', /cluster's name/],
  [{ k8s_domain_name: 'https://api:6443' }, 'https://api', /no scheme or port/],
  [{ http_endpoint: 'http://user:word@boot' }, 'user:', /plain http/],
  [{ http_endpoint: 'http://boot/$(id)' }, '$(id)', /plain http/],
  [{ ssh_authorized_keys: [] }, 'ssh_authorized_keys', /no SSH key/],
  [{ ssh_authorized_keys: [SSH_KEY, '~/.ssh/id.pub'] }, 'id.pub', /Paste/],
  [{ networking: 'flanel' }, 'flanel', /Did you mean "flannel"/],
  [{ kube_proxy_mode: 'userspace' }, 'userspace', /iptables, ipvs, nftables/],
  [{ pod_cdir: '10.9.0.0/16' }, 'pod_cdir', /Did you mean "pod_cidr"/],
  [{ os_channel: 'stable' }, 'os_channel', /"os": \{/],
  [{ images: { ectd: 'x' } }, 'ectd', /Did you mean "etcd"/],
  [{ os: { name: 'container-linux' } }, 'container-linux', /too old/],
  [{ kubernetes_version: '1.34' }, '"1.34"', /three numbers/],
  [{ kubernetes_version: 'v1.20.0' }, 'v1.20', /too old/],
  [{ kernel_args: ['a && b'] }, 'a && b', /iPXE/],
  [{ controllers: [] }, '"controllers"', /no controllers/],
  [{ controllers: [controller(1, { domain: undefined })] }, '    {', /"domain" or an "ip"/],
  [one({ mac: macOf(1).replaceAll(':', '-') }), '52-54', /given twice\n {2}"c1" has it on line \d+/],
  [{ workers: [worker(1), { mac: macOf(7), Name: 'w1' }] }, '"Name"', /name "w1" is given twice/],
  [one({ mac: '52:54:00' }), '"52:54:00"', /not a MAC/],
  [one({ name: 'W_1' }), 'W_1', /node's name/],
  [one({ ip: '10.3.4.4' }), '10.3.4.4', /inside service_cidr/],
  [one({ instal_disk: '/dev/sdb' }), 'instal_disk', /Did you mean "install_disk"/],
  [one({ install_disk: 'sdb' }), '"sdb"', /disk/],
  [one({ install_disk: '/dev/sdb', kernel_args: ['root=/dev/sda1'] }), 'kernel_args', /both root=/],
  [{ ...one({ kernel_args: ['root=/dev/sda1'] }), os: { name: 'fedora-coreos' } }, 'kernel_args', /cannot boot/],
  [one({ taints: ['gpu=yes'] }), 'gpu=yes', /key\[=value\]:effect/],
  [one({ taints: ['gpu:noschedule'] }), 'gpu:', /Did you mean "NoSchedule"/],
  [one({ taints: ['gpu=a,b:NoSchedule'] }), 'gpu=', /taint's value/],
  [one({ taints: ['a=1:NoSchedule', 'a=2:NoSchedule'] }), 'a=2', /given twice/],
  [one({ taints: [{ key: 'a', effect: 'NoSchedule', valeu: 'b' }] }), 'valeu', /Did you mean "value"/],
  [
    one({ labels: { 'node-role.kubernetes.io/worker': '' } }),
    'node-role',
    /kubelet refuses.*\n.*node.kubernetes.io\/worker/,
  ],
  [one({ labels: { 'k8s.io/x': '' } }), 'k8s.io/x', /kubelet refuses/],
  [one({ labels: { 'a b': '' } }), 'a b', /label's key/],
  [one({ labels: { a: 'x'.repeat(64) } }), 'xxxx', /label's value/],
  [one({ labels: { a: 1.5 } }), '1.5', /quotes/],
  [one({ zone: 'a/b' }), 'a/b', /a zone/],
  [{ workers: [{ claim: 'batch-1' }] }, 'batch-1', /no claim "batch-1"/],
];

t.test('each mistake has its line and a remedy', async (t) => {
  for (const [change, onLine, said] of MISTAKES) {
    const result = attempt(() => parse(change));
    const [first, ...others] = result instanceof Fault ? result.diagnostics : [];
    t.match(first && formatDiagnostic(first), said);
    t.same(others, [], `${said} alone`);
    t.ok(textOf(change).split('\n')[first.line - 1].includes(onLine), `${said} at ${onLine}`);
  }
});

t.test('all mistakes are told at once, and nothing is written', async (t) => {
  const { refusal, out, data } = workspace(t);
  const said = await refusal({ pod_cidr: '10.3.0.0/16', ...one({ mac: 'x', taints: ['y'] }) });
  t.equal(said.match(/^spec\.json:\d+:\d+: /gm).length, 3);
  t.notOk(existsSync(out) || existsSync(data));
});

t.test('doubts', async (t) => {
  const doubts = (more) => parse(more).place.findings.map(formatDiagnostic).join();
  t.match(doubts({ controllers: [controller(1), controller(2)] }), /warning: etcd on 2/);
  t.match(doubts({ pod_cidr: '10.2.0.0/24' }), /room for 1 of the 2 nodes.*\n.*\/23/);
  t.match(doubts({ install_disk: null }), /c1 runs from RAM/);
});

t.test('claims', async (t) => {
  const claim = { name: 'batch-1', profile: 'idle', requirements: {}, createdAt: '' };
  const machines = [{ id: macOf(8), macs: [macOf(8), macOf(9)], zone: 'b', labels: {}, address: '192.0.2.8' }];
  const bound = { machines, claims: [{ ...claim, state: 'bound' as const, machine: macOf(8) }] };
  const workers = [{ claim: 'batch-1' }];
  t.has(parse({ workers }, bound).cluster.nodes[1], { name: 'batch-1', macs: machines[0].macs, zone: 'b' });
  t.equal(parse({ controllers: workers }, bound).cluster.nodes[0].ip, '192.0.2.8');
  const pending = { machines, claims: [{ ...claim, state: 'pending' as const, reason: 'none has 64 CPUs' }] };
  t.throws(() => parse({ workers }, pending), /spec.json:\d+:\d+: the claim "batch-1" is pending: none has 64 CPUs/);
  t.throws(() => parse(one({ mac: macOf(9) }), bound), /the claim "batch-1" holds this machine/);
  t.throws(() => parse({ workers: [...workers, { ...workers[0], name: 'b' }] }, bound), /given twice/);
});

t.test("the editors' schema is up to date: npm run schemas", async (t) => {
  t.same(JSON.parse(readFileSync(`${ROOT}schemas/cluster.schema.json`, 'utf8')), clusterJsonSchema());
});

const anyField = (schema) =>
  fc.dictionary(
    fc.constantFrom(...Object.keys(schema.shape)),
    fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.string(), fc.ipV4()),
    { maxKeys: 2 },
  );

holds(
  t,
  'any value in any field gives a cluster, or errors with a line',
  fc.property(anyField(clusterSchema), anyField(nodeSchema), (shared, own) => {
    const result = attempt(() => parse({ ...one(own), ...shared }));
    return !(result instanceof Fault) || result.diagnostics.every(({ line }) => line > 0);
  }),
  1500,
);

holds(
  t,
  'no label or taint that is taken holds what systemd or the kubelet would split or expand',
  fc.property(
    fc.stringMatching(/^[a-c][a-c ,=:$%"\\\n/.]{0,3}$/),
    fc.stringMatching(/^[a-c ,=:$%"\n]{0,3}$/),
    (key, value) => {
      const node = attempt(() => nodeOf({ labels: { [key]: value }, taints: [{ key, value, effect: 'NoSchedule' }] }));
      return node instanceof Fault || /^[\w./-]+=[\w.-]*$/.test(`${key}=${value}`);
    },
  ),
);
