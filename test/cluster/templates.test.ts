import { existsSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { findApp, listApps, refuseByHand } from '../../server/cluster/apps/catalog.js';
import { NOTHING_DISCOVERED } from '../../server/cluster/discovery.js';
import { renderResources } from '../../server/cluster/templates/resources.js';
import { macOf, writeFiles } from '../support/data.js';
import { holds } from '../support/property.js';
import { worker, workspace } from './setup.js';

const map = (name, rest) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${rest}\n`;
const hardware = { cpus: 8, memoryBytes: 2 ** 34, disks: [{ name: 'sda', bytes: 500, rotational: false }], nics: [] };
const discovery = {
  claims: [],
  machines: [{ id: macOf(101), macs: [macOf(101)], labels: { rack: '7' }, address: '192.0.2.9', hardware }],
};

const space = workspace(t);
const { cluster } = await space.render({
  subnets: { a: '192.0.2.0/24', b: ['198.51.100.0/24'] },
  workers: [worker(1), worker(2, { zone: 'b' })],
});
function objectsOf(files, values = {}) {
  writeFiles(space.root, files);
  return renderResources(
    { ...cluster, values, resources: Object.keys(files).map((name) => join(space.root, name)) },
    discovery,
  );
}

t.test("templates see the cluster's values, nodes, hardware and zones", async (t) => {
  const [mustache, go] = objectsOf({
    'a.yaml.mustache': map(
      '{{cluster_name}}',
      'data:\n{{#workers}}\n  {{name}}: "{{mac}} {{zone}}{{#hardware}} {{address}} {{cpus}} {{labels.rack}}{{/hardware}}"\n{{/workers}}',
    ),
    'b.yaml': map(
      'zones',
      'data:\n{{range .zones}}\n  {{.name}}: {{index $.subnets .name 0}} has {{len .nodes}}\n{{end}}\n  dns: {{.kube_dns_service_ip}}',
    ),
  });
  t.same(mustache.metadata, { name: 'mercury' });
  t.same(mustache.data, { w1: `${macOf(101)} a 192.0.2.9 8 7`, w2: `${macOf(102)} b` });
  t.same(go.data, { a: '192.0.2.0/24 has 1', b: '198.51.100.0/24 has 1', dns: '10.3.0.10' });
});

t.test("a value keeps its type, and the file's own text is read as kubectl reads it", async (t) => {
  const values = { number: 3, text: '3', on: true, word: 'no' };
  const body = (dot) =>
    map(
      'x',
      `spec: [${Object.keys(values)
        .map((key) => `{{${dot}values.${key}}}`)
        .join(', ')}, "{{${dot}values.number}}"]`,
    );
  t.strictSame(objectsOf({ 'a.mustache': body('') }, values)[0].spec, [3, '3', true, 'no', '3']);
  t.strictSame(objectsOf({ 'a.yaml': body('.') }, values)[0].spec, [3, '3', true, 'no', '3']);
  const plain = `\ufeff${map('x', 'base: &b {a: 1}\nspec: [0644, yes, 52:54:00:11:22:33, 2024-01-02, {<<: *b}]')}---\n# nothing\n`;
  t.strictSame(objectsOf({ 'a.yaml': plain.replaceAll('\n', '\r\n') })[0].spec, [
    420,
    true,
    '52:54:00:11:22:33',
    '2024-01-02',
    { a: 1 },
  ]);
});

