import { generateKeyPair, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';

const RSA_BITS = 2048;
const generate = promisify(generateKeyPair);

/** A private key: ECDSA on P-256 unless `type` says otherwise. */
export async function generateKey(type?: 'ecdsa' | 'rsa'): Promise<KeyObject> {
  const pair = type === 'rsa' ? generate('rsa', { modulusLength: RSA_BITS }) : generate('ec', { namedCurve: 'P-256' });
  return (await pair).privateKey;
}
