// A certificate's fields, as RFC 5280 4.1 lays them out. asn1js encodes them, and node:crypto signs them.
// Whole X.509 libraries take longer to load than a cluster takes to render.
import { createHash, createPublicKey, type KeyObject, randomBytes, sign, X509Certificate } from 'node:crypto';
import { isIPv4 } from 'node:net';
import * as asn1 from 'asn1js';
import { Address6 } from 'ip-address';
import { fault } from '../source/diagnostic.js';
import type { KeyPair } from './pem-files.js';

type Value = asn1.BaseBlock;
export type Extension = asn1.Sequence;

const IDS = {
  commonName: '2.5.4.3',
  organization: '2.5.4.10',
  subjectKeyIdentifier: '2.5.29.14',
  keyUsage: '2.5.29.15',
  subjectAltName: '2.5.29.17',
  basicConstraints: '2.5.29.19',
  authorityKeyIdentifier: '2.5.29.35',
  extendedKeyUsage: '2.5.29.37',
  server: '1.3.6.1.5.5.7.3.1',
  client: '1.3.6.1.5.5.7.3.2',
  sha256WithRsa: '1.2.840.113549.1.1.11',
  ecdsaWithSha256: '1.2.840.10045.4.3.2',
};
const CONTEXT_CLASS = 3;
const TAGS = { version: 0, extensions: 3, keyIdentifier: 0, dnsName: 2, ipAddress: 7 };
const KEY_USAGE_BITS = { digitalSignature: 0, keyEncipherment: 2, keyCertSign: 5, cRLSign: 6 };
const NIST_CURVES = ['prime256v1', 'secp384r1', 'secp521r1'];
const VERSION_3 = 2;
const SERIAL_BYTES = 16;
/** RFC 5280 4.1.2.5. */
const FIRST_FOUR_DIGIT_YEAR = 2050;

const id = (name: keyof typeof IDS) => new asn1.ObjectIdentifier({ value: IDS[name] });
const sequence = (...value: Value[]) => new asn1.Sequence({ value });
const tag = (name: keyof typeof TAGS) => ({ tagClass: CONTEXT_CLASS, tagNumber: TAGS[name] });
const explicit = (name: keyof typeof TAGS, value: Value) =>
  new asn1.Constructed({ idBlock: tag(name), value: [value] });
const implicit = (name: keyof typeof TAGS, valueHex: Uint8Array) =>
  new asn1.Primitive({ idBlock: tag(name), valueHex });
const encode = (value: Value) => Buffer.from(value.toBER());
const decode = (bytes: Uint8Array) => asn1.fromBER(bytes, { parseEmbedded: false }).result;
const membersOf = (value: Value | undefined) => (value instanceof asn1.Constructed ? value.valueBlock.value : []);
const bytesOf = (value: Value) => (value as asn1.OctetString).valueBlock.valueHexView;

function extension(name: keyof typeof IDS, value: Value, isCritical = false): Extension {
  const critical = isCritical ? [new asn1.Boolean({ value: true })] : [];
  return sequence(id(name), ...critical, new asn1.OctetString({ valueHex: encode(value) }));
}

/** A CA signs leaves, and no other CA. */
export function basicConstraints(kind: 'ca' | 'leaf'): Extension {
  const fields = kind === 'ca' ? [new asn1.Boolean({ value: true }), new asn1.Integer({ value: 0 })] : [];
  return extension('basicConstraints', sequence(...fields), true);
}

export function keyUsage(...usages: (keyof typeof KEY_USAGE_BITS)[]): Extension {
  const fromRight = usages.map((usage) => 7 - KEY_USAGE_BITS[usage]);
  const valueHex = Uint8Array.of(fromRight.reduce((byte, bit) => byte | (1 << bit), 0));
  // DER leaves out the zero bits at the end.
  return extension('keyUsage', new asn1.BitString({ valueHex, unusedBits: Math.min(...fromRight) }), true);
}

export function extendedKeyUsage(usages: readonly ('server' | 'client')[]): Extension {
  return extension('extendedKeyUsage', sequence(...usages.map(id)));
}

