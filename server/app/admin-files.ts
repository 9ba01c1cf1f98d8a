// The two files by which a command finds the server of a state folder, and proves that it may use it.
import { randomBytes } from 'node:crypto';
import { chmodSync, mkdirSync, readFileSync, statSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, fault } from '../source/diagnostic.js';
import { readSourceFile } from '../source/source-file.js';

/** Where the admin API really listens. */
export interface AdminEndpoint {
  host: string;
  port: number;
  /** In PEM, if it speaks TLS. */
  certificate?: string | undefined;
}

const OWNER_ONLY = 0o600;
const OTHERS = 0o077;
const FOLDER_MODE = 0o700;
const TOKEN_BYTES = 32;
/** RFC 6750 section 2.1, and long enough not to be guessed. */
const TOKEN = /^[\w.~+/-]{20,512}=*$/;

export const tokenFileIn = (statePath: string) => join(statePath, 'admin-token');
const endpointFileIn = (statePath: string) => join(statePath, 'admin-address.json');

async function writePrivately(file: string, text: string): Promise<void> {
  await (await import('write-file-atomic')).default(file, text, { mode: OWNER_ONLY });
}

/** Undefined if the text could not be a token. */
export const tokenIn = (text: string) => TOKEN.exec(text.trim())?.[0];

/** Throws a Fault. */
export function readToken(statePath: string): string {
  const file = tokenFileIn(statePath);
  const token = tokenIn(readSourceFile(file).text);
  if (token) return token;
  const hint = 'Delete the file, and the next start makes a new one.';
  throw fault({ file }, 'the token must be one line of at least 20 letters, digits or ._~+/-', hint);
}

/** The state folder's token, which is made if there is none. Throws a Fault. */
export async function ensureToken(statePath: string): Promise<string> {
  const file = tokenFileIn(statePath);
  try {
    const present = statSync(file, { throwIfNoEntry: false });
    if (!present) {
      mkdirSync(statePath, { recursive: true, mode: FOLDER_MODE });
      await writePrivately(file, `${randomBytes(TOKEN_BYTES).toString('base64url')}\n`);
    } else if (present.mode & OTHERS) {
      chmodSync(file, OWNER_ONLY);
    }
  } catch (thrown) {
    if (!errorCode(thrown)) throw thrown;
    const hint = 'Let the user that runs firesteel own the state folder, or choose another with --state-path.';
    throw fault({ file }, `the admin API cannot keep a private token here (${errorCode(thrown)})`, hint);
  }
  return readToken(statePath);
}

export function publishEndpoint(statePath: string, endpoint: AdminEndpoint): Promise<void> {
  return writePrivately(endpointFileIn(statePath), `${JSON.stringify(endpoint)}\n`);
}

export function withdrawEndpoint(statePath: string): void {
  try {
    unlinkSync(endpointFileIn(statePath));
  } catch {
    // There is none, or the folder is read-only.
  }
}

/** Undefined if no server has said where it listens. Throws the system's error if the file cannot be read. */
export function publishedEndpoint(statePath: string): AdminEndpoint | undefined {
  try {
    return JSON.parse(readFileSync(endpointFileIn(statePath), 'utf8'));
  } catch (thrown) {
    if (thrown instanceof SyntaxError || ['ENOENT', 'ENOTDIR'].includes(errorCode(thrown) ?? '')) return undefined;
    throw thrown;
  }
}
