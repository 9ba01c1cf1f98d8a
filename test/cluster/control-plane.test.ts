import { createPrivateKey } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import { listCertificates } from '../../server/cluster/credentials.js';
import { nodeFiles } from '../../server/cluster/node/delivery.js';
import { toYaml } from '../../server/cluster/objects.js';
import { renewLeaves } from '../../server/cluster/renew.js';
import { freshToken, tokenSecret } from '../../server/cluster/token.js';
import { namesOf } from '../../server/pki/names.js';
import { writeFiles } from '../support/data.js';
import { changedBetween, controller, snapshot, worker, workspace } from './setup.js';

const [SERVER, CLIENT] = ['1.3.6.1.5.5.7.3.1', '1.3.6.1.5.5.7.3.2'];
const DAY_MS = 86_400_000;

const space = workspace(t);
const { out, read, objects, certificate, flags } = space;
const { cluster } = await space.render({
  controllers: [
    controller(1, { ip: '192.0.2.1' }),
    controller(2),
    controller(3, { domain: undefined, ip: '192.0.2.3' }),
  ],
  workers: [worker(1, { taints: ['gpu=yes:NoExecute'] })],
  cluster_domain_suffix: 'k8s.internal',
  service_cidr: '10.96.0.0/20',
  kube_dns_service_ip: '10.96.0.53',
  kube_proxy_mode: 'nftables',
  kubelet_config: { maxPods: 50, resolvConf: null, authentication: { webhook: { cacheTTL: '1m' } } },
  kube_proxy_config: { conntrack: { maxPerCore: 0 } },
  images: { etcd: 'mirror.example.com/etcd:3.5.21-0' },
});
const token = await freshToken(out);
const sentTo = (index) =>
  Object.fromEntries(
    nodeFiles(out, cluster, cluster.nodes[index], token).map(({ path, contents }) => [path, contents]),
  );
const inApp = (app, kind) => objects(`out/manifests/app-${app}.yaml`).find((each) => each.kind === kind);

t.test('CAs last ten years and leaves one, on P-256', async (t) => {
  const all = listCertificates(out, cluster);
  t.equal(all.length, 3 + 7 + 2 * 3);
  for (const { name, expires } of all) {
    t.equal(Math.round((expires.getTime() - Date.now()) / DAY_MS), certificate(name).ca ? 3653 : 365, name);
    t.equal(certificate(name).publicKey.asymmetricKeyDetails.namedCurve, 'prime256v1');
    t.ok(certificate(name).checkPrivateKey(createPrivateKey(read(`out/tls/${name}.key`))));
  }
});

t.test('RSA on request', async (t) => {
  const rsa = workspace(t);
  await rsa.render({ key_type: 'rsa' });
  const keys = Object.entries(snapshot(rsa.out)).filter(([name]) => name.endsWith('.key'));
  t.same(new Set(keys.map(([, { text }]) => createPrivateKey(text).asymmetricKeyType)), new Set(['rsa']));
});

t.test("the API server's serving key is no credential, and each client has its own CA", async (t) => {
  t.equal(certificate('apiserver').subject, 'CN=kube-apiserver');
  t.same(certificate('apiserver').keyUsage, [SERVER]);
  const signers = {
    'apiserver-kubelet-client': 'ca',
    'apiserver-etcd-client': 'etcd-ca',
    'front-proxy-client': 'front-proxy-ca',
  };
  for (const [name, ca] of Object.entries(signers)) {
    t.same(certificate(name).keyUsage, [CLIENT]);
    t.same(
      Object.values(signers).filter((each) => certificate(name).verify(certificate(each).publicKey)),
      [ca],
    );
  }
  const masters = listCertificates(out, cluster).filter(({ name }) =>
    certificate(name).subject.includes('system:masters'),
  );
  t.same(
    masters.map(({ name }) => name),
    ['admin'],
  );
});

t.test("the API's certificate names every address, and controllers use their own", async (t) => {
  const names = namesOf(certificate('apiserver'));
  for (const name of ['api.example.com', '10.96.0.1', '127.0.0.1', '192.0.2.1', '192.0.2.3', 'c2.example.com'])
    t.ok(names.includes(name), name);
  const servers = (index) => Object.values(sentTo(index)).flatMap((text) => /server: (.*)/.exec(text)?.[1] ?? []);
  t.same(servers(0), Array(3).fill('https://127.0.0.1:6443'));
  t.same(servers(3), ['https://api.example.com:6443']);
});

t.test("etcd's members know each other, and its metrics stay on loopback", async (t) => {
  t.has(flags('etcd-c2'), {
    name: 'c2',
    'initial-cluster': 'c1=https://192.0.2.1:2380,c2=https://c2.example.com:2380,c3=https://192.0.2.3:2380',
    'listen-metrics-urls': 'http://127.0.0.1:2381',
    'client-cert-auth': 'true',
    'peer-client-cert-auth': 'true',
  });
  t.same(certificate('etcd-peer-c1').keyUsage, [SERVER, CLIENT]);
  t.same(namesOf(certificate('etcd-peer-c1')), ['c1', 'c1.example.com', '192.0.2.1']);
  t.equal(objects('out/static-manifests/etcd-c1.yaml')[0].spec.containers[0].image, 'mirror.example.com/etcd:3.5.21-0');
});

