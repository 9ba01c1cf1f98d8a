import { readCertificates, readKeyPair, toPem } from '../pki/pem-files.js';
import { fault } from '../source/diagnostic.js';
import type { EtcdSettings } from '../store/etcd-client.js';
import type { ContactListener } from '../store/etcd-follower.js';
import type { SharedStore } from '../store/shared-store.js';
import { formatAddress, isLoopback, parseAddress } from './address.js';

export interface StoreFlags {
  /** Without it, everything is kept in files. */
  store?: string | undefined;
  storeCaFile?: string | undefined;
  storeCertFile?: string | undefined;
  storeKeyFile?: string | undefined;
}

const USUAL_PREFIX = '/firesteel';
const USUAL_PORT = 2379;
const STORE_URL = /^etcd:\/\/([^/]+)((?:\/[\w.-]+)*)\/?$/;

function tlsOf({ storeCaFile, storeCertFile, storeKeyFile }: StoreFlags): EtcdSettings['tls'] {
  if (!storeCertFile !== !storeKeyFile)
    throw fault(undefined, '--store-cert-file and --store-key-file go together', 'Give both.');
  if (!storeCaFile && storeCertFile)
    throw fault(undefined, '--store-cert-file needs --store-ca-file', "Name the CA of etcd's certificates.");
  if (!storeCaFile) return undefined;
  const ca = readCertificates(storeCaFile, 'Correct --store-ca-file.').join('');
  if (!storeCertFile || !storeKeyFile) return { ca };
  return { ca, ...toPem(readKeyPair(storeCertFile, storeKeyFile, 'Correct --store-cert-file and --store-key-file.')) };
}

function etcdSettings(flags: StoreFlags): EtcdSettings {
  // The text is not quoted, since a URL may hold a password.
  const malformed = fault(
    undefined,
    '--store does not name an etcd cluster',
    'Write etcd://HOST:PORT[,HOST:PORT…][/PREFIX], with only letters, digits and ._-/ in the prefix.',
  );
  const [, hosts, prefix] = STORE_URL.exec(flags.store?.trim() ?? '') ?? [];
  if (!hosts) throw malformed;
  const addresses = hosts.split(/\s*,\s*/).map((text) => {
    const address = parseAddress(text) ?? parseAddress(`${text}:${USUAL_PORT}`);
    if (!address?.host || !address.port) throw malformed;
    return address;
  });
  const tls = tlsOf(flags);
  const distant = addresses.find(({ host }) => !isLoopback(host));
  if (distant && !tls) {
    const message = `etcd at ${formatAddress(distant)} needs TLS, or configs and their secrets would cross the network in the clear`;
    throw fault(undefined, message, 'Add --store-ca-file, --store-cert-file and --store-key-file.');
  }
  // The last step ends in a character that no prefix has, so /a never shares a key with /a/log.
  return { endpoints: addresses.map(formatAddress), prefix: `${prefix || USUAL_PREFIX}/@/`, tls };
}

/** Throws a Fault. */
export async function openSharedStore(flags: StoreFlags, onContact?: ContactListener): Promise<SharedStore> {
  const settings = etcdSettings(flags);
  return (await import('../store/etcd-store.js')).openEtcdStore({ ...settings, onContact });
}
