import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import * as openpgp from 'openpgp';
import { READ_BYTES } from './records.js';

export type Key = openpgp.Key;
export type Signature = openpgp.Signature;

const isArmored = (bytes: Buffer): boolean => bytes.includes('-----BEGIN PGP ');
const textOf = (bytes: Buffer): string => new TextDecoder().decode(bytes);

export function readKeys(bytes: Buffer): Promise<Key[]> {
  return isArmored(bytes) ? openpgp.readKeys({ armoredKeys: textOf(bytes) }) : openpgp.readKeys({ binaryKeys: bytes });
}

/** Keeps only signatures of a file's exact bytes: a "standalone" one, for instance, would hold for any file. */
export async function readSignature(bytes: Buffer): Promise<Signature> {
  const { packets } = await (isArmored(bytes)
    ? openpgp.readSignature({ armoredSignature: textOf(bytes) })
    : openpgp.readSignature({ binarySignature: bytes }));
  const ofBytes = new openpgp.PacketList<openpgp.SignaturePacket>();
  ofBytes.push(...packets.filter(({ signatureType }) => signatureType === openpgp.enums.signature.binary));
  if (!ofBytes.length) throw new Error('no signature of binary data');
  return new openpgp.Signature(ofBytes);
}

/** The key that, itself or by a subkey, claims to have made the signature. */
export function signerOf(signature: Signature, keys: Key[]): Key | undefined {
  return keys.find((key) => signature.getSigningKeyIDs().some((id) => key.getKeys(id).length));
}

/**
 * Says why the detached signature does not hold for the file, if it does not. A key counts as it stood when it
 * signed, so an old release outlives its subkey's expiry, though not a revocation for compromise.
 */
export async function signatureObjection(file: string, signature: Signature, key: Key): Promise<string | undefined> {
  const bytes = createReadStream(file, { highWaterMark: READ_BYTES });
  try {
    const { data, signatures } = await openpgp.verify({
      message: await openpgp.createMessage({ binary: Readable.toWeb(bytes, { strategy: { highWaterMark: 1 } }) }),
      signature,
      verificationKeys: key,
      format: 'binary',
      // This machine's clock has no say: one without a battery may be years behind.
      date: null,
      // Extending a key's life replaces its self-signature with one that is newer than the releases it has signed.
      config: { allowInsecureVerificationWithReformattedKeys: true },
    });
    // The hash is fed only as the data is drawn.
    await data.pipeTo(new WritableStream());
    await Promise.any(
      signatures.map(async ({ keyID, verified, signature: made }) => {
        await verified;
        // With a newer self-signature the library skips the expiry, though that self-signature still states it.
        const [signer] = key.getKeys(keyID);
        const expiry = await signer?.getExpirationTime();
        const created = (await made).packets[0]?.created;
        if (expiry instanceof Date && created && created >= expiry) throw new Error('the key had expired by then');
      }),
    );
    return undefined;
  } catch (thrown) {
    const reason: Error = thrown instanceof AggregateError ? (thrown.errors[0] ?? thrown) : thrown;
    return `its signature does not hold (${reason.message})`;
  } finally {
    bytes.destroy();
  }
}
