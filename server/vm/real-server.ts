import { unescape as percentDecode } from 'node:querystring';
import { RESOURCES } from '../boot/renderer.js';

const ORIGIN = String.raw`https?://[^\s/"'\\]+`;
const WORD_END = String.raw`(?![\w/.-])`;
const ENDPOINT = String.raw`/(?:${RESOURCES.join('|')}|boot\.ipxe)${WORD_END}`;

/**
 * The origins by which a profile names the server that it was written for: those of an endpoint, or of an asset that
 * is here. Metadata may name any service, so only `/ignition` counts in it.
 */
export function realOrigins(bootWords: string, metadata: string, hasAsset: (path: string) => boolean): string[] {
  const assets = bootWords.matchAll(new RegExp(String.raw`(${ORIGIN})/assets/([^\s?]+)`, 'g'));
  return [
    ...(bootWords.match(new RegExp(`${ORIGIN}(?=${ENDPOINT})`, 'g')) ?? []),
    ...(metadata.match(new RegExp(`${ORIGIN}(?=/ignition${WORD_END})`, 'g')) ?? []),
    ...Array.from(assets).flatMap(([, origin = '', path = '']) => (hasAsset(percentDecode(path)) ? origin : [])),
  ];
}

/** The text with each URL of the real server leading to `origin`. */
export function redirected(text: string, real: ReadonlySet<string>, origin: string): string {
  const pattern = new RegExp(String.raw`${ORIGIN}(?=${ENDPOINT}|/assets(?![\w.-])|/?")`, 'g');
  return text.replace(pattern, (found) => (real.has(found) ? origin : found));
}
