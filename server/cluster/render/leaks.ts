import { unescape as percentDecoded } from 'node:querystring';
import { gunzipSync } from 'node:zlib';
import { type BuiltConfig, serializeConfig } from '../../ignition-config/index.js';
import { isPrivateKey } from '../../model/ssh-key.js';

/** A kubeconfig holds its key in base 64. */
export const isSecret = (text: string) => isPrivateKey(text) || text.includes('client-key-data:');

function contentsOf(url: string, compression: unknown): string {
  const comma = url.indexOf(',');
  const data = percentDecoded(url.slice(comma + 1));
  if (!url.slice(0, comma).endsWith(';base64')) return data;
  const bytes = Buffer.from(data, 'base64');
  return (compression === 'gzip' ? gunzipSync(bytes) : bytes).toString('latin1');
}

/** Looks at each text of the config, and inside each file that it embeds. */
export function holdsPrivateKey(config: BuiltConfig): boolean {
  let found = false;
  JSON.parse(serializeConfig(config), function (key, value) {
    const isEmbedded = key === 'source' && typeof value === 'string' && value.startsWith('data:');
    found ||= typeof value === 'string' && isSecret(isEmbedded ? contentsOf(value, this.compression) : value);
    return value;
  });
  return found;
}
