import { X509Certificate } from 'node:crypto';
import type { RequestOptions } from 'node:https';
import { readCertificates } from '../pki/pem-files.js';
import { attempt, errorCode, Fault, fault } from '../source/diagnostic.js';
import { isAbandoned } from '../store/writer-lock.js';
import { formatAddress, isLoopback, isWildcard, parseAddress } from './address.js';
import { type AdminEndpoint, publishedEndpoint, readToken, tokenFileIn, tokenIn } from './admin-files.js';
import { statePathOf } from './state-path.js';

/** The flags of every command that talks to a server. */
export interface AdminClientFlags {
  dataPath: string;
  statePath?: string | undefined;
  /** HOST:PORT, or a URL. */
  adminAddress?: string | undefined;
  adminCaFile?: string | undefined;
}

/** A server, and what a client needs to be let in. */
export interface AdminTarget {
  origin: string;
  token: string;
  /** Where the token came from, for messages. */
  tokenSource: string;
  tls: RequestOptions;
  /** Throws a Fault if the token must not be sent after all. */
  confirm?(): Promise<void>;
}

const TOKEN_VARIABLE = 'FIRESTEEL_ADMIN_TOKEN';
const AS_OWNER = `Run this as the user that runs the server, as with sudo, or give --admin-address and set ${TOKEN_VARIABLE}.`;

function tokenFor(statePath: string): Pick<AdminTarget, 'token' | 'tokenSource'> {
  const given = process.env[TOKEN_VARIABLE];
  if (given) {
    const token = tokenIn(given);
    if (token) return { token, tokenSource: TOKEN_VARIABLE };
    throw fault(undefined, `${TOKEN_VARIABLE} holds no token`, "Set it to the text of the server's admin-token.");
  }
  const token = attempt(() => readToken(statePath));
  if (!(token instanceof Fault)) return { token, tokenSource: tokenFileIn(statePath) };
  throw fault({ file: tokenFileIn(statePath) }, `no admin token: ${token.diagnostics[0]?.message}`, AS_OWNER);
}

/** The server wrote its own certificate into the state folder, so exactly that one is trusted, whatever its names. */
function localServer({ host, port, certificate }: AdminEndpoint): Pick<AdminTarget, 'origin' | 'tls'> {
  const address = formatAddress({ host: isWildcard(host) ? '127.0.0.1' : host, port });
  if (!certificate) return { origin: `http://${address}`, tls: {} };
  const { fingerprint256 } = new X509Certificate(certificate);
  const tls: RequestOptions = {
    ca: certificate,
    allowPartialTrustChain: true,
    checkServerIdentity: (_, shown) =>
      shown.fingerprint256 === fingerprint256 ? undefined : new Error('it is not the certificate of this server'),
  };
  return { origin: `https://${address}`, tls };
}

function namedServer(named: string, caFile: string | undefined): Pick<AdminTarget, 'origin' | 'tls'> {
  const address = parseAddress(named);
  const scheme = address && isLoopback(address.host) && !caFile ? 'http' : 'https';
  const text = address ? `${scheme}://${named}` : named;
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    throw fault(undefined, `"${named}" is not an address`, 'Write HOST:PORT, or a URL such as https://boot:8082.');
  const { origin, protocol, hostname } = new URL(text);
  if (protocol === 'http:' && !isLoopback(hostname.replace(/^\[|\]$/g, '')))
    throw fault(undefined, `the token would travel to ${hostname} in the clear`, 'Use https://, or an SSH tunnel.');
  const ca = caFile ? readCertificates(caFile, 'Correct --admin-ca-file.').map(String) : undefined;
  return { origin, tls: { ca, allowPartialTrustChain: true } };
}

/** FIRESTEEL_ADMIN_ADDRESS may be set for the server, to an address that can only be listened on. */
function meansLocalServer(named: string, endpoint: () => AdminEndpoint | undefined): boolean {
  const address = parseAddress(named);
  if (!address) return named === '';
  if (address.host === '' || address.port === 0 || isWildcard(address.host)) return true;
  const local = attempt(endpoint);
  return local !== undefined && !(local instanceof Fault) && formatAddress(local) === named;
}

/** Throws a Fault. */
export function adminTarget(flags: AdminClientFlags): AdminTarget {
  const { adminAddress = '', adminCaFile } = flags;
  const statePath = statePathOf(flags);
  const endpoint = () => {
    try {
      return publishedEndpoint(statePath);
    } catch (thrown) {
      throw fault({ file: statePath }, `the state folder cannot be read (${errorCode(thrown)})`, AS_OWNER);
    }
  };
  if (!meansLocalServer(adminAddress, endpoint))
    return { ...namedServer(adminAddress, adminCaFile), ...tokenFor(statePath) };
  const local = endpoint();
  const hint = "Start `firesteel serve`, or give its --data-path or --state-path, or another host's --admin-address.";
  const noServer = fault({ file: statePath }, 'no server with an admin API is running on this state folder', hint);
  if (!local) throw noServer;
  // A server that was killed leaves its address behind, and any other user's program may have taken that port since.
  const confirm = async () => {
    if (await isAbandoned(statePath)) throw noServer;
  };
  return { ...localServer(local), ...tokenFor(statePath), confirm };
}
