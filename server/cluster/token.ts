// The token by which a kubelet asks for its certificate. It works for a day, and travels only by SSH.
import { randomInt } from 'node:crypto';
import { SYSTEM_NAMESPACE } from './cluster.js';
import { LAYOUT, readOwnJson } from './directory.js';
import { type KubeObject, toYaml } from './objects.js';
import { writeAllPrivate } from './private-files.js';

export const TOKEN_GROUP = 'system:bootstrappers:firesteel';
const HOUR_MS = 60 * 60 * 1000;
const LIFETIME_MS = 24 * HOUR_MS;
const ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';
const LENGTHS = { id: 6, secret: 16 };

export interface Token {
  id: string;
  secret: string;
  /** RFC 3339. */
  expires: string;
}

const randomText = (length: number) => Array.from({ length }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');

export const isBootstrapToken = (text: string | undefined) => /^[a-z0-9]{6}\.[a-z0-9]{16}$/.test(text ?? '');

export function tokenSecret({ id, secret, expires }: Token): KubeObject {
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: `bootstrap-token-${id}`, namespace: SYSTEM_NAMESPACE },
    type: 'bootstrap.kubernetes.io/token',
    stringData: {
      description: 'Lets the nodes that firesteel provisions join.',
      'token-id': id,
      'token-secret': secret,
      expiration: expires,
      'usage-bootstrap-authentication': 'true',
      'auth-extra-groups': TOKEN_GROUP,
    },
  };
}

/** The folder's token, or a new one if it has none that lasts for another `leastMs`. */
export async function freshToken(directory: string, leastMs = HOUR_MS): Promise<Token> {
  const kept = readOwnJson<Token>(directory, LAYOUT.token, 'Remove it, and a new token is made.');
  const token =
    kept && Date.parse(kept.expires) - Date.now() > leastMs
      ? kept
      : {
          id: randomText(LENGTHS.id),
          secret: randomText(LENGTHS.secret),
          expires: new Date(Date.now() + LIFETIME_MS).toISOString().replace(/\.\d+Z$/, 'Z'),
        };
  await writeAllPrivate(directory, [
    [LAYOUT.token, `${JSON.stringify(token)}\n`],
    [LAYOUT.manifest('bootstrap-token'), toYaml(tokenSecret(token))],
  ]);
  return token;
}
