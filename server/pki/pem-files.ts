import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { attempt, Fault, fault } from '../source/diagnostic.js';
import { readSourceFile } from '../source/source-file.js';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g;

/** A certificate, the rest of its chain, and its key. */
export interface KeyPair {
  chain: [X509Certificate, ...X509Certificate[]];
  key: KeyObject;
}

function readPem(file: string, remedy: string): string {
  const source = attempt(() => readSourceFile(file));
  if (!(source instanceof Fault)) return source.text;
  throw new Fault(source.diagnostics.map((each) => ({ ...each, hint: `${each.hint ?? ''} ${remedy}`.trim() })));
}

/** The certificates of a PEM file. Throws a Fault whose hint is `remedy`. */
export function readCertificates(file: string, remedy: string): KeyPair['chain'] {
  const [first, ...others] = (readPem(file, remedy).match(CERTIFICATE) ?? []).map((pem) => {
    try {
      return new X509Certificate(pem);
    } catch {
      throw fault({ file }, 'a certificate in this file is damaged', remedy);
    }
  });
  if (!first) throw fault({ file }, 'the file holds no PEM certificate', remedy);
  return [first, ...others];
}

/** Throws a Fault unless one of the certificates is valid now. */
export function checkDates(file: string, certificates: KeyPair['chain'], remedy: string): void {
  const flaws = certificates.map(({ validFrom, validTo }) => {
    if (Date.parse(validTo) < Date.now()) return `the certificate expired on ${validTo}`;
    return (
      Date.parse(validFrom) > Date.now() && `the certificate is not valid until ${validFrom}, by this host's clock`
    );
  });
  if (flaws[0] && flaws.every(Boolean)) throw fault({ file }, flaws[0], remedy);
}

export function readKey(file: string, remedy: string): KeyObject {
  const pem = readPem(file, remedy);
  if (pem.includes('ENCRYPTED')) throw fault({ file }, 'the key has a passphrase', remedy);
  try {
    return createPrivateKey(pem);
  } catch {
    throw fault({ file }, 'the file holds no PEM private key', remedy);
  }
}

/** Throws a Fault unless the certificate is valid now and the key is its own. */
export function readKeyPair(certFile: string, keyFile: string, remedy: string): KeyPair {
  const chain = readCertificates(certFile, remedy);
  const key = readKey(keyFile, remedy);
  if (!chain[0].checkPrivateKey(key)) throw fault({ file: keyFile }, `this is not the key of ${certFile}`, remedy);
  checkDates(certFile, [chain[0]], remedy);
  return { chain, key };
}

export function toPem({ chain, key }: KeyPair): { cert: string; key: string } {
  return { cert: chain.join(''), key: key.export({ type: 'pkcs8', format: 'pem' }).toString() };
}
