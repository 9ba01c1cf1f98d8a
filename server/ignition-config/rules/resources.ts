import { createHash } from 'node:crypto';
import { quote, type Report } from '../report.js';
import type { HttpHeader, Proxies, Resource, Verification } from '../types.js';
import { dataUrlProblem, fromDataUrl, parseUrl, type Url } from '../url.js';
import { isSpec2 } from '../versions.js';
import { type Choices, checkChoice, choices, required } from './values.js';

export const WEB_SCHEMES = choices(['http', 'https']);
const SCHEMES = choices(['http', 'https', 'tftp', 's3', 'data'], { gs: '3.2.0', arn: '3.4.0' });
const SPEC2_SCHEMES = choices(['http', 'https', 'oem', 'data'], { tftp: '2.1.0', s3: '2.1.0' });
const COMPRESSIONS = choices(['gzip']);
const HASHES = choices(['sha512'], { sha256: '3.1.0' });
const SPEC2_HASHES = choices(['sha512']);
const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);
const HASH_DIGITS: Record<string, number> = { sha256: 64, sha512: 128 };

/** No message quotes a URL, which may hold a password or a whole file. */
export function checkUrl(owner: object, key: string, text: string, schemes: Choices, report: Report): Url | undefined {
  const url = parseUrl(text);
  if (!url) {
    const hint = 'Check its host and port, and percent-encode "%", spaces and line breaks.';
    report.error(owner, key, `${report.name(key)} is not a valid URL`, hint);
  } else if (!url.scheme) {
    report.error(owner, key, `${report.name(key)} is not a URL`, 'Begin it with a scheme, such as https://.');
  } else if (checkChoice(owner, key, 'URL scheme', url.scheme, schemes, report)) {
    return url;
  }
  return undefined;
}

/** arn:partition:s3:region:account:bucket/key, or …:accesspoint/name/object/key */
function isS3Object(arn: string): boolean {
  const [, service, , , ...resource] = arn.split(':');
  const slashes = arn.split('/').length - 1;
  if (arn.startsWith('/') || service !== 's3' || resource[0] === undefined) return false;
  return slashes >= (resource[0].startsWith('accesspoint/') ? 2 : 1);
}

/** Ignition's validator passes these, and the boot then fails. Merging brings them about, by keeping old fields. */
function checkData(resource: Resource, source: string, report: Report): void {
  const { compression, verification = {} } = resource;
  const [, name, sum] = /^(sha256|sha512)-([\da-f]+)$/i.exec(verification.hash ?? '') ?? [];
  if (compression === 'gzip' && !fromDataUrl(source).subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC)) {
    const hint = 'Remove "compression", or set it to "" in a snippet that replaces compressed contents.';
    report.warn(resource, 'compression', 'the contents are not gzip, so the boot will fail', hint);
  } else if (!compression && name) {
    const actual = createHash(name).update(fromDataUrl(source)).digest('hex');
    if (actual === sum?.toLowerCase()) return;
    const hint = `Remove the hash, or give what ${name}sum prints for the contents.`;
    report.warn(verification, 'hash', 'the contents do not match the hash, so the boot will fail', hint);
  }
}

function checkSource(resource: Resource, source: string, report: Report): Url | undefined {
  const url = checkUrl(resource, 'source', source, isSpec2(report.spec) ? SPEC2_SCHEMES : SCHEMES, report);
  const problem = url?.scheme === 'data' && dataUrlProblem(source);
  if (problem) {
    report.error(resource, 'source', `the data URL ${problem}`, 'Percent-encode the contents, or use base64.');
  } else if (url?.scheme === 'data' && (resource.compression || resource.verification)) {
    checkData(resource, source, report);
  }
  if (url?.scheme === 'arn' && !isS3Object(url.body)) {
    report.error(resource, 'source', 'the ARN names no S3 object', 'Write it like arn:aws:s3:::bucket/key.');
  }
  if (url?.scheme === 's3' || url?.scheme === 'arn') {
    // Go skips the pairs that it cannot decode.
    const pairs = url.query.split('&').filter((pair) => !/;|%(?![\da-f]{2})/i.test(pair));
    if (new URLSearchParams(`?${pairs.join('&')}`).get('versionId') === '') {
      report.error(resource, 'source', 'the versionId in the URL is empty', 'Give the version, or remove versionId.');
    }
  }
  return url;
}

