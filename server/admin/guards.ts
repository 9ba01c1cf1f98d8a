import { createHash, timingSafeEqual } from 'node:crypto';
import type { RequestHandler } from 'express';
import { refuse, STATUS } from './errors.js';

/** Digests have one length, so the comparison tells nothing of the token's. */
const digestOf = (text: string) => createHash('sha256').update(text).digest();

/** Only the header counts. A browser adds it to no request by itself, so no other site can ride on a sign-in. */
export function requireToken(token: string): RequestHandler {
  const expected = digestOf(token);
  return (request, response, next) => {
    response.set('Cache-Control', 'no-store');
    const sent = /^Bearer +(\S+)$/i.exec(request.get('Authorization') ?? '')?.[1];
    if (timingSafeEqual(digestOf(sent ?? ''), expected)) return next();
    response.set('WWW-Authenticate', 'Bearer realm="firesteel"');
    throw refuse(
      STATUS.unauthorized,
      sent ? 'the token is wrong' : 'the request has no token',
      'Send "Authorization: Bearer TOKEN", with the text of admin-token in the state folder.',
    );
  };
}

const SAFE_HEADERS = {
  'Content-Security-Policy':
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Referrer-Policy': 'no-referrer',
  'X-Content-Type-Options': 'nosniff',
  'X-Frame-Options': 'DENY',
};

export const safeHeaders: RequestHandler = (_request, response, next) => {
  response.set(SAFE_HEADERS);
  next();
};
