// Makes and keeps the keys and certificates under tls/.
import { createPrivateKey, createPublicKey, type KeyObject, X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { generateKey } from '../pki/keys.js';
import { namesOf } from '../pki/names.js';
import { type KeyPair, readCertificates, readKey, readKeyPair, toPem } from '../pki/pem-files.js';
import { AUTHORITIES, type Leaf, leavesOf } from './certificate-plan.js';
import type { Cluster } from './cluster.js';
import { LAYOUT } from './directory.js';
import { readPrivate, writePrivate } from './private-files.js';

const CA_DAYS = 3653;
const LEAF_DAYS = 365;
const LOST_HINT =
  'The cluster trusts no other, so it is never made again: restore it from a backup, or from a controller.';

/** Slow to load, and not needed when all is in place. */
const signer = () => import('../pki/certificates.js');

async function save(directory: string, name: string, pair: KeyPair): Promise<KeyPair> {
  const { cert, key } = toPem(pair);
  await writePrivate(directory, LAYOUT.key(name), key);
  await writePrivate(directory, LAYOUT.certificate(name), cert);
  return pair;
}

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

  async function ensureLeaf(leaf: Leaf, ca: KeyPair): Promise<void> {
    const key = options.renew
      ? undefined
      : salvage(() => createPrivateKey(readPrivate(directory, LAYOUT.key(leaf.name))));
    if (key && stillServes(directory, leaf, key, ca)) return;
    const { issueCertificate } = await signer();
    await save(directory, leaf.name, await issueCertificate(ca, { ...leaf, days: LEAF_DAYS, keyType, key }));
  }

  async function ensureAuthority(name: string): Promise<KeyPair> {
    const certificate = path(LAYOUT.certificate(name));
    if (!options.isNew || existsSync(certificate)) return readKeyPair(certificate, path(LAYOUT.key(name)), LOST_HINT);
    const { createAuthority } = await signer();
    const commonName = name === 'ca' ? 'kubernetes-ca' : name;
    return save(
      directory,
      name,
      await createAuthority({ commonName, organizations: [cluster.name], days: CA_DAYS, keyType }),
    );
  }

  async function ensureServiceAccountKey(): Promise<void> {
    const name = LAYOUT.key('service-account');
    const isMade = options.isNew && !existsSync(path(name));
    const key = isMade ? await generateKey(keyType) : readKey(path(name), LOST_HINT);
    if (isMade) await writePrivate(directory, name, key.export({ type: 'pkcs8', format: 'pem' }).toString());
    const publicKey = createPublicKey(key).export({ type: 'spki', format: 'pem' }).toString();
    await writePrivate(directory, LAYOUT.serviceAccountPublicKey, publicKey);
  }

  // No leaf is touched until all that cannot be replaced is known to be there.
  const [authorities] = await Promise.all([Promise.all(AUTHORITIES.map(ensureAuthority)), ensureServiceAccountKey()]);
  const leaves = leavesOf(cluster);
  const signedBy = (index: number) => leaves.filter(({ authority }) => authority === AUTHORITIES[index]);
  await Promise.all(authorities.flatMap((ca, index) => signedBy(index).map((leaf) => ensureLeaf(leaf, ca))));
}

/** The CAs, then the leaves. A cluster that was not rendered here has none. Throws a Fault. */
export function listCertificates(directory: string, cluster: Cluster): { name: string; expires: Date }[] {
  if (cluster.kubeconfig) return [];
  return [...AUTHORITIES, ...leavesOf(cluster).map(({ name }) => name)].map((name) => {
    const [certificate] = readCertificates(join(directory, LAYOUT.certificate(name)), 'Render again.');
    return { name, expires: new Date(certificate.validTo) };
  });
}
