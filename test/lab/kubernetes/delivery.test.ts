// Real sshd and sudo, but no kubelet: who is sent secrets, and who is not.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { readRecord } from '../../../server/cluster/directory.js';
import { formatKubeconfig } from '../../../server/cluster/kubeconfig.js';
import { planNode } from '../../../server/cluster/operate/node-plan.js';
import { deliveryScript } from '../../../server/cluster/operate/node-scripts.js';
import { shellQuoted } from '../../../server/source/shell.js';
import { writeFiles } from '../../support/data.js';
import { createLab, needsLab, SERVER } from './lab.js';
import { NODES, specFiles, specOf } from './spec.js';

const TIMEOUT_MS = 10 * 60_000;
/** ssh would split this at the space, and expand the rest. */
const OUT = 'my %h cluster';
const withoutKubelet = (served) => ({ ...served, systemd: {} });

t.setTimeout(TIMEOUT_MS);

t.test('secrets go only to the node that is meant', { ...needsLab(), timeout: TIMEOUT_MS }, async (t) => {
  const [c1, , , w1] = NODES;
  const lab = await createLab(t, [c1, w1]);
  const spec = specOf(lab.sshKey);
  writeFiles(lab.folder, { ...specFiles(lab.sshKey), 'cluster.json': { ...spec, controllers: [spec.controllers[0]] } });
  // The user's own settings that would get round a pin, and a jump through the worker.
  const lax = 'StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nRequestTTY force\nUser root\n';
  writeFiles(lab.folder, {
    lax: `Host ${c1.ip}\nProxyJump core@${w1.ip}\nHost *\nIdentityFile key\nIdentityAgent none\n${lax}`,
  });
  t.match(await lab.firesteel('cluster', 'render', 'cluster.json', '--out', OUT, '--data-path', 'data'), { status: 0 });
  await lab.start('serve', '--offline', '--address', `${SERVER}:8080`, '--data-path', 'data').until(/"step":"ready"/);
  const worker = await lab.boot(w1, { config: withoutKubelet });

  let machine = await lab.boot(c1, { query: `mac=${c1.mac}&firesteel=install`, config: withoutKubelet });
  async function reboot(query) {
    await machine.powerOff();
    machine = await lab.boot(c1, { query, config: withoutKubelet });
  }
  async function bootstrapUntil(pattern, ...words) {
    const running = lab.start('cluster', 'bootstrap', OUT, '--ssh-config', 'lax', ...words);
    await running.until(pattern);
    await running.stop('SIGINT');
    return running.output;
  }
  const holdsSecrets = async () => (await machine.shell('test -e /etc/kubernetes/pki')).status === 0;
  const isPinned = () => existsSync(join(lab.folder, OUT, 'state/host-keys/c1'));
  async function install(token) {
    for (const what of ['begin', 'done']) {
      const form = `token=${token.repeat(64)}&profile=lab-install&disk=/dev/sda`;
      t.match(
        await machine.shell(`curl -sS --fail-with-body -d '${form}' '${SERVER}:8080/report/${what}?mac=${c1.mac}'`),
        { status: 0 },
      );
    }
    await reboot();
  }

  await bootstrapUntil(/c1: waiting: 192\.0\.2\.11 answers, but is an installer/);
  t.notOk(isPinned() || (await holdsSecrets()), 'an installer is neither pinned nor sent anything');

  await reboot(`mac=${w1.mac}`);
  await bootstrapUntil(/c1: waiting: 192\.0\.2\.11 is another node \(lab\/w1\)/);
  t.notOk(isPinned() || (await holdsSecrets()), 'nor is another node at its address');

  await install('a');
  const plan = planNode(join(lab.folder, OUT), readRecord(join(lab.folder, OUT)).cluster, {
    ...c1,
    labels: {},
    taints: [],
  });
  const script = `{\n${deliveryScript(plan, plan.files, [])}\n}`;
  await worker.shell(`sh -c ${shellQuoted(script)}`);
  t.equal((await worker.shell('test -e /etc/kubernetes/pki')).status, 1, 'a delivery checks the mark once more');

  t.notMatch(await bootstrapUntil(/c1: delivered/), /PRIVATE|LS0tLS1/, 'no key is shown, even in base64');
  const caKey = await machine.shell('cat /etc/kubernetes/pki/kube-controller-manager/ca.key');
  t.equal(
    caKey.output,
    readFileSync(join(lab.folder, OUT, 'tls/ca.key'), 'utf8'),
    'the node itself gets them, by way of a jump host',
  );

  await reboot();
  const refused = await lab.firesteel('cluster', 'bootstrap', OUT, '--ssh-config', 'lax');
  t.match(refused, {
    status: 1,
    output: /has changed, and the inventory knows of no install since.*--accept-new-host-key c1/s,
  });
  t.notOk(await holdsSecrets(), "a changed key is refused, whatever the user's config allows");
  const status = await lab.firesteel('cluster', 'status', OUT, '--ssh-config', 'lax');
  t.match(status, {
    status: 1,
    output: /does not answer.*^apiserver +\S+ +36\d$.*c1: the host key at \S+ has changed/ms,
  });

  t.match(await lab.firesteel('machines', 'reinstall', c1.mac, '--data-path', 'data'), { status: 0 });
  await bootstrapUntil(/c1: waiting: it is being installed again/);
  await install('b');
  await bootstrapUntil(/c1: pinned its new host key, since it was installed again.*c1: delivered/s);
  t.ok(await holdsSecrets(), 'but not after a reinstall that an operator asked for');

  await lab.firesteel('cluster', 'render', 'cluster.json', '--out', 'other', '--data-path', 'other-data');
  const other = await lab.firesteel('cluster', 'bootstrap', 'other', '--ssh-config', 'lax');
  t.match(
    other,
    { status: 1, output: /belongs to a cluster with another CA/ },
    'a folder with new keys does not replace them',
  );

  const token = 'abcdef.0123456789abcdef';
  const ca = readFileSync(join(lab.folder, OUT, 'tls/ca.crt'), 'utf8');
  const { cluster_name, http_endpoint, os, ssh_authorized_keys, workers } = spec;
  writeFiles(lab.folder, {
    kubeconfig: formatKubeconfig('theirs', 'joiner', { server: `https://${c1.ip}:6443`, ca, token }),
    'workers.json': { cluster_name, http_endpoint, os, ssh_authorized_keys, workers, kubeconfig: 'kubeconfig' },
  });
  await lab.firesteel('cluster', 'render', 'workers.json', '--out', 'workers', '--data-path', 'workers-data');
  const joining = lab.start('cluster', 'bootstrap', 'workers', '--ssh-config', 'lax');
  await joining.until(/w1: delivered/);
  t.match(
    (await worker.shell('cat /etc/kubernetes/kubeconfig')).output,
    token,
    "a kubeconfig's own bootstrap token is passed on",
  );
});
