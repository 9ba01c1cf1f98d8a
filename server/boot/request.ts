import { unescape as percentDecode } from 'node:querystring';
import { parseMac, withSeparator } from '../model/mac.js';
import { labelName, type Machine, SCRIPT_LABELS } from '../model/machine.js';
import { error, Fault, type Location } from '../source/diagnostic.js';

/** Which live system asks for its Ignition config: one that is to run, or one that is to install. */
export type Stage = 'live' | 'install';
export const STAGE_KEY = 'firesteel';
export const VENDOR_KEY = 'firesteel_vendor';
export const PLATFORM_KEY = 'firesteel_platform';

/** A machine's request for one of its boot files, whatever carried it. */
export interface BootRequest extends Machine {
  rawQuery: string;
  /** This server as the machine reaches it, such as `http://192.0.2.1:8080`. Throws a BadRequest. */
  origin(): string;
  /** The newest Ignition spec that the client says it reads. */
  newestSpec?: string | undefined;
  /** For a GRUB that asks over TFTP, and fetches this server's files that way too: the host that it asked. */
  tftpServer?: string;
  /** The loader cannot read the machine's UUID and serial number, so they are unknown rather than empty. */
  lacksSmbios?: boolean;
  /** Set only on the URL that a boot script gives. */
  stage?: Stage | undefined;
  /** For the inventory alone. */
  vendorHex?: string | undefined;
  platform?: string | undefined;
}

/** A fault in what the client sent, and not in the operator's files. */
export class BadRequest extends Fault {
  constructor(message: string, hint?: string, at?: Location) {
    super(error(at, message, hint));
  }
}

const MAX_LABELS = 100;

/** iPXE cannot percent-encode `&`, `+` or `#`, so the first script sends free text in hexadecimal. */
export const HEX_LABELS = new Map(['hostname', 'domain', 'serial'].map((label) => [`${label}_hex`, label]));
/** A list, since comparing a fresh string with these costs less than hashing it. */
const USUAL_KEYS = [...SCRIPT_LABELS.map((label) => [label, label] as const), ...HEX_LABELS].map(([key, label]) => ({
  key,
  label,
}));

function fromHex(key: string, hex: string): string {
  if (hex === '') return '';
  const bytes = Buffer.from(hex, 'hex');
  if (bytes.length * 2 !== hex.length) throw new BadRequest(`"${key}" is not hexadecimal`);
  // Some DHCP servers end their text options with a NUL.
  return bytes.toString('utf8', 0, bytes.findLastIndex(Boolean) + 1);
}

/** The first value of a key counts. */
function addLabel(labels: Map<string, string>, key: string, value: string): void {
  const usual = USUAL_KEYS.find((each) => each.key.length === key.length && each.key === key)?.label;
  const label = usual ?? labelName(key);
  if (!labels.has(label)) labels.set(label, usual && usual.length < key.length ? fromHex(key, value) : value);
}

function checked(labels: Map<string, string>): Map<string, string> {
  if (labels.size > MAX_LABELS) throw new BadRequest(`the request has more than ${MAX_LABELS} labels`);
  const written = labels.get('mac');
  if (written === '') labels.delete('mac');
  if (!written) return labels;
  const mac = parseMac(written);
  if (mac) return labels.set('mac', mac);
  const hint = written.includes('$')
    ? 'Only iPXE fills in ${…}. Did something else ask?'
    : 'Send one like 52:54:00:a1:9c:ae.';
  throw new BadRequest(`"${written.slice(0, 80)}" is not a MAC address`, hint);
}

/** Throws a BadRequest. */
export function labelsOf(pairs: Iterable<readonly [string, string]>): Map<string, string> {
  const labels = new Map<string, string>();
  for (const [key, value] of pairs) addLabel(labels, key, value);
  return checked(labels);
}

const formDecoded = (text: string) => percentDecode(text.replaceAll('+', ' '));

type Query = Pick<BootRequest, 'labels' | 'rawQuery' | 'stage' | 'vendorHex' | 'platform'>;

/**
 * Parts a query's labels from what firesteel's own scripts add to them. URLSearchParams is slower, and does not
 * tell where a pair stands. Throws a BadRequest.
 */
export function readQuery(query: string): Query {
  const labels = new Map<string, string>();
  const isEncoded = query.includes('%') || query.includes('+');
  let stage: string | undefined;
  let vendorHex: string | undefined;
  let platform: string | undefined;
  let rawQuery = '';
  let keptFrom = 0;
  for (let start = 0, end = 0, equals = -1; start < query.length; start = end + 1) {
    end = indexOrEnd(query, '&', start);
    if (equals < start) equals = indexOrEnd(query, '=', start);
    const key = query.slice(start, Math.min(equals, end));
    const value = query.slice(equals + 1, end);
    if (key === STAGE_KEY) stage = value;
    else if (key === VENDOR_KEY) vendorHex = value;
    else if (key === PLATFORM_KEY) platform = value;
    else {
      if (isEncoded && end > start) addLabel(labels, formDecoded(key), formDecoded(value));
      else if (end > start) addLabel(labels, key, value);
      continue;
    }
    if (start > keptFrom) rawQuery += query.slice(keptFrom, start - 1);
    keptFrom = rawQuery === '' ? end + 1 : end;
  }
  if (stage !== undefined && stage !== 'live' && stage !== 'install') {
    throw new BadRequest(`"${STAGE_KEY}" cannot be a label`);
  }
  return { labels: checked(labels), rawQuery: rawQuery + query.slice(keptFrom), stage, vendorHex, platform };
}

function indexOrEnd(text: string, character: string, from: number): number {
  const index = text.indexOf(character, from);
  return index < 0 ? text.length : index;
}

const percentEncoded = (character: string) => `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;

/** The same query, less any character that is syntax inside quotes to a shell, or anywhere to YAML, JSON or iPXE. */
export function inertQuery(query: string): string {
  return query.replace(/[^\w.%&=+/:,@-]/g, percentEncoded);
}

/** Text for a query, with nothing in it that any reader acts on. */
export function queryValue(text: string): string {
  return /^[\w.-]*$/.test(text) ? text : inertQuery(encodeURIComponent(text));
}

const NAMES = new Map(SCRIPT_LABELS.map((label) => [label, `${label}=`]));

/** A query that gives the same labels again. */
export function queryOf(labels: ReadonlyMap<string, string>): string {
  let query = '';
  labels.forEach((value, key) => {
    if (query) query += '&';
    query += NAMES.get(key) ?? `${queryValue(key)}=`;
    query += key === 'mac' ? withSeparator(value, '-') : value && queryValue(value);
  });
  return query;
}
