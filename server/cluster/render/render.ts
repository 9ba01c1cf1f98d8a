import { chmodSync, existsSync, mkdirSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Diagnostic, fault, warning } from '../../source/diagnostic.js';
import type { SourceFile } from '../../source/source-file.js';
import { type Cluster, controllersOf } from '../cluster.js';
import { listCertificates } from '../credentials.js';
import { APP_MANIFESTS, type ClusterRecord, findRecord, LAYOUT, RECORD_VERSION, SECRET_FOLDERS } from '../directory.js';
import type { Discovery } from '../discovery.js';
import { tryLock } from '../folder-lock.js';
import { PRIVATE, writeAllPrivate, writePrivate } from '../private-files.js';
import { writeControlPlane } from '../renew.js';
import { parseSpec, type Spec, stopAtErrors } from '../spec/parse.js';
import { freshToken } from '../token.js';
import { dataFiles } from './data-files.js';
import { checkChanges } from './frozen.js';
import { applyChanges, planChanges } from './ledger.js';
import { manifestFiles } from './manifests.js';
import { respectNeighbours } from './neighbours.js';
import { refuseIfServed } from './privacy.js';

const WARN_BEFORE_EXPIRY_MS = 30 * 24 * 60 * 60 * 1000;

export interface RenderOptions {
  source: SourceFile;
  discovery: Discovery;
  directory: string;
  dataPath: string;
  /** If it is not the data directory's own. */
  assetsPath: string | undefined;
  statePath: string;
  /** No node runs the cluster as it was rendered before, so anything may change. */
  rebuild: boolean;
}

export interface Rendered {
  cluster: Cluster;
  isNew: boolean;
  /** Paths in the data directory. */
  written: string[];
  removed: string[];
  warnings: Diagnostic[];
}

/** Throws a Fault unless everything that render would write in the folder is render's own. */
function checkFolder(directory: string): void {
  if (existsSync(join(directory, LAYOUT.ledger)) || findRecord(directory)) return;
  const taken = [...SECRET_FOLDERS, 'static-manifests'].find((name) => existsSync(join(directory, name)));
  if (taken)
    throw fault(
      { file: join(directory, taken) },
      'this is in the way, and firesteel did not make it',
      'Give --out a folder of its own.',
    );
}

/** Reads only. Throws a Fault with all that is wrong. */
async function plan(spec: Spec, { directory, dataPath, discovery, rebuild }: RenderOptions) {
  const { cluster, place } = spec;
  checkFolder(directory);
  const before = findRecord(directory)?.cluster;
  // A newer firesteel has newer defaults, and only the spec may upgrade a cluster.
  if (before && !rebuild && !spec.fields.kubernetes_version) cluster.kubernetesVersion = before.kubernetesVersion;
  if (before && !rebuild && !spec.fields.cni_plugins_version) cluster.cniPluginsVersion = before.cniPluginsVersion;
  if (before) checkChanges(before, spec, rebuild);
  stopAtErrors(place);
  const hasSnippets = cluster.nodes.some(({ snippets }) => snippets.length > 0);
  const snippets = hasSnippets ? (await import('./snippets.js')).readSnippets(spec, dataPath) : new Map();
  const manifests = await manifestFiles(spec, discovery);
  const changes = planChanges(directory, dataPath, dataFiles(cluster, snippets));
  place.findings.push(...changes.conflicts);
  respectNeighbours(
    dataPath,
    spec,
    changes,
    discovery.claims.map(({ profile }) => profile),
  );
  stopAtErrors(place);
  return { before, manifests, changes };
}

async function writeManifests(directory: string, manifests: ReadonlyMap<string, string>): Promise<void> {
  await writeAllPrivate(directory, manifests);
  const present = readdirSync(join(directory, 'manifests')).map((name) => `manifests/${name}`);
  for (const name of [...present.filter((each) => each.startsWith(APP_MANIFESTS)), LAYOUT.resources]) {
    if (!manifests.has(name)) rmSync(join(directory, name), { force: true });
  }
}

