import 'reflect-metadata';
import { createPublicKey, type KeyObject, webcrypto, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import { fault } from '../source/diagnostic.js';
import { generateKey } from './keys.js';
import type { KeyPair } from './pem-files.js';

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
const CURVES: Record<string, string> = { prime256v1: 'P-256', secp384r1: 'P-384', secp521r1: 'P-521' };
const USAGES = { server: x509.ExtendedKeyUsage.serverAuth, client: x509.ExtendedKeyUsage.clientAuth };
const { digitalSignature, keyEncipherment, keyCertSign, cRLSign } = x509.KeyUsageFlags;

function signingKey(key: KeyObject): Promise<webcrypto.CryptoKey> {
  const namedCurve = CURVES[key.asymmetricKeyDetails?.namedCurve ?? ''];
  if (!namedCurve && key.asymmetricKeyType !== 'rsa') {
    throw fault(undefined, "the CA's key is neither RSA nor ECDSA on a NIST curve", 'Use a CA that has such a key.');
  }
  const algorithm = namedCurve ? { name: 'ECDSA', namedCurve } : { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' };
  return webcrypto.subtle.importKey('pkcs8', key.export({ type: 'pkcs8', format: 'der' }), algorithm, false, ['sign']);
}

/** Signs a key: by `ca`, or else by itself. */
async function certify(options: CertificateOptions, extensions: x509.Extension[], ca?: KeyPair): Promise<KeyPair> {
  const { commonName, organizations = [], days, keyType } = options;
  const privateKey = options.key ?? (await generateKey(keyType));
  const publicKey = createPublicKey(privateKey);
  const spki = new x509.PublicKey(new Uint8Array(publicKey.export({ type: 'spki', format: 'der' })));
  // A plain string would be read for escapes and for "#", which starts hexadecimal.
  const subject = new x509.Name([
    ...organizations.map((utf8String) => ({ O: [{ utf8String }] })),
    { CN: [{ utf8String: commonName }] },
  ]);
  const issuer = ca && new x509.X509Certificate(new Uint8Array(ca.chain[0].raw));
  const issuerKeyId = issuer?.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subjectName ?? subject,
    notBefore: new Date(Date.now() - BACKDATE_MS),
    notAfter: new Date(Math.min(Date.now() + days * DAY_MS, issuer?.notAfter.getTime() ?? Infinity)),
    publicKey: spki,
    signingKey: await signingKey(ca?.key ?? privateKey),
    extensions: [
      ...extensions,
      await x509.SubjectKeyIdentifierExtension.create(spki),
      ...(issuerKeyId ? [new x509.AuthorityKeyIdentifierExtension(issuerKeyId)] : []),
    ],
  });
  return { chain: [new X509Certificate(Buffer.from(certificate.rawData))], key: privateKey };
}

/** A self-signed CA that signs leaves, and no other CA. */
export function createAuthority(options: CertificateOptions): Promise<KeyPair> {
  return certify(options, [
    new x509.BasicConstraintsExtension(true, 0, true),
    new x509.KeyUsagesExtension(digitalSignature | keyCertSign | cRLSign, true),
  ]);
}

/** A new key and its certificate, for a server, a client or both. Throws a Fault. */
export function issueCertificate(ca: KeyPair, options: LeafOptions): Promise<KeyPair> {
  const { usages, names = [], keyType } = options;
  const alternatives = names.map((value) => ({ type: isIP(value) ? ('ip' as const) : ('dns' as const), value }));
  const extensions = [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(digitalSignature | (keyType === 'rsa' ? keyEncipherment : 0), true),
    new x509.ExtendedKeyUsageExtension(usages.map((usage) => USAGES[usage])),
    ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(alternatives)] : []),
  ];
  return certify(options, extensions, ca);
}
