// Makes and keeps the keys and certificates under tls/.
import { createPrivateKey, createPublicKey, type KeyObject, X509Certificate } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAuthority, issueCertificate } from '../pki/certificates.js';
import { generateKey } from '../pki/keys.js';
import { namesOf } from '../pki/names.js';
import { type KeyPair, readCertificates, readKey, readKeyPair, toPem } from '../pki/pem-files.js';
import { fault } from '../source/diagnostic.js';
import { AUTHORITIES, type Leaf, leavesOf } from './certificate-plan.js';
import type { Cluster } from './cluster.js';
import { LAYOUT } from './directory.js';
import { readPrivate, writeAllPrivate } from './private-files.js';

const CA_DAYS = 3653;
const LEAF_DAYS = 365;
const LOST_HINT =
  'The cluster trusts no other, so it is never made again: restore it from a backup, or from a controller.';

/** Undefined if it is missing or damaged. */
function salvage<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function stillServes(directory: string, leaf: Leaf, key: KeyObject, ca: KeyPair): boolean {
  const certificate = salvage(() => new X509Certificate(readPrivate(directory, LAYOUT.certificate(leaf.name))));
  if (!certificate?.checkPrivateKey(key) || !certificate.verify(ca.chain[0].publicKey)) return false;
  return namesOf(certificate).sort().join() === (leaf.names ?? []).toSorted().join();
}

export interface CredentialOptions {
  /** No node can hold any of them yet, so a CA that is missing may be made. */
  isNew?: boolean;
  /** Gives each leaf a new key and a new year. */
  renew?: boolean;
}

/** Makes what is missing, and signs again, with the same key, a leaf whose names changed. Throws a Fault. */
export async function ensureCredentials(
  directory: string,
  cluster: Cluster,
  options: CredentialOptions,
): Promise<void> {
  const { keyType } = cluster;
  const path = (name: string) => join(directory, name);
  const isToMake = (name: string) => options.isNew && !existsSync(path(name));
  const [keys, certificates] = [new Map<string, string>(), new Map<string, string>()];

  function keep(name: string, pair: KeyPair): KeyPair {
    const { cert, key } = toPem(pair);
    keys.set(LAYOUT.key(name), key);
    certificates.set(LAYOUT.certificate(name), cert);
    return pair;
  }

  async function ensureLeaf(leaf: Leaf, authority: Promise<KeyPair>): Promise<void> {
    const kept = options.renew ? undefined : salvage(() => createPrivateKey(readFileSync(path(LAYOUT.key(leaf.name)))));
    const [key, ca] = await Promise.all([kept ?? generateKey(keyType), authority]);
    if (kept && stillServes(directory, leaf, kept, ca)) return;
    keep(leaf.name, await issueCertificate(ca, { ...leaf, days: LEAF_DAYS, key }));
  }

  async function ensureAuthority(name: string): Promise<KeyPair> {
    if (!isToMake(LAYOUT.certificate(name)))
      return readKeyPair(path(LAYOUT.certificate(name)), path(LAYOUT.key(name)), LOST_HINT);
    const commonName = name === 'ca' ? 'kubernetes-ca' : name;
    return keep(name, await createAuthority({ commonName, organizations: [cluster.name], days: CA_DAYS, keyType }));
  }

  async function ensureServiceAccountKey(): Promise<void> {
    const name = LAYOUT.key('service-account');
    const isMade = isToMake(name);
    const key = isMade ? await generateKey(keyType) : readKey(path(name), LOST_HINT);
    if (isMade) keys.set(name, key.export({ type: 'pkcs8', format: 'pem' }).toString());
    const publicKey = createPublicKey(key).export({ type: 'spki', format: 'pem' }).toString();
    certificates.set(LAYOUT.serviceAccountPublicKey, publicKey);
  }

  const leaves = leavesOf(cluster);
  const work = AUTHORITIES.flatMap((name) => {
    const ca = ensureAuthority(name);
    return leaves.filter(({ authority }) => authority === name).map((leaf) => ensureLeaf(leaf, ca));
  });
  // Nothing is written until all that cannot be replaced is known to be there, and no CA's certificate before its key.
  await Promise.all([...work, ensureServiceAccountKey()]);
  await writeAllPrivate(directory, keys);
  await writeAllPrivate(directory, certificates);
}

/** A renewal that was cut short leaves keys that are newer than their certificates. Throws a Fault. */
export function checkLeaves(directory: string, cluster: Cluster): void {
  const hint = 'Run "cluster renew" again.';
  for (const { name } of leavesOf(cluster)) {
    const [certificate, file] = [join(directory, LAYOUT.certificate(name)), join(directory, LAYOUT.key(name))];
    if (!readCertificates(certificate, hint)[0].checkPrivateKey(readKey(file, hint)))
      throw fault({ file }, `this is not the key of ${certificate}`, hint);
  }
}

/** The CAs, then the leaves. A cluster that was not rendered here has none. Throws a Fault. */
export function listCertificates(directory: string, cluster: Cluster): { name: string; expires: Date }[] {
  if (cluster.kubeconfig) return [];
  return [...AUTHORITIES, ...leavesOf(cluster).map(({ name }) => name)].map((name) => {
    const [certificate] = readCertificates(join(directory, LAYOUT.certificate(name)), 'Render again.');
    return { name, expires: new Date(certificate.validTo) };
  });
}
