import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { writeFiles } from '../../support/data.js';
import { expiryScript } from './expiry.js';
import { BUSYBOX_IMAGE } from './images.js';
import { createLab, needsLab, SERVER } from './lab.js';
import { NODES, SUFFIX, specFiles, specOf } from './spec.js';

const TIMEOUT_MS = 25 * 60_000;
const PATIENCE_MS = 4 * 60_000;
const SSH = ['--ssh-config', 'ssh-config'];
const WITHIN = [...SSH, '--timeout', '8m'];
const HOST_SETTINGS = [
  'vm/overcommit_memory',
  'vm/panic_on_oom',
  'kernel/panic',
  'kernel/panic_on_oops',
  'kernel/keys/root_maxkeys',
];

t.setTimeout(TIMEOUT_MS);

const hostSettings = () => HOST_SETTINGS.map((name) => readFileSync(`/proc/sys/${name}`, 'utf8'));

t.test('from a spec to a cluster that lasts', { ...needsLab(), timeout: TIMEOUT_MS }, async (t) => {
  const settingsBefore = hostSettings();
  const lab = await createLab(t, NODES);
  const machines = {};
  const boot = async (name) =>
    Object.assign(machines, { [name]: await lab.boot(NODES.find((node) => node.name === name)) });

  /** The output of a command that must succeed. If it does not, the nodes' logs are shown and the test ends. */
  async function must(running) {
    const { status, output } = await running;
    if (status === 0) return output;
    for (const [name, machine] of Object.entries(machines))
      t.comment(
        name,
        (await machine.shell('tail -n 12 /var/log/{kubelet.service,containerd,pods/*/*/*.log} | cut -c -400')).output,
      );
    throw new Error(`a command ended with status ${status}:\n${output}`);
  }
  async function eventually(run, pattern = /^/) {
    for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(1000)) {
      const result = await run();
      if (result.status === 0 && pattern.test(result.output)) return result.output;
      if (Date.now() > deadline) await must({ ...result, status: result.status || `0, but without ${pattern}` });
    }
  }
  const cluster = (...words) => lab.firesteel('cluster', ...words);
  const render = () => must(cluster('render', 'cluster.json', '--out', 'out', '--data-path', 'data'));
  const get = async (...words) => JSON.parse(await eventually(() => lab.kubectl('get', '--output=json', ...words)));
  const status = async () => {
    const { status, output } = await cluster('status', 'out', '--json', ...SSH);
    return { exit: status, ...JSON.parse(output) };
  };
  const marksOf = ({ metadata, spec }) => ({
    labels: metadata.labels,
    taints: (spec.taints ?? [])
      .map(({ key, value, effect }) => `${key}=${value ?? ''}:${effect}`)
      .filter((taint) => !taint.startsWith('node.kubernetes.io/')),
  });

  writeFiles(lab.folder, specFiles(lab.sshKey));
  await render();
  await lab.start('serve', '--offline', '--address', `${SERVER}:8080`, '--data-path', 'data').until(/"step":"ready"/);

  t.comment('bootstrap, cut short while two controllers are off, and run again');
  await boot('c1');
  const first = lab.start('cluster', 'bootstrap', 'out', ...WITHIN);
  await first.until(/c1: delivered/);
  await first.until(/c2: waiting: no SSH at c2\.lab\.test/);
  await first.stop('SIGINT');
  await Promise.all(['c2', 'c3', 'w1'].map(boot));
  const output = await must(cluster('bootstrap', 'out', ...WITHIN));
  t.notMatch(output, /c1: (?:pinned|delivered)/, 'it goes on from where it was');
  t.notMatch(output, JSON.parse(readFileSync(join(lab.folder, 'out/auth/bootstrap-token.json'))).secret);

  const { items: nodes } = await get('nodes');
  const readiness = nodes.map(({ metadata, status }) => [
    metadata.name,
    status.conditions.find(({ type }) => type === 'Ready').status,
  ]);
  t.same(Object.fromEntries(readiness), { c1: 'True', c2: 'True', c3: 'True', w1: 'True' }, 'every node is Ready');
  for (const node of nodes.slice(0, 3)) {
    t.ok('node.kubernetes.io/controller' in node.metadata.labels);
    t.same(marksOf(node).taints, ['node-role.kubernetes.io/control-plane=:NoSchedule']);
  }
  t.has(marksOf(nodes[3]).labels, { disk: 'ssd', old: 'yes', 'topology.kubernetes.io/zone': 'a' });
  t.same(marksOf(nodes[3]).taints, ['gpu=yes:NoSchedule']);
  t.same(
    (await get('rack/w1', '--namespace=racks')).spec,
    { address: '192.0.2.21', zone: 'a' },
    'the templated resource',
  );
  t.equal(
    await must(machines.c1.shell('find /etc/kubernetes/{pki,manifests,kubeconfig} -perm /077')),
    '',
    'only root reads secrets',
  );
  t.equal(await must(machines.w1.shell('! grep -rl PRIVATE /etc/kubernetes')), '', 'a worker is sent no key');

  t.comment('an app, and a Service by its name');
  await must(cluster('apps', 'install', 'out', 'hello'));
  t.match(await must(cluster('apps', 'list', 'out')), /^hello +demo +installed/m);
  const fetching = `until curl -sS --max-time 3 http://hello.hello.svc.${SUFFIX}; do /busybox sleep 1; done`;
  const overrides = JSON.stringify({ spec: { nodeName: 'w1' } });
  await eventually(() =>
    lab.kubectl(
      'run',
      'client',
      `--image=${BUSYBOX_IMAGE}`,
      '--restart=Never',
      `--overrides=${overrides}`,
      '--',
      'sh',
      '-c',
      fetching,
    ),
  );
  t.ok(await eventually(() => lab.kubectl('logs', 'client'), /hello from lab/), 'a pod on the worker reaches it');
  t.equal(await eventually(() => machines.w1.shell('curl -sS http://127.0.0.1:10249/proxyMode')), 'nftables');

  t.comment('a second run');
  const snapshot = async () => {
    const { items } = await get(
      '--all-namespaces',
      'secrets,clusterrolebindings,services,racks,deployments,daemonsets',
    );
    const listing = 'find /etc/kubernetes /run/kubelet.pid -type f -printf "%p %i %T@\\n" | sort';
    const files = await Promise.all(Object.values(machines).map((machine) => must(machine.shell(listing))));
    return {
      files,
      objects: items.map(({ metadata }) => `${metadata.name} ${metadata.generation ?? metadata.resourceVersion}`),
    };
  };
  const before = await snapshot();
  t.notMatch(await must(cluster('bootstrap', 'out', ...WITHIN)), /delivered|pinned|applied|updated|restarted/);
  t.same(await snapshot(), before, 'changes nothing');
  t.match(await status(), { exit: 0, problems: [], etcd: [{ healthy: true }, { healthy: true }, { healthy: true }] });

  t.comment('changed labels and taints');
  await must(lab.kubectl('taint', 'nodes', 'w1', 'theirs:PreferNoSchedule'));
  writeFiles(lab.folder, {
    'cluster.json': specOf(lab.sshKey, { labels: { disk: 'nvme' }, taints: ['gpu=no:NoSchedule'] }),
  });
  await render();
  await must(cluster('bootstrap', 'out', ...WITHIN));
  const marks = marksOf(await get('node/w1'));
  t.same(
    [marks.labels.disk, marks.labels.old, marks.taints],
    ['nvme', undefined, ['theirs=:PreferNoSchedule', 'gpu=no:NoSchedule']],
  );

  t.comment('removing the app');
  await must(lab.kubectl('create', 'configmap', 'theirs', '--namespace=hello'));
  t.match(
    await must(cluster('apps', 'remove', 'out', 'hello')),
    /kept Namespace hello, which still holds ConfigMap theirs/,
  );
  t.same((await get('services', '--namespace=hello')).items, []);
  t.ok(await get('configmap/theirs', '--namespace=hello'), 'leaves what others made');

  t.comment('renew, while the worker reboots under a watch');
  const watch = lab.start('cluster', 'bootstrap', 'out', '--watch', ...SSH);
  await watch.until(() => ['c1', 'c2', 'c3', 'w1'].every((name) => watch.output.includes(`${name}: Ready`)));
  await machines.w1.powerOff();
  await boot('w1');
  const serial = () => new X509Certificate(readFileSync(join(lab.folder, 'out/tls/apiserver.crt'))).serialNumber;
  const oldSerial = serial();
  const renewal = await must(cluster('renew', 'out', ...WITHIN));
  t.match(
    renewal,
    /(?:(c\d): delivered(?:(?!(?!\1)c\d: delivered).)*\1: its control plane is healthy.*){3}/s,
    'one at a time',
  );
  t.not(serial(), oldSerial);
  for (const { ip } of NODES.slice(0, 3)) {
    const shown = await must(machines.c1.shell(`curl -sk -o /dev/null -w '%{certs}' https://${ip}:6443/livez`));
    t.equal(
      new X509Certificate(shown.slice(shown.indexOf('-----BEGIN'))).serialNumber,
      serial(),
      `${ip} has the new certificate`,
    );
  }
  t.equal(await must(lab.kubectl('get', '--raw=/readyz')), 'ok', 'the API answers after renew');
  await watch.until(/w1: pinned its new host key, since it booted again.*w1: delivered.*w1: Ready/s);
  t.pass('the worker has joined again');
  await watch.stop('SIGINT');

  t.comment('a controller is killed');
  await machines.c1.powerOff();
  delete machines.c1;
  t.ok(await eventually(() => lab.kubectl('create', 'configmap', `after-${Date.now()}`)), 'the API takes writes');
  t.match(await status(), { exit: 1, etcd: [{ healthy: false }, { healthy: true }, { healthy: true }] });

  t.comment('and comes back blank, with another host key');
  await boot('c1');
  t.match(await cluster('bootstrap', 'out', ...WITHIN), {
    status: 1,
    output: /c1: the host key at 192\.0\.2\.11 has changed.*--accept-new-host-key c1/s,
  });
  t.equal((await machines.c1.shell('test -e /etc/kubernetes/pki')).status, 1, 'it is sent nothing');
  t.match(
    await must(cluster('bootstrap', 'out', '--accept-new-host-key', 'c1', ...WITHIN)),
    /c1: replaced its etcd member/,
  );
  t.ok(await eventually(() => cluster('status', 'out', ...SSH)), 'all is well again');

  t.comment('every leaf has expired');
  for (const name of ['c1', 'c2', 'c3'])
    await must(machines[name].shell(await expiryScript(join(lab.folder, 'out'), name)));
  const { problems } = await status();
  t.match(problems.join('\n'), /^the API: .*the certificate apiserver on c2 has expired: run "cluster renew"/s);
  await must(cluster('renew', 'out', ...WITHIN));
  t.ok(await eventually(() => cluster('status', 'out', ...SSH)), 'renew brings the cluster back');
  t.same(hostSettings(), settingsBefore, "the host's own settings are as they were");
});