function alternativeName(name: string): Value {
  if (isIPv4(name)) return implicit('ipAddress', Uint8Array.from(name.split('.'), Number));
  if (!name.includes(':')) return implicit('dnsName', Buffer.from(name));
  return implicit('ipAddress', Buffer.from(new Address6(name).canonicalForm().replaceAll(':', ''), 'hex'));
}

export function subjectAltName(names: readonly string[]): Extension {
  return extension('subjectAltName', sequence(...names.map(alternativeName)));
}

function attribute(name: keyof typeof IDS, value: string): Value {
  return new asn1.Set({ value: [sequence(id(name), new asn1.Utf8String({ value }))] });
}

function time(ms: number): Value {
  const valueDate = new Date(ms);
  valueDate.setUTCMilliseconds(0);
  const Time = valueDate.getUTCFullYear() < FIRST_FOUR_DIGIT_YEAR ? asn1.UTCTime : asn1.GeneralizedTime;
  return new Time({ valueDate });
}

/** RFC 4055 5 and RFC 5758 3.2. */
function algorithmOf({ asymmetricKeyType, asymmetricKeyDetails }: KeyObject): Value {
  if (asymmetricKeyType === 'rsa') return sequence(id('sha256WithRsa'), new asn1.Null());
  if (NIST_CURVES.includes(asymmetricKeyDetails?.namedCurve ?? '')) return sequence(id('ecdsaWithSha256'));
  throw fault(undefined, "the CA's key is neither RSA nor ECDSA on a NIST curve", 'Use a CA that has such a key.');
}

/** A leaf must repeat its CA's name and key identifier byte for byte, whoever made that CA. */
function issuerOf({ raw }: X509Certificate): { name: Value; extensions: Extension[] } {
  const fields = membersOf(membersOf(decode(raw))[0]);
  const [_algorithm, _issuer, _validity, name = sequence()] = fields.filter((each) => each instanceof asn1.Sequence);
  const list = fields.find(
    ({ idBlock }) => idBlock.tagClass === CONTEXT_CLASS && idBlock.tagNumber === TAGS.extensions,
  );
  const keyId = membersOf(membersOf(list)[0])
    .map(membersOf)
    .find(([first]) => first instanceof asn1.ObjectIdentifier && first.getValue() === IDS.subjectKeyIdentifier)
    ?.at(-1);
  const value = keyId && sequence(implicit('keyIdentifier', bytesOf(decode(bytesOf(keyId)))));
  return { name, extensions: value ? [extension('authorityKeyIdentifier', value)] : [] };
}

export interface CertificateFields {
  commonName: string;
  organizations: readonly string[];
  /** In milliseconds since 1970. */
  notBefore: number;
  notAfter: number;
  /** The key identifiers are added to these. */
  extensions: readonly Extension[];
}

/** Certifies a key: by `ca`, or else by itself. Throws a Fault. */
export function signCertificate(fields: CertificateFields, key: KeyObject, ca?: KeyPair): X509Certificate {
  const subject = sequence(
    ...fields.organizations.map((name) => attribute('organization', name)),
    attribute('commonName', fields.commonName),
  );
  const issuer = ca ? issuerOf(ca.chain[0]) : { name: subject, extensions: [] };
  const signer = ca?.key ?? key;
  const algorithm = algorithmOf(signer);
  const publicKey = createPublicKey(key).export({ type: 'spki', format: 'der' });
  const keyId = new asn1.OctetString({ valueHex: createHash('sha1').update(publicKey).digest() });
  const extensions = [...fields.extensions, extension('subjectKeyIdentifier', keyId), ...issuer.extensions];
  const signed = sequence(
    explicit('version', new asn1.Integer({ value: VERSION_3 })),
    // The first byte makes it positive, and as short as DER demands.
    new asn1.Integer({ valueHex: Buffer.of(1, ...randomBytes(SERIAL_BYTES)) }),
    algorithm,
    issuer.name,
    sequence(time(fields.notBefore), time(fields.notAfter)),
    subject,
    decode(publicKey),
    explicit('extensions', sequence(...extensions)),
  );
  const signature = new asn1.BitString({ valueHex: sign('sha256', encode(signed), signer) });
  return new X509Certificate(encode(sequence(signed, algorithm, signature)));
}
