import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { LRUCache } from 'lru-cache';
import {
  createMessage,
  decryptKey,
  config as defaults,
  type enums,
  type PrivateKey,
  readPrivateKeys,
  sign,
} from 'openpgp';
import { fault } from '../source/diagnostic.js';

/** Makes detached OpenPGP signatures. */
export type Signer = (body: string | Buffer, format: 'binary' | 'armored') => Promise<string | Buffer>;

const REMEMBERED = 20_000;
/** How strong a key must be is for those who verify with it to say, and matchbox signs with these. */
const config = { minRSABits: 1024, rejectPublicKeyAlgorithms: new Set<enums.publicKey>() };
const EXPORT = 'Make it with: gpg --export-secret-keys KEY > FILE';

/** The first key of the ring, unlocked. */
async function readKey(file: string, passphrase: string | undefined): Promise<PrivateKey> {
  const failing = (problem: string, hint: string) => (thrown: Error) => {
    throw fault({ file }, `${problem}: ${thrown.message}`, hint);
  };
  const ring = await readFile(file).catch(failing('the key ring cannot be read', EXPORT));
  const reading = ring.includes('-----BEGIN PGP')
    ? readPrivateKeys({ armoredKeys: String(ring) })
    : readPrivateKeys({ binaryKeys: ring });
  const [key] = await reading.catch(failing('this is not a ring of secret keys', EXPORT));
  if (!key) throw fault({ file }, 'the key ring is empty', EXPORT);
  const setPassphrase = 'Give it in FIRESTEEL_PASSPHRASE or MATCHBOX_PASSPHRASE.';
  if (!key.isDecrypted() && !passphrase) throw fault({ file }, 'the key has a passphrase', setPassphrase);
  const unlocked = key.isDecrypted()
    ? key
    : await decryptKey({ privateKey: key, passphrase }).catch(failing('the key stays locked', setPassphrase));
  await unlocked
    .getSigningKey(undefined, undefined, undefined, { ...defaults, ...config })
    .catch(failing('the key cannot sign', 'Extend it if it has expired, or make a new one.'));
  return unlocked;
}

/** Throws a Fault. */
export async function loadSigner(keyRingPath: string, passphrase: string | undefined): Promise<Signer> {
  const signingKeys = await readKey(keyRingPath, passphrase);
  const signatures = new LRUCache<string, Promise<string | Buffer>>({ max: REMEMBERED });

  async function signed(body: string | Buffer, format: 'binary' | 'armored'): Promise<string | Buffer> {
    const options = {
      message: await createMessage({ binary: Buffer.from(body) }),
      signingKeys,
      detached: true,
      config,
    };
    return format === 'armored'
      ? String(await sign(options))
      : Buffer.from((await sign({ ...options, format })) as Uint8Array);
  }

  return (body, format) => {
    const key = format + createHash('sha256').update(body).digest('base64');
    const signature = signatures.get(key) ?? signed(body, format);
    signatures.set(key, signature);
    return signature;
  };
}
