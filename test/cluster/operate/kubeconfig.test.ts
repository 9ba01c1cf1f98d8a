import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { stringify } from 'yaml';
import { openKubeconfig } from '../../../server/cluster/operate/kubeconfig.js';
import { createAuthority } from '../../../server/pki/certificates.js';
import { toPem } from '../../../server/pki/pem-files.js';
import { dataDirectory } from '../../support/data.js';

const pair = toPem(await createAuthority({ commonName: 'test', days: 1 }));

const config = (user, cluster = {}) => ({
  'current-context': 'here',
  contexts: ['other', 'here'].map((name) => ({ name, context: { cluster: name, user: name } })),
  clusters: [{ name: 'here', cluster: { server: 'https://api.example.com:6443/', ...cluster } }],
  users: [{ name: 'here', user }],
});

function open(t, contents, files = {}) {
  const folder = dataDirectory(t, { config: contents, ...files });
  if (files.plugin) chmodSync(join(folder, 'plugin'), 0o755);
  return { folder, ...openKubeconfig(join(folder, 'config')) };
}

t.test('certificates, as data or as files beside it, whatever the editor did to it', async (t) => {
  const text = stringify(
    config(
      { 'client-certificate': 'pki/me.crt', 'client-key-data': btoa(pair.key) },
      { 'certificate-authority': 'pki/me.crt' },
    ),
  );
  const access = open(t, `\ufeff${text.replaceAll('\n', '\r\n')}`, { 'pki/me.crt': pair.cert });
  t.has(access, { server: 'https://api.example.com:6443', ca: pair.cert });
  t.has(await access.credentials(), pair);
});

t.test('tokens', async (t) => {
  t.equal((await open(t, config({ token: 'abc' })).credentials()).token, 'abc');
  t.equal((await open(t, config({ tokenFile: 'token' }), { token: 'def\n' }).credentials()).token, 'def');
});

t.test('an exec plugin runs once for as long as its answer lasts', async (t) => {
  const plugin = `#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" >>"$0.calls"
echo '{"status":{"token":"'"$1-$WHO"'","expirationTimestamp":"'$2'"}}'`;
  for (const [expiry, calls] of [
    ['2999-01-01T00:00:00Z', 1],
    ['2001-01-01T00:00:00Z', 2],
  ]) {
    const exec = {
      apiVersion: 'client.authentication.k8s.io/v1',
      command: './plugin',
      args: ['for', expiry],
      env: [{ name: 'WHO', value: 'me' }],
    };
    const { folder, credentials } = open(t, config({ exec }), { plugin });
    t.match(await Promise.all([credentials(), credentials()]), [{ token: 'for-me' }, { token: 'for-me' }]);
    if (calls === 2) await credentials();
    const lines = readFileSync(join(folder, 'plugin.calls'), 'utf8').trim().split('\n');
    t.equal(lines.length > 1, calls === 2);
    t.same(JSON.parse(lines[0]), { apiVersion: exec.apiVersion, kind: 'ExecCredential', spec: { interactive: false } });
  }
});

t.test('what cannot be used is refused by name, and no secret is quoted', async (t) => {
  const exec = (command) => ({ exec: { apiVersion: 'v1', command } });
  for (const [contents, message, plugin] of [
    [config({ 'auth-provider': { name: 'oidc' } }), /"auth-provider"/],
    [config({ username: 'a', password: 'SECRET' }), /"username"/],
    [config({ token: 'SECRET' }, { 'insecure-skip-tls-verify': true }), /"insecure-skip-tls-verify"/],
    [config({ token: 'SECRET' }, { server: 'http://api.example.com' }), /not an https URL/],
    [config({}), /no credentials/],
    [config({ 'client-certificate': 'gone.crt' }), /gone\.crt cannot be read/],
    [config({ 'client-certificate-data': btoa(pair.cert), 'client-key-data': btoa('SECRET') }), /damaged/],
    [{ ...config({}), 'current-context': 'other' }, /cluster "other" is missing/],
    [{ ...config({}), 'current-context': '' }, /no current context/],
    ['users:\n- token: "SECRET\n', /config:\d+:\d+: the kubeconfig is not valid YAML/],
    [config(exec('./absent')), /not installed/],
    [config(exec('./plugin')), /failed: log in first/, '#!/bin/sh\necho log in first >&2; exit 1'],
    [config(exec('./plugin')), /the answer of \.\/plugin/, '#!/bin/sh\necho SECRET'],
  ]) {
    const thrown = await (async () => open(t, contents, plugin && { plugin }).credentials())().catch((error) => error);
    t.match(thrown, { name: 'Fault', message });
    t.notMatch(JSON.stringify(thrown.diagnostics), 'SECRET');
  }
});
