import { X509Certificate } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { parseAllDocuments } from 'yaml';
import { NOTHING_DISCOVERED } from '../../server/cluster/discovery.js';
import { renderCluster } from '../../server/cluster/render/render.js';
import { Fault, formatDiagnostic } from '../../server/source/diagnostic.js';
import { readSourceFile } from '../../server/source/source-file.js';
import { dataDirectory, macOf, newSshKey, writeFiles } from '../support/data.js';

export const SSH_KEY = newSshKey('ops');

export const controller = (n, more = {}) => ({ name: `c${n}`, mac: macOf(n), domain: `c${n}.example.com`, ...more });
export const worker = (n, more = {}) => ({ name: `w${n}`, mac: macOf(100 + n), domain: `w${n}.example.com`, ...more });

export const specWith = (more = {}) => ({
  cluster_name: 'mercury',
  k8s_domain_name: 'api.example.com',
  http_endpoint: 'http://boot.example.com:8080',
  os: { name: 'flatcar', channel: 'stable', version: '4593.2.5' },
  ssh_authorized_keys: [SSH_KEY],
  controllers: [controller(1)],
  workers: [worker(1)],
  ...more,
});

/** Each file under a folder, with its text and what tells a file that was written again from one that was not. */
export function snapshot(folder) {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .sort()
    .filter((name) => statSync(join(folder, name)).isFile());
  return Object.fromEntries(
    files.map((name) => [
      name,
      { text: readFileSync(join(folder, name), 'utf8'), inode: statSync(join(folder, name)).ino },
    ]),
  );
}

export function changedBetween(before, after) {
  return Object.keys({ ...before, ...after })
    .filter((name) => JSON.stringify(before[name]) !== JSON.stringify(after[name]))
    .sort();
}

/** A folder with a spec, and `out` and `data` in it. */
export function workspace(t, files = {}) {
  const root = dataDirectory(t, files);
  const [spec, out, data] = ['spec.json', 'out', 'data'].map((name) => join(root, name));
  const read = (name) => readFileSync(join(root, name), 'utf8');
  const objects = (name) => parseAllDocuments(read(name), { version: '1.1' }).map((document) => document.toJS());

  function render(more = {}, options = {}) {
    writeFiles(root, { 'spec.json': typeof more === 'string' ? more : specWith(more) });
    const paths = { directory: out, dataPath: data, assetsPath: join(data, 'assets'), statePath: join(data, 'state') };
    return renderCluster({
      source: readSourceFile(spec),
      discovery: NOTHING_DISCOVERED,
      rebuild: false,
      ...paths,
      ...options,
    });
  }

  /** What the user is told, without the folder's own name. */
  async function refusal(more = {}, options = {}) {
    const thrown = await render(more, options).catch((each) => each);
    if (thrown instanceof Fault) return thrown.diagnostics.map(formatDiagnostic).join('\n').replaceAll(`${root}/`, '');
    throw thrown instanceof Error ? thrown : new Error('it was not refused');
  }

  return {
    root,
    spec,
    out,
    data,
    read,
    objects,
    render,
    refusal,
    certificate: (name) => new X509Certificate(read(`out/tls/${name}.crt`)),
    /** The flags of a static pod, by name. */
    flags: (name) =>
      Object.fromEntries(
        objects(`out/static-manifests/${name}.yaml`)[0]
          .spec.containers[0].command.slice(1)
          .map((flag) => /^--([^=]+)=(.*)/.exec(flag).slice(1)),
      ),
  };
}

/** The files and units of an Ignition config, as text by path or name. */
export function contentsOf(config) {
  const decoded = ({ source = 'data:,', compression = '' }) => {
    const data = decodeURIComponent(source.slice(source.indexOf(',') + 1));
    const bytes = Buffer.from(data, /^[^,]*;base64,/.test(source) ? 'base64' : 'utf8');
    return String(compression === 'gzip' ? gunzipSync(bytes) : bytes);
  };
  return Object.fromEntries([
    ...(config.storage?.files ?? []).map(({ path, contents = {} }) => [path, decoded(contents)]),
    ...(config.systemd?.units ?? []).map(({ name, contents = '' }) => [name, contents]),
  ]);
}
