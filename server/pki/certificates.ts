import type { KeyObject } from 'node:crypto';
import { generateKey } from './keys.js';
import type { KeyPair } from './pem-files.js';
import {
  basicConstraints,
  type Extension,
  extendedKeyUsage,
  keyUsage,
  signCertificate,
  subjectAltName,
} from './x509.js';

export interface CertificateOptions {
  commonName: string;
  organizations?: readonly string[];
  /** How long it is valid, though never for longer than its CA. */
  days: number;
  /** ECDSA on P-256 unless this says otherwise. */
  keyType?: 'ecdsa' | 'rsa';
  /** A private key to keep, in place of a new one. */
  key?: KeyObject | undefined;
}

export interface LeafOptions extends CertificateOptions {
  usages: readonly ('server' | 'client')[];
  /** DNS names in ASCII, and IP addresses. */
  names?: readonly string[];
}

const DAY_MS = 24 * 60 * 60 * 1000;
/** A machine that has just been switched on may have its clock in local time, which is up to 14 hours off. */
const BACKDATE_MS = DAY_MS;

async function certify(options: CertificateOptions, extensions: Extension[], ca?: KeyPair): Promise<KeyPair> {
  const { commonName, organizations = [], days, keyType } = options;
  const key = options.key ?? (await generateKey(keyType));
  const notBefore = Date.now() - BACKDATE_MS;
  const notAfter = Math.min(Date.now() + days * DAY_MS, ca ? Date.parse(ca.chain[0].validTo) : Infinity);
  return { chain: [signCertificate({ commonName, organizations, notBefore, notAfter, extensions }, key, ca)], key };
}

/** A self-signed CA that signs leaves, and no other CA. */
export function createAuthority(options: CertificateOptions): Promise<KeyPair> {
  return certify(options, [basicConstraints('ca'), keyUsage('digitalSignature', 'keyCertSign', 'cRLSign')]);
}

/** A key and its certificate, for a server, a client or both. Throws a Fault. */
export function issueCertificate(ca: KeyPair, options: LeafOptions): Promise<KeyPair> {
  const { usages, names = [], key, keyType } = options;
  const isRsa = (key?.asymmetricKeyType ?? keyType) === 'rsa';
  const extensions = [
    basicConstraints('leaf'),
    isRsa ? keyUsage('digitalSignature', 'keyEncipherment') : keyUsage('digitalSignature'),
    extendedKeyUsage(usages),
    ...(names.length > 0 ? [subjectAltName(names)] : []),
  ];
  return certify(options, extensions, ca);
}