/** What holds for every source, in every spec. */
export function checkFetch(resource: Resource, report: Report): void {
  const { source, compression, httpHeaders } = resource;
  if (compression) checkChoice(resource, 'compression', 'compression', compression, COMPRESSIONS, report);
  const url = source ? checkSource(resource, source, report) : undefined;
  if (httpHeaders?.length && (!source || (url && !WEB_SCHEMES.has(url.scheme)))) {
    const message = `${report.name('httpHeaders')} needs an http or https source`;
    report.error(resource, 'httpHeaders', message, 'Remove the headers, or fetch the contents over HTTP.');
  }
}

export function checkResource(resource: Resource, report: Report): void {
  checkFetch(resource, report);
  if (resource.verification?.hash !== undefined && resource.source === undefined) {
    report.error(
      resource.verification,
      'hash',
      'there is a hash, but no source to check',
      'Give a source, or remove the hash.',
    );
  }
}

export function checkReplacement(resource: Resource, report: Report): void {
  if (report.spec === '3.0.0') checkFetch(resource, report);
  else checkResource(resource, report);
}

export function checkMergedConfig(resource: Resource, report: Report): void {
  if (report.spec === '3.0.0') checkFetch(resource, report);
  else checkRequiredResource(resource, report);
}

export function checkRequiredResource(resource: Resource, report: Report): void {
  if (required(resource, 'source', 'the URL to fetch', report)) checkFetch(resource, report);
}

export function checkVerification(verification: Verification, report: Report): void {
  const { hash } = verification;
  if (hash === undefined) return;
  const dash = hash.indexOf('-');
  if (dash < 0) {
    report.error(verification, 'hash', 'the hash does not name its function', 'Write it as sha512-<hex digits>.');
    return;
  }
  const [name, sum] = [hash.slice(0, dash), hash.slice(dash + 1)];
  if (!checkChoice(verification, 'hash', 'hash function', name, isSpec2(report.spec) ? SPEC2_HASHES : HASHES, report))
    return;
  const hint = `Copy the ${HASH_DIGITS[name]} hex digits that ${name}sum prints.`;
  if (Buffer.byteLength(sum) !== HASH_DIGITS[name]) {
    report.error(verification, 'hash', `the ${name} hash has ${sum.length} characters`, hint);
  } else if (/[^\da-f]/i.test(sum)) {
    report.warn(verification, 'hash', 'the hash is not hexadecimal, so no contents can match it', hint);
  }
}

export function checkHeader(header: HttpHeader, report: Report): void {
  required(header, 'name', "the header's name", report);
  if (header.value === '' && !isSpec2(report.spec)) {
    const hint = 'Give a value. A header with no value at all removes that of the config beneath.';
    report.error(header, 'value', `the header ${quote(header.name ?? '')} has an empty value`, hint);
  }
}

export function checkProxies(proxies: Proxies, report: Report): void {
  const { httpProxy, httpsProxy } = proxies;
  if (httpProxy !== undefined) checkUrl(proxies, 'httpProxy', httpProxy, WEB_SCHEMES, report);
  if (httpsProxy !== undefined && checkUrl(proxies, 'httpsProxy', httpsProxy, WEB_SCHEMES, report)?.scheme === 'http') {
    report.warn(
      proxies,
      'httpsProxy',
      'the proxy for HTTPS is reached over plain HTTP',
      'Use an https:// proxy if there is one.',
    );
  }
}
