// URLs as Ignition's Go libraries read them. The WHATWG parser mends much that they refuse, and so cannot judge.
import { isIPv6 } from 'node:net';

const SCHEME = /^([a-z][a-z\d+.-]*):/i;
const BAD_ESCAPE = /%(?![\da-f]{2})/i;
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
const CONTROL = /[\x00-\x1f\x7f]/;
const NOT_IN_USER = /[^\w.:~!$&'()*+,;=%@-]/;
/** In a host, only "%" itself and the bytes of non-ASCII characters may be escaped. */
const NOT_IN_HOST = /[^\w.:~!$&'()*+,;=%<>"\]\u0080-\uffff-]|%(?!25)[0-7]/;

export interface Url {
  /** In lower case; empty if there is none. */
  scheme: string;
  /** What lies between the scheme and the query. */
  body: string;
  query: string;
}

function cut(text: string, mark: string): [before: string, after: string] {
  const at = text.indexOf(mark);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at + 1)];
}

function isHost(host: string): boolean {
  const literal = /^\[([^%]*)(?:%25[\w.~-]+)?\](?::\d*)?$/.exec(host);
  if (literal) return isIPv6(literal[1] ?? '');
  const port = host.includes(':') ? host.slice(host.lastIndexOf(':') + 1) : '';
  return !NOT_IN_HOST.test(host) && !/\D/.test(port);
}

/** Undefined where Go's url.Parse fails. */
export function parseUrl(text: string): Url | undefined {
  const [address, fragment] = cut(text, '#');
  if (CONTROL.test(address) || BAD_ESCAPE.test(fragment)) return undefined;
  const [prefix = '', scheme = ''] = SCHEME.exec(address) ?? [];
  const [body, query] = cut(address.slice(prefix.length), '?');
  if (body.startsWith('/') && BAD_ESCAPE.test(body)) return undefined;
  if (body.startsWith('//')) {
    const [authority] = cut(body.slice(2), '/');
    const at = authority.lastIndexOf('@');
    if (NOT_IN_USER.test(authority.slice(0, at + 1)) || !isHost(authority.slice(at + 1))) return undefined;
  }
  return { scheme: scheme.toLowerCase(), body, query };
}

// RFC 2397, with the tokens of RFC 2045.
const TOKEN = "[!#-'*+.0-9A-Z^-~-]";
const MEDIA_TYPE = `(?:text|image|audio|video|application|message|multipart|[xX]-)${TOKEN}*/${TOKEN}*`;
const PARAMETER = String.raw`;${TOKEN}+=(?:(?:(?!%)${TOKEN}|%[\da-fA-F]{2})+|"(?:[ !#-[\]-~]|\\[abfnrtv\\"])*")`;
const DATA_HEADER = new RegExp(`^data:(?:${MEDIA_TYPE})?(?:${PARAMETER})*(;base64)?,`);
const MAX_HEADER_LENGTH = 4096;
const NOT_IN_DATA = /[^!$-;=?-Z_a-z~]/;
const BASE64_BLOCK = 4;

/** Why Ignition cannot decode a data URL, if it cannot. */
export function dataUrlProblem(url: string): string | undefined {
  const header = DATA_HEADER.exec(url.slice(0, MAX_HEADER_LENGTH));
  if (!header) return 'does not begin like "data:," or "data:text/plain;base64,"';
  const data = url.slice(header[0].length);
  if (header[1]) {
    const broken = data.length % BASE64_BLOCK !== 0 || /[^A-Za-z\d+/=]|=[^=]|===/.test(data);
    return broken ? 'is not valid, padded base64' : undefined;
  }
  const stray = NOT_IN_DATA.exec(data);
  if (stray) return `holds ${JSON.stringify(stray[0])} unescaped`;
  return BAD_ESCAPE.test(data) ? 'holds a "%" that is not followed by two hex digits' : undefined;
}

/** The contents of a data URL that has no problem. */
export function fromDataUrl(url: string): Buffer {
  const [header = '', base64] = DATA_HEADER.exec(url.slice(0, MAX_HEADER_LENGTH)) ?? [];
  const data = url.slice(header.length);
  return base64
    ? Buffer.from(data, 'base64')
    : Buffer.from(
        data.replace(/%(..)/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))),
        'latin1',
      );
}

/** Text stays readable, unless base64 is shorter. */
export function toDataUrl(contents: string | Buffer): string {
  if (typeof contents !== 'string') return `data:;base64,${contents.toString('base64')}`;
  const bytes = () => Buffer.from(contents);
  if (/\p{Surrogate}/u.test(contents)) return toDataUrl(bytes());
  const escaped = encodeURIComponent(contents);
  const base64Length = ';base64'.length + Math.ceil(Buffer.byteLength(contents) / 3) * BASE64_BLOCK;
  return escaped.length <= base64Length ? `data:,${escaped}` : toDataUrl(bytes());
}