function removeDeparted(directory: string, before: Cluster, cluster: Cluster): void {
  const staying = new Set(controllersOf(cluster).map(({ name }) => name));
  for (const { name } of controllersOf(before).filter((node) => !staying.has(node.name))) {
    const pairs = [`etcd-server-${name}`, `etcd-peer-${name}`].flatMap((leaf) => [
      LAYOUT.certificate(leaf),
      LAYOUT.key(leaf),
    ]);
    for (const file of [...pairs, LAYOUT.staticManifest(`etcd-${name}`)])
      rmSync(join(directory, file), { force: true });
  }
}

function expiryWarnings(directory: string, cluster: Cluster): Diagnostic[] {
  const [first] = listCertificates(directory, cluster).sort((a, b) => a.expires.getTime() - b.expires.getTime());
  if (!first || first.expires.getTime() - Date.now() > WARN_BEFORE_EXPIRY_MS) return [];
  const file = join(directory, LAYOUT.certificate(first.name));
  return [
    warning(
      { file },
      `this certificate ends on ${first.expires.toISOString().slice(0, 10)}`,
      `Run: firesteel cluster renew ${directory}`,
    ),
  ];
}

/** From then on the folder is known to be render's own, also if it is stopped. One with other files keeps its mode. */
async function adopt(directory: string, isEmpty: boolean): Promise<void> {
  if (isEmpty) {
    chmodSync(directory, PRIVATE.folder);
    await writePrivate(directory, '.gitignore', '*\n');
  }
  if (!existsSync(join(directory, LAYOUT.ledger))) await writePrivate(directory, LAYOUT.ledger, '{}\n');
}

async function write(spec: Spec, options: RenderOptions, isEmpty: boolean): Promise<Rendered> {
  const { source, directory, dataPath, statePath } = options;
  const { cluster, place } = spec;
  const { before, manifests, changes } = await plan(spec, options);
  await adopt(directory, isEmpty);
  if (!cluster.kubeconfig) {
    await writeControlPlane(directory, cluster, { isNew: !before });
    // One that has expired stays, so that rendering again changes nothing. Bootstrap replaces it.
    await freshToken(directory, -Infinity);
  }
  await writeManifests(directory, manifests);
  if (before) removeDeparted(directory, before, cluster);
  const paths = { specPath: resolve(source.name), dataPath: resolve(dataPath), statePath };
  const record: ClusterRecord = { version: RECORD_VERSION, ...paths, cluster };
  await writePrivate(directory, LAYOUT.record, `${JSON.stringify(record, null, 2)}\n`);
  await applyChanges(directory, dataPath, changes);
  const abandoned = changes.abandoned.map((name) =>
    warning(
      { file: join(dataPath, name) },
      'the cluster no longer needs this file, but it was edited and so stays',
      'Remove it yourself.',
    ),
  );
  const warnings = [...place.findings, ...abandoned, ...expiryWarnings(directory, cluster)];
  return { cluster, isNew: !before, written: changes.write, removed: changes.remove, warnings };
}

/** Writes nothing unless all is in order, and can be run again after any interruption. Throws a Fault. */
export async function renderCluster(options: RenderOptions): Promise<Rendered> {
  const { source, discovery, directory, dataPath, assetsPath } = options;
  const spec = parseSpec(source, discovery);
  refuseIfServed(directory, dataPath, assetsPath);
  const made = mkdirSync(directory, { recursive: true, mode: PRIVATE.folder });
  const isEmpty = readdirSync(directory).length === 0;
  const unlock = await tryLock(directory);
  if (!unlock) throw fault({ file: directory }, 'another firesteel is writing this folder', 'Wait until it is done.');
  try {
    return await write(spec, options, isEmpty);
  } finally {
    await unlock();
    if (made && readdirSync(directory).length === 0) rmdirSync(directory);
  }
}
