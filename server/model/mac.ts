/** Ethernet, EUI-64 and InfiniBand. */
const LENGTHS = new Set([6, 8, 20]);
const USUAL = /^[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5}$/;

/** Bytes as `52:54:0:a`, `52-54-00-0A`, `5254.000a`, `525400-a19cae` or `5254000a`, in two hex digits each. */
function octets(text: string): string[] | undefined {
  const parts = text
    .trim()
    .toLowerCase()
    .split(/[-:. ]/);
  if (parts.every((part) => /^[0-9a-f]{1,2}$/.test(part))) return parts.map((part) => part.padStart(2, '0'));
  const width = parts[0]?.length;
  if (!parts.every((part) => part.length === width && /^(?:[0-9a-f]{2})+$/.test(part))) return undefined;
  return parts.join('').match(/../g) ?? undefined;
}

/** Respells an address of two-digit bytes. `replaceAll` gives a rope, which each later look-up would have to flatten. */
export function withSeparator(mac: string, separator: ':' | '-'): string {
  const codes = new Array<number>(mac.length);
  for (let at = 0; at < mac.length; at++) codes[at] = at % 3 === 2 ? separator.charCodeAt(0) : mac.charCodeAt(at);
  return String.fromCharCode(...codes);
}

/** A hardware address in any usual spelling, as lower-case bytes between colons. */
export function parseMac(text: string): string | undefined {
  if (USUAL.test(text)) return withSeparator(text, ':');
  const bytes = octets(text);
  return bytes && LENGTHS.has(bytes.length) ? bytes.join(':') : undefined;
}

/** `52:54:00:*` or `52-54-00-*-*-*` as `52:54:00:`, which the addresses that it covers start with. */
export function parseMacPrefix(text: string): string | undefined {
  const star = text.indexOf('*');
  if (star < 0 || !/^\*(?:[-:.]\*)*\s*$/.test(text.slice(star))) return undefined;
  const head = text.slice(0, star).trim();
  if (head === '') return '';
  // `52:54:0*` could mean a byte that is 00 or one that starts with 0.
  if (!/(?:[-:.]|[0-9a-f]{2})$/i.test(head)) return undefined;
  const bytes = octets(head.replace(/[-:.]$/, ''));
  return bytes && bytes.length < 20 ? `${bytes.join(':')}:` : undefined;
}
