import type { X509Certificate } from 'node:crypto';
import { isIPv4, isIPv6 } from 'node:net';
import { domainToASCII } from 'node:url';
import { fault } from '../source/diagnostic.js';

const DNS_NAME = /^(?=.{1,253}$)(?:\*\.)?(?:[\w-]{1,63}\.)*[\w-]{1,63}$/;
/** OpenSSL's `DNS.1:name` and `IP:address`, and `IP Address:address` as it prints them. */
const TYPED = /^(?:DNS|IP)(?:\.\d+| Address)?\s*:\s*/i;

/** An IP address or a DNS name, spelt as a certificate holds it. */
export function canonicalName(text: string): string | undefined {
  if (isIPv4(text)) return text;
  const bare = text.replace(/^\[(.*)\]$/, '$1');
  if (isIPv6(bare) && !bare.includes('%')) return new URL(`http://[${bare}]`).hostname.slice(1, -1);
  // domainToASCII would cut a name at "/" or "#", and read "10.1" as an address.
  const name = /[/\\?#%]/.test(text) ? '' : domainToASCII(text.replace(/\.$/, ''));
  return DNS_NAME.test(name) && !isIPv4(name) ? name : undefined;
}

/** The names in a list such as `a.example,192.0.2.1` or `SAN=DNS.1:a.example,IP.1:192.0.2.1`. Throws a Fault. */
export function parseNames(list: string): string[] {
  const items = list.trim().replace(/^SAN=/, '').replace(/,$/, '').split(',');
  return items.map((item) => {
    const name = canonicalName(item.trim().replace(TYPED, ''));
    if (name) return name;
    const hint = 'Write one like boot.example.com or 192.0.2.1, with no scheme or port.';
    throw fault(undefined, `"${item.trim()}" is neither a DNS name nor an IP address`, hint);
  });
}

/** The DNS names and IP addresses that a certificate is for. */
export function namesOf({ subjectAltName = '' }: X509Certificate): string[] {
  const typed = subjectAltName.split(', ').filter((item) => TYPED.test(item));
  return typed.flatMap((item) => canonicalName(item.replace(TYPED, '')) ?? []);
}
