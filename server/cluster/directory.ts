// The folder that `cluster render --out` writes, and from which the other commands work.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fault } from '../source/diagnostic.js';
import { readSourceFile } from '../source/source-file.js';
import type { Cluster } from './cluster.js';

export const RECORD_VERSION = 1;

export const APP_MANIFESTS = 'manifests/app-';

/** Paths inside the folder. */
export const LAYOUT = {
  record: 'cluster.json',
  /** What render made, here and in the data directory. */
  ledger: 'rendered.json',
  certificate: (name: string) => `tls/${name}.crt`,
  key: (name: string) => `tls/${name}.key`,
  serviceAccountPublicKey: 'tls/service-account.pub',
  adminKubeconfig: 'auth/kubeconfig',
  kubeconfig: (name: string) => `auth/${name}.conf`,
  token: 'auth/bootstrap-token.json',
  staticManifest: (name: string) => `static-manifests/${name}.yaml`,
  manifest: (name: string) => `manifests/${name}.yaml`,
  appManifest: (name: string) => `${APP_MANIFESTS}${name}.yaml`,
  resources: 'resources/resources.yaml',
};

export const SECRET_FOLDERS = ['tls', 'auth', 'manifests', 'resources'];

export interface ClusterRecord {
  version: typeof RECORD_VERSION;
  cluster: Cluster;
  /** Absolute paths, as they were when it was rendered. */
  specPath: string;
  dataPath: string;
  statePath: string;
}

export const RESTORE_HINT = 'Restore it from a backup of this folder.';

/** One of the JSON files that firesteel keeps in the folder, if it is there. Throws a Fault. */
export function readOwnJson<T>(directory: string, name: string, hint: string): T | undefined {
  const file = join(directory, name);
  if (!existsSync(file)) return undefined;
  const { text } = readSourceFile(file);
  try {
    return JSON.parse(text);
  } catch {
    throw fault({ file }, 'the file is damaged', hint);
  }
}

/** Throws a Fault. */
export function findRecord(directory: string): ClusterRecord | undefined {
  const record = readOwnJson<Partial<ClusterRecord> | null>(directory, LAYOUT.record, RESTORE_HINT);
  if (record === undefined) return undefined;
  const file = join(directory, LAYOUT.record);
  if (!record?.cluster) throw fault({ file }, 'firesteel did not write this file', 'Give --out a folder of its own.');
  if (record.version !== RECORD_VERSION)
    throw fault({ file }, 'a newer firesteel wrote this file', 'Upgrade this one.');
  return record as ClusterRecord;
}

/** Throws a Fault. */
export function readRecord(directory: string): ClusterRecord {
  const record = findRecord(directory);
  if (record) return record;
  throw fault(
    { file: directory },
    'no cluster was rendered here',
    'Run "firesteel cluster render SPEC --out DIR" first.',
  );
}
