import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import t from 'tap';
import { parseSurvey } from '../../../server/cluster/operate/node-scripts.js';
import { shellQuoted } from '../../../server/source/shell.js';
import { holds } from '../../support/property.js';

const survey = parseSurvey(`Welcome to this machine
marker lab/c1
digest ab12  /etc/kubernetes/ca.crt
certificate /etc/kubernetes/ca.crt AAAA
pod etcd f00d healthy
pod kube-apiserver beef sick 2027-01-01T00:00:00Z stderr F E0101 00:00:00.1       1 run.go:72] unknown flag
kubelet E0101 00:00:00.1     454 auth.go:1] token abcdef.0123456789abcdef refused
`);
t.has(survey, { marker: 'lab/c1', hasEtcdData: false, kubeletError: 'token abcdef.… refused' });
t.same([...survey.digests], [['/etc/kubernetes/ca.crt', 'ab12']]);
t.equal(survey.certificates.size, 0, 'a damaged certificate is none');
t.same(Object.fromEntries(survey.pods), {
  etcd: { revision: 'f00d', healthy: true, log: '' },
  'kube-apiserver': { revision: 'beef', healthy: false, log: 'unknown flag' },
});

const key = fc.constantFrom('marker', 'boot', 'digest', 'certificate', 'pod', 'kubelet', '');
const line = fc.tuple(key, fc.array(fc.string({ size: 'medium' }))).map((parts) => parts.flat().join(' '));
await holds(
  t,
  'whatever a machine says is read, and what is shown of it is short',
  fc.property(fc.array(line), (lines) => {
    const { marker, kubeletError, pods } = parseSurvey(lines.join('\n'));
    return [marker, kubeletError, ...[...pods.values()].map(({ log }) => log)].every((text) => text.length <= 400);
  }),
);

await holds(
  t,
  'quoted text stays text in a shell',
  fc.property(fc.string({ unit: fc.constantFrom(...'a \'"$`\\\n;*()!') }), (text) => {
    return execFileSync('sh', ['-s'], { input: `printf %s ${shellQuoted(text)}`, encoding: 'utf8' }) === text;
  }),
  40,
);
