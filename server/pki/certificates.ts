// Certificates as RFC 5280 lays them out. Keys and signatures are node:crypto's.
import { createHash, createPublicKey, type KeyObject, randomBytes, sign, X509Certificate } from 'node:crypto';
import { isIP, isIPv4 } from 'node:net';
import { fault } from '../source/diagnostic.js';
import { bitString, contentsOf, element, membersOf, objectId, sequence, TAG, TRUE, time } from './der.js';
import { generateKey } from './keys.js';
import { canonicalName } from './names.js';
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
const SERIAL_BYTES = 16;
const IPV6_GROUPS = 8;
const VERSION_3 = element(TAG.explicit, element(TAG.integer, Buffer.of(2)));
const FIELDS = {
  keyIdentifier: TAG.implicit,
  dnsName: TAG.implicit + 2,
  ipAddress: TAG.implicit + 7,
  extensions: TAG.explicit + 3,
};
const KEY_USAGES = { digitalSignature: 0x80, keyEncipherment: 0x20, keyCertSign: 0x04, cRLSign: 0x02 };

const IDS = {
  commonName: objectId('2.5.4.3'),
  organization: objectId('2.5.4.10'),
  subjectKeyIdentifier: objectId('2.5.29.14'),
  keyUsage: objectId('2.5.29.15'),
  subjectAltName: objectId('2.5.29.17'),
  basicConstraints: objectId('2.5.29.19'),
  authorityKeyIdentifier: objectId('2.5.29.35'),
  extendedKeyUsage: objectId('2.5.29.37'),
  server: objectId('1.3.6.1.5.5.7.3.1'),
  client: objectId('1.3.6.1.5.5.7.3.2'),
};

/** With SHA-256, by the type of the key that signs (RFC 4055 5, RFC 5758 3.2). */
const SIGNATURES: Record<string, Buffer> = {
  rsa: sequence(objectId('1.2.840.113549.1.1.11'), element(TAG.null)),
  ec: sequence(objectId('1.2.840.10045.4.3.2')),
};
const NIST_CURVES = ['prime256v1', 'secp384r1', 'secp521r1'];

function algorithmOf({ asymmetricKeyType, asymmetricKeyDetails }: KeyObject): Buffer {
  const [algorithm, curve] = [SIGNATURES[asymmetricKeyType ?? ''], asymmetricKeyDetails?.namedCurve];
  if (algorithm && (!curve || NIST_CURVES.includes(curve))) return algorithm;
  throw fault(undefined, "the CA's key is neither RSA nor ECDSA on a NIST curve", 'Use a CA that has such a key.');
}

const extension = (id: Buffer, value: Buffer) => sequence(id, element(TAG.octetString, value));
const critical = (id: Buffer, value: Buffer) => sequence(id, TRUE, element(TAG.octetString, value));
const attribute = (id: Buffer, text: string) =>
  element(TAG.set, sequence(id, element(TAG.utf8String, Buffer.from(text))));

/** DER leaves out the zero bits at the end. */
function keyUsage(bits: number): Buffer {
  return critical(IDS.keyUsage, bitString(Buffer.of(bits), Math.log2(bits & -bits)));
}

function alternativeName(name: string): Buffer {
  if (!isIP(name)) return element(FIELDS.dnsName, Buffer.from(name));
  if (isIPv4(name)) return element(FIELDS.ipAddress, Buffer.from(name.split('.').map(Number)));
  const [head = [], tail = []] = (canonicalName(name) ?? '').split('::').map((part) => part.match(/[^:]+/g) ?? []);
  const groups = [...head, ...Array(IPV6_GROUPS - head.length - tail.length).fill(''), ...tail];
  return element(FIELDS.ipAddress, Buffer.from(groups.map((group) => group.padStart(4, '0')).join(''), 'hex'));
}

/** Positive, and with no zero byte first. */
function serialNumber(): Buffer {
  return element(TAG.integer, Buffer.of(1), randomBytes(SERIAL_BYTES));
}

/** A leaf must repeat its CA's name and key identifier byte for byte, whoever made that CA. */
function issuerOf({ raw }: X509Certificate): { name: Buffer; extensions: Buffer[] } {
  const fields = membersOf(membersOf(raw)[0]);
  const [_serial, _algorithm, _issuer, _validity, name = sequence()] = fields.filter(([tag]) => tag !== TAG.explicit);
  const own = membersOf(membersOf(fields.find(([tag]) => tag === FIELDS.extensions))[0]).map(membersOf);
  const identifier = own.find(([id]) => id?.equals(IDS.subjectKeyIdentifier))?.at(-1);
  if (!identifier) return { name, extensions: [] };
  const value = sequence(element(FIELDS.keyIdentifier, contentsOf(contentsOf(identifier))));
  return { name, extensions: [extension(IDS.authorityKeyIdentifier, value)] };
}

/** Signs a key: by `ca`, or else by itself. */
async function certify(options: CertificateOptions, extensions: Buffer[], ca?: KeyPair): Promise<KeyPair> {
  const { commonName, organizations = [], days, keyType } = options;
  const key = options.key ?? (await generateKey(keyType));
  const publicKey = createPublicKey(key).export({ type: 'spki', format: 'der' });
  const subject = sequence(
    ...organizations.map((name) => attribute(IDS.organization, name)),
    attribute(IDS.commonName, commonName),
  );
  const issuer = ca ? issuerOf(ca.chain[0]) : { name: subject, extensions: [] };
  const end = Math.min(Date.now() + days * DAY_MS, ca ? Date.parse(ca.chain[0].validTo) : Infinity);
  const validity = sequence(time(new Date(Date.now() - BACKDATE_MS)), time(new Date(end)));
  const identifier = element(TAG.octetString, createHash('sha1').update(publicKey).digest());
  const all = sequence(...extensions, extension(IDS.subjectKeyIdentifier, identifier), ...issuer.extensions);
  const signer = ca?.key ?? key;
  const algorithm = algorithmOf(signer);
  const signed = sequence(
    VERSION_3,
    serialNumber(),
    algorithm,
    issuer.name,
    validity,
    subject,
    publicKey,
    element(FIELDS.extensions, all),
  );
  return { chain: [new X509Certificate(sequence(signed, algorithm, bitString(sign('sha256', signed, signer))))], key };
}

/** A self-signed CA that signs leaves, and no other CA. */
export function createAuthority(options: CertificateOptions): Promise<KeyPair> {
  const { digitalSignature, keyCertSign, cRLSign } = KEY_USAGES;
  return certify(options, [
    critical(IDS.basicConstraints, sequence(TRUE, element(TAG.integer, Buffer.of(0)))),
    keyUsage(digitalSignature | keyCertSign | cRLSign),
  ]);
}

/** A key and its certificate, for a server, a client or both. Throws a Fault. */
export function issueCertificate(ca: KeyPair, options: LeafOptions): Promise<KeyPair> {
  const { usages, names = [], keyType } = options;
  const extensions = [
    critical(IDS.basicConstraints, sequence()),
    keyUsage(KEY_USAGES.digitalSignature | (keyType === 'rsa' ? KEY_USAGES.keyEncipherment : 0)),
    extension(IDS.extendedKeyUsage, sequence(...usages.map((usage) => IDS[usage]))),
    ...(names.length > 0 ? [extension(IDS.subjectAltName, sequence(...names.map(alternativeName)))] : []),
  ];
  return certify(options, extensions, ca);
}
