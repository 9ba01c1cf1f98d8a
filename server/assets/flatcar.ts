import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { Architecture, Os } from '../model/os.js';
import { errorCode, Fault, fault } from '../source/diagnostic.js';
import { byChecksum, type Publisher } from './downloader.js';
import { BOOKKEEPING, imagePaths, VERSION_PATTERN } from './layout.js';
import type { Remote } from './remote.js';
import type { Key } from './signature.js';
import { writeWhole } from './storage.js';

const KEY_URL = 'https://www.flatcar.org/security/image-signing-key/Flatcar_Image_Signing_Key.asc';
const PRIMARY_FINGERPRINT = 'F88CFEDEFF29A5B4D9523864E25D9AED0593B34A';
const BOARDS: Record<Architecture, string> = { x86_64: 'amd64-usr', arm64: 'arm64-usr' };
const OWN_KEY_HINT = 'For images that you signed yourself, give your public key with --flatcar-key FILE.';

/** OpenPGP is slow to load, and most runs download nothing. */
const pgp = () => import('./signature.js');
const fingerprintOf = (key: Key): string => key.getFingerprint().toUpperCase();

async function readOwnKeys(file: string): Promise<Key[]> {
  try {
    return await (await pgp()).readKeys(await readFile(file));
  } catch (thrown) {
    const message = `cannot be read as an OpenPGP key (${errorCode(thrown) ?? (thrown as Error).message})`;
    throw fault({ file }, message, '--flatcar-key takes what "gpg --export --armor" writes.');
  }
}

export function createFlatcar(options: {
  root: string;
  remote: Remote;
  keyFile: string | undefined;
  fingerprint?: string | undefined;
}): Publisher {
  const { remote, keyFile, fingerprint = PRIMARY_FINGERPRINT } = options;
  const keptKeyFile = join(options.root, BOOKKEEPING, 'flatcar-key.asc');

  const urlOf = ({ channel, version }: Os, arch: Architecture, name: string): string =>
    remote.locate(`https://${channel}.release.flatcar-linux.net/${BOARDS[arch]}/${version}/${name}`, channel);

  async function pinnedKeyIn(bytes: Buffer): Promise<Key | undefined> {
    const keys = await (await pgp()).readKeys(bytes).catch(() => []);
    return keys.find((key) => fingerprintOf(key) === fingerprint);
  }

  /**
   * Subkeys rotate, so the key is fetched for each download. It is merged with the copy that is kept: an older key
   * file cannot undo a revocation, and the kept copy serves when the key's host does not.
   */
  async function refreshedKey(channel: string): Promise<Key> {
    const url = remote.locate(KEY_URL, channel);
    const kept = await readFile(keptKeyFile).then(pinnedKeyIn, () => undefined);
    const fetched = await remote.document(url).then(pinnedKeyIn, (thrown: Fault) => thrown);
    if (!fetched || fetched instanceof Fault) {
      if (kept) return kept;
      throw fetched ?? fault(undefined, `${url} does not hold Flatcar's signing key, ${fingerprint}`, OWN_KEY_HINT);
    }
    const key = kept ? await kept.update(fetched) : fetched;
    await writeWhole(keptKeyFile, key.armor());
    return key;
  }

  return {
    async currentVersion(os, arch) {
      const url = urlOf(os, arch, 'version.txt');
      const text = new TextDecoder().decode(await remote.document(url));
      const version = /^FLATCAR_VERSION(?:_ID)?="?([\d.]+)"?\s*$/m.exec(text)?.[1] ?? '';
      if (VERSION_PATTERN.test(version)) return version;
      throw fault(undefined, `${url} has no FLATCAR_VERSION of digits and dots`, 'Check that the source is right.');
    },

    // The signature and the key come first, so that a fault in them costs no large download.
    async download(os, arch, part) {
      const { readSignature, signatureObjection, signerOf } = await pgp();
      const url = urlOf(os, arch, posix.basename(imagePaths(os, arch)[part] ?? '', '.sig'));
      const signed = await remote.document(`${url}.sig`);
      const signature = await readSignature(signed).catch(() => {
        throw fault(undefined, `${url}.sig is not an OpenPGP signature of a file`);
      });
      const key = signerOf(signature, keyFile ? await readOwnKeys(keyFile) : [await refreshedKey(os.channel)]);
      if (!key) {
        const signers = signature.getSigningKeyIDs().map((id) => id.toHex().toUpperCase());
        const message = `${url} has a signature by key ${signers.join(', ')}, which is not part of ${keyFile ?? "Flatcar's signing key"}`;
        throw fault(
          undefined,
          message,
          keyFile ? undefined : `A mirror's key file may be out of date. ${OWN_KEY_HINT}`,
        );
      }
      if (part === 'diskSignature') {
        const sha256 = createHash('sha256').update(signed).digest('hex');
        return byChecksum(`${url}.sig`, sha256, `a signature by ${fingerprintOf(key)}`);
      }
      return {
        url,
        proof: `signature by ${fingerprintOf(key)}`,
        objection: (file) => signatureObjection(file, signature, key),
      };
    },
  };
}
