import type { X509Certificate } from 'node:crypto';
import { createServer, type Server, type TLSSocket } from 'node:tls';
import type { Logger } from 'pino';
import { checkDates, readCertificates, readKeyPair, toPem } from '../pki/pem-files.js';
import { errorCode, fault } from '../source/diagnostic.js';
import { createLogLimit } from '../source/log-limit.js';

export interface TlsFiles {
  caFile: string;
  certFile: string;
  keyFile: string;
}

const REMEDY = '`firesteel certs` makes a CA and new server and client files.';
const HANDSHAKE_MS = 10_000;
const QUIET_MS = 60_000;
const WARN_BEFORE_EXPIRY_MS = 30 * 24 * 60 * 60 * 1000;

/** OpenSSL's trust settings, in DER: SEQUENCE { SEQUENCE { id-kp-clientAuth } }. */
const TRUSTED_FOR_CLIENTS = Buffer.from('300c300a06082b06010505070302', 'hex');

/** Go, and so matchbox, lets an intermediate CA end a chain. OpenSSL does only if it is marked as trusted. */
function trustAnchor({ raw }: X509Certificate): string {
  const base64 = Buffer.concat([raw, TRUSTED_FOR_CLIENTS])
    .toString('base64')
    .replace(/.{1,64}/g, '$&\n');
  return `-----BEGIN TRUSTED CERTIFICATE-----\n${base64}-----END TRUSTED CERTIFICATE-----\n`;
}

function logRefusals(server: Server, caFile: string, log: Logger): void {
  const isNews = createLogLimit({ quietMs: QUIET_MS, onFlood: () => log.warn('many gRPC clients are being refused') });
  const hint = `A client must trust the server's certificate, and show one that ${caFile} signed.`;
  server.on('tlsClientError', (thrown: Error & { reason?: string }, socket: TLSSocket) => {
    const address = socket.remoteAddress;
    socket.destroy();
    // A health check that only connects has no reason.
    const cause = socket.authorizationError ?? thrown.reason;
    if (cause && isNews(`${address} ${cause}`)) log.warn({ address, hint }, `a gRPC client failed TLS: ${cause}`);
  });
}

/** A server whose secure connections all come from clients that the CA vouches for. Throws a Fault. */
export function createMutualTlsServer({ caFile, certFile, keyFile }: TlsFiles, log: Logger): Server {
  const pair = readKeyPair(certFile, keyFile, REMEDY);
  const authorities = readCertificates(caFile, REMEDY);
  checkDates(caFile, authorities, REMEDY);
  const { validTo } = pair.chain[0];
  if (Date.parse(validTo) - Date.now() < WARN_BEFORE_EXPIRY_MS) {
    log.warn({ file: certFile, hint: REMEDY }, `${certFile} expires on ${validTo}`);
  }
  try {
    const server = createServer({
      ...toPem(pair),
      ca: authorities.map(trustAnchor),
      requestCert: true,
      rejectUnauthorized: true,
      minVersion: 'TLSv1.2',
      ALPNProtocols: ['h2'],
      handshakeTimeout: HANDSHAKE_MS,
    });
    logRefusals(server, caFile, log);
    return server;
  } catch (thrown) {
    if (!/^ERR_O?SSL_/.test(errorCode(thrown) ?? '')) throw thrown;
    throw fault({ file: certFile }, `TLS cannot use this certificate: ${(thrown as Error).message}`, REMEDY);
  }
}
