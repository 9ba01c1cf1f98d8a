import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { createAuthority, issueCertificate } from '../pki/certificates.js';
import { canonicalName, namesOf, parseNames } from '../pki/names.js';
import { type KeyPair, readCertificates, readKeyPair, toPem } from '../pki/pem-files.js';
import { fault } from '../source/diagnostic.js';
import { printJson } from './output.js';

const CA_DAYS = 3650;
const LEAF_DAYS = 730;
const KEY_MODE = 0o600;
const CERT_MODE = 0o644;
const NEW_CA =
  'A CA is never overwritten: for a new one, name another folder with --out, or move ca.crt and ca.key away.';

type Files = { cert: string; key: string };

/** A renewal keeps the names that clients already use. */
function usualNames({ cert }: Files): string[] {
  const present = existsSync(cert) ? namesOf(readCertificates(cert, 'Give its names with --san.')[0]) : [];
  return present.length > 0 ? present : ['localhost', '127.0.0.1', canonicalName(hostname()) ?? 'localhost'];
}

function readAuthority({ cert, key }: Files): KeyPair {
  const ca = readKeyPair(cert, key, NEW_CA);
  if (!ca.chain[0].ca) throw fault({ file: cert }, "this is not a CA's certificate", NEW_CA);
  return ca;
}

async function makeAuthority(files: Files): Promise<KeyPair> {
  const ca = await createAuthority({ commonName: 'firesteel CA', days: CA_DAYS });
  const { cert, key } = toPem(ca);
  writeFileSync(files.key, key, { mode: KEY_MODE, flag: 'wx', flush: true });
  writeFileSync(files.cert, cert, { mode: CERT_MODE, flag: 'wx', flush: true });
  return ca;
}

function writeLeaf(files: Files, leaf: KeyPair): void {
  const { cert, key } = toPem(leaf);
  writeFileAtomic.sync(files.key, key, { mode: KEY_MODE });
  writeFileAtomic.sync(files.cert, cert, { mode: CERT_MODE });
}

export async function certs({ out, san = [], json }: { out: string; san?: string[]; json?: boolean }): Promise<void> {
  const pathsOf = (name: string): Files => ({ cert: join(out, `${name}.crt`), key: join(out, `${name}.key`) });
  const files = { ca: pathsOf('ca'), server: pathsOf('server'), client: pathsOf('client') };
  const names = [...new Set(san.length > 0 ? san.flatMap(parseNames) : usualNames(files.server))];
  const newCa = !existsSync(files.ca.cert) && !existsSync(files.ca.key);
  mkdirSync(out, { recursive: true });
  const ca = newCa ? await makeAuthority(files.ca) : readAuthority(files.ca);
  const days = LEAF_DAYS;
  const server = await issueCertificate(ca, { commonName: 'firesteel server', usages: ['server'], names, days });
  const client = await issueCertificate(ca, { commonName: 'firesteel client', usages: ['client'], days });
  writeLeaf(files.server, server);
  writeLeaf(files.client, client);

  const expires = new Date(server.chain[0].validTo).toISOString();
  if (json) return printJson({ newCa, names, expires, files });
  console.log(`${newCa ? 'Made a CA, and' : 'Kept the CA, and made new'} server and client certificates in ${out}.
They are valid until ${expires.slice(0, 10)}. Clients must call the server by one of these names: ${names.join(', ')}
Next:
  1. firesteel serve --rpc-address :8081 --ca-file ${files.ca.cert} --cert-file ${files.server.cert} --key-file ${files.server.key}
  2. Give clients ca.crt, client.crt and client.key. Only this command needs ca.key, so keep that apart.`);
}