t.test('the suffix reaches the certificate, the Corefile, the kubelet and the issuer', async (t) => {
  t.ok(certificate('apiserver').checkHost('kubernetes.default.svc.k8s.internal'));
  t.match(inApp('coredns', 'ConfigMap').data.Corefile, 'kubernetes k8s.internal ');
  t.has(parse(sentTo(3)['/etc/kubernetes/kubelet.yaml']), {
    clusterDomain: 'k8s.internal',
    clusterDNS: ['10.96.0.53'],
  });
  t.equal(flags('kube-apiserver')['service-account-issuer'], 'https://kubernetes.default.svc.k8s.internal');
  t.equal(inApp('coredns', 'Service').spec.clusterIP, '10.96.0.53');
  t.notMatch(JSON.stringify(snapshot(space.root)), 'cluster.local');
});

t.test("the kubelet's and kube-proxy's settings are patched", async (t) => {
  const kubelet = parse(sentTo(3)['/etc/kubernetes/kubelet.yaml']);
  t.has(kubelet, {
    maxPods: 50,
    authentication: { anonymous: { enabled: false }, webhook: { enabled: true, cacheTTL: '1m' } },
  });
  t.notOk('resolvConf' in kubelet);
  t.has(parse(inApp('kube-proxy', 'ConfigMap').data['config.yaml']), {
    mode: 'nftables',
    conntrack: { maxPerCore: 0 },
  });
});

t.test('a tainted worker gets its network', async (t) => {
  const other = workspace(t);
  await other.render({ networking: 'cilium' });
  const sets = [
    inApp('kube-proxy', 'DaemonSet'),
    inApp('flannel', 'DaemonSet'),
    other.objects('out/manifests/app-cilium.yaml').find(({ kind }) => kind === 'DaemonSet'),
  ];
  for (const { spec } of sets) t.strictSame(spec.template.spec.tolerations, [{ operator: 'Exists' }]);
});

t.test('the token expires, and stays text when it is all digits', async (t) => {
  const [{ stringData }] = objects('out/manifests/bootstrap-token.yaml');
  t.equal(Math.round((Date.parse(stringData.expiration) - Date.now()) / DAY_MS), 1);
  for (const id of ['123456', '012345', '089123', '1e1234', '0x12ab', '0b1010', '0o7654']) {
    t.match(toYaml(tokenSecret({ ...token, id })), `token-id: "${id}"`);
  }
});

t.test('an expired token is kept by render, and replaced when one is needed', async (t) => {
  const other = workspace(t);
  await other.render();
  writeFiles(other.out, { 'auth/bootstrap-token.json': { ...token, expires: '2020-01-01T00:00:00Z' } });
  await other.render();
  t.match(other.read('out/auth/bootstrap-token.json'), token.secret);
  const fresh = await freshToken(other.out);
  t.not(fresh.secret, token.secret);
  t.same(await freshToken(other.out), fresh);
});

t.test('a node is sent only the keys that it needs, and its kubeconfig last', async (t) => {
  t.notMatch(JSON.stringify(sentTo(3)), /PRIVATE KEY|client-key/);
  const sent = Object.values(sentTo(0)).join();
  for (const name of ['admin', 'etcd-ca', 'front-proxy-ca', 'etcd-peer-c2']) {
    const key = read(`out/tls/${name}.key`);
    t.notOk(sent.includes(key) || sent.includes(btoa(key)), name);
  }
  const files = nodeFiles(out, cluster, cluster.nodes[0], token);
  t.has(files.at(-1), { path: '/etc/kubernetes/kubeconfig', mode: 0o600 });
  t.ok(files.every(({ mode, contents }) => mode === 0o600 || !/PRIVATE KEY|client-key|token:/.test(contents)));
});

t.test('the folder is private', async (t) => {
  for (const name of ['.', 'tls', 'auth', ...Object.keys(snapshot(out))])
    t.equal(statSync(join(out, name)).mode & 0o077, 0, name);
});

t.test('renewal changes every leaf and every pod, and no CA', async (t) => {
  const before = snapshot(out);
  await renewLeaves(out, cluster);
  const changed = changedBetween(before, snapshot(out));
  const kept = Object.keys(before).filter((name) => /^(?:tls|static)/.test(name) && !changed.includes(name));
  t.same(
    new Set(kept.map((name) => name.replace(/\..*/, ''))),
    new Set(['tls/ca', 'tls/etcd-ca', 'tls/front-proxy-ca', 'tls/service-account']),
  );
  t.ok(changed.includes('auth/kubeconfig'));
  t.ok(certificate('admin').verify(certificate('ca').publicKey));
});