holds(
  t,
  'any text stays text, wherever it is written',
  fc.property(
    fc.oneof(fc.string({ unit: 'binary' }), fc.stringMatching(/^[\n #:'"\\&*!|>[\]{},a1-]{1,12}$/)),
    fc.constantFrom(['a.mustache', '{{values.x}}'], ['a.yaml', '{{.values.x}}']),
    (x, [file, tag]) => {
      const [{ spec }] = objectsOf(
        { [file]: map('x', `spec:\n- ${tag}\n- "${tag}"\n- '${tag}'\n- [ ${tag} ]\n- |-\n  ${tag}`) },
        { x },
      );
      return JSON.stringify(spec) === JSON.stringify([x, x, x, [x], x]);
    },
  ),
  100,
);

t.test('definitions come before what uses them', async (t) => {
  const object = (kind) => `---\napiVersion: v1\nkind: ${kind}\nmetadata: {name: x}\n`;
  const list = 'kind: List\nitems: [{apiVersion: v1, kind: Namespace, metadata: {name: x}}]';
  const objects = objectsOf({
    'a.yaml': object('Widget') + object('Gadget'),
    'b.yaml': object('CustomResourceDefinition'),
    'c.yaml': list,
  });
  t.same(
    objects.map(({ kind }) => kind),
    ['Namespace', 'CustomResourceDefinition', 'Widget', 'Gadget'],
  );
});

t.test('a mistake is an error with its line, before anything is written', async (t) => {
  const mistakes = [
    ['a.mustache', map('x', 'a: {{pod_cdir}}'), /:5:4: "pod_cdir" is not set\n.*"pod_cidr"/],
    ['a.mustache', map('x', 'a: {{values.replicas}}'), /:5:4: .*\n.*under "values"/],
    ['a.yaml', map('x', 'a: {{.values.replicas}}'), /:5:\d+: .*replicas.*\n.*under "values"/],
    ['a.yaml', map('x', 'a: {{range .nodes}}{{.hardware.cpu}}{{end}}'), /:5:\d+: .*\n.*"cpus"/],
    ['a.yaml', map('x', 'a: [1'), /:\d+:\d+: this is not valid YAML/],
    ['a.yaml', map('x', 'a: *gone'), /not valid YAML/],
    ['a.yaml', map('x', map('y', '')), /:5:1: "apiVersion" is given twice/],
    ['a.yaml', `${map('x', '')}---\n${map('x', '')}`, /:7:1: the ConfigMap "x" is given twice/],
    ['a.yaml', 'kind: ConfigMap', /:1:1: this object has no apiVersion/],
  ] as const;
  for (const [name, text, said] of mistakes) {
    const { refusal, out } = workspace(t, { [name]: text });
    t.match(await refusal({ resources: [name] }), said);
    t.notOk(existsSync(out));
  }
  t.match(await workspace(t).refusal({ resources: ['gone.yaml'] }), /^spec.json:\d+:\d+: there is no file/);
});

t.test('what only a boot can tell is a warning for render, and an error when it is applied', async (t) => {
  const { render, objects } = workspace(t, {
    'a.mustache': map('x', 'cpus: {{#workers}}{{hardware.cpus}}{{/workers}}'),
  });
  const { cluster, warnings } = await render({ resources: ['a.mustache'] });
  t.match(warnings, [{ severity: 'warning', line: 5, hint: /once the nodes have booted/ }]);
  t.throws(() => renderResources(cluster, NOTHING_DISCOVERED), /a.mustache:5:\d+: "hardware.cpus" is not set/);
  await render({ resources: ['a.mustache'] }, { discovery });
  t.equal(objects('out/resources/resources.yaml')[0].cpus, 8);
});

t.test("users' apps", async (t) => {
  const { render, refusal, objects, root } = workspace(t, {
    'apps/scaler/app.json': { name: 'cluster-autoscaler', type: 'autoscaler', values: { least: 1, most: 2 } },
    'apps/scaler/config.yaml.mustache': map('scaler', 'range: {{values.least}}-{{values.most}}'),
    'apps/scaler/README.md': '{{not a template',
    'calico/app.json': { name: 'calico', type: 'CNI' },
    'twin/app.json': { name: 'coredns', type: 'dns' },
    'typo/app.json': { name: 'typo', tpye: 'cni' },
  });
  const refused = (...apps) => refusal({ apps });
  t.match(await refused('cilium'), /^spec.json:\d+:\d+: "cilium" is of type cni, which only "networking"/);
  t.match(await refused('./calico'), /"calico" is of type cni/);
  t.match(await refused('metric-server'), /^spec.json:\d+:\d+: there is no app.*\n.*Did you mean "metrics-server"/);
  t.match(await refused('./twin'), /also the name of a shipped app/);
  t.match(await refused('./typo'), /app.json:3:3: unknown field "tpye"\n.*"type"/);
  const { cluster } = await render({ apps: ['flannel', 'cluster-autoscaler'], values: { most: 9 } });
  t.equal(objects('out/manifests/app-cluster-autoscaler.yaml')[0].range, '1-9');
  t.same(
    listApps(cluster).map(({ name }) => name),
    ['kube-proxy', 'flannel', 'cilium', 'coredns', 'metrics-server', 'cluster-autoscaler'],
  );
  t.equal(findApp(cluster, join(root, 'apps/scaler')).type, 'autoscaler');
  t.throws(() => refuseByHand(findApp(cluster, 'flannel')), /type cni/);
});
