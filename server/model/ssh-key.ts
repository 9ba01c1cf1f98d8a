import { type Diagnostic, error, Fault, fault, type Location } from '../source/diagnostic.js';
import type { SourceFile } from '../source/source-file.js';

/** How many length-prefixed fields follow the type in each kind of key (RFC 4253 6.6, 5656, 8709, PROTOCOL.u2f). */
const FIELD_COUNTS = new Map([
  ['ssh-ed25519', 1],
  ['ssh-rsa', 2],
  ['ssh-dss', 4],
  ['ecdsa-sha2-nistp256', 2],
  ['ecdsa-sha2-nistp384', 2],
  ['ecdsa-sha2-nistp521', 2],
  ['sk-ssh-ed25519@openssh.com', 2],
  ['sk-ecdsa-sha2-nistp256@openssh.com', 3],
]);

/** sshd(8): `[options] type base64 [comment]`, where an option's value may hold spaces inside quotes. */
const AUTHORIZED_KEY =
  /^(?:(?!#)(?:[^\s"]|"(?:[^"\\]|\\.)*")+[ \t]+)??((?:ssh|ecdsa|sk)-[\w@.-]+)[ \t]+([A-Za-z0-9+/]+={0,2})(?:[ \t].*)?$/;
const MAX_LINE_LENGTH = 16_384;

function fieldsOf(blob: Buffer): Buffer[] | undefined {
  const fields: Buffer[] = [];
  let at = 0;
  while (at + 4 <= blob.length) {
    const end = at + 4 + blob.readUInt32BE(at);
    fields.push(blob.subarray(at + 4, end));
    at = end;
  }
  return at === blob.length ? fields : undefined;
}

export function isPrivateKey(text: string): boolean {
  return /PRIVATE KEY-----|PuTTY-User-Key-File/.test(text);
}

export function isPublicKey(line: string): boolean {
  if (line.length > MAX_LINE_LENGTH || /[^\t\P{Cc}]/u.test(line) || isPrivateKey(line)) return false;
  const [, type = '', base64 = ''] = AUTHORIZED_KEY.exec(line) ?? [];
  const [name, ...fields] = fieldsOf(Buffer.from(base64, 'base64')) ?? [];
  if (base64.length % 4 !== 0 || name?.toString() !== type || fields.length !== FIELD_COUNTS.get(type)) return false;
  return !type.includes('ed25519') || fields[0]?.length === 32;
}

/** Says what `text` is in place of a public key. It never quotes the text, which may be a secret. */
export function keyDiagnostic(text: string, at: Location | undefined): Diagnostic {
  if (isPrivateKey(text)) {
    return error(
      at,
      'this is a private key',
      'Use the .pub file beside it, and treat this key as exposed if it was shared.',
    );
  }
  const hint = /^[~/.].*\.pub$/.test(text)
    ? "Paste the file's contents here, or pass the file to --ssh-key."
    : 'Give one whole line of a .pub file, such as "ssh-ed25519 AAAA… comment".';
  return error(at, 'this is not an OpenSSH public key', hint);
}

/** The keys of a .pub or authorized_keys file. Throws a Fault. */
export function keysInFile(file: SourceFile): string[] {
  const keys: string[] = [];
  for (const { 0: line, index } of file.text.matchAll(/^[ \t]*[^#\s].*/gm)) {
    if (!isPublicKey(line.trim())) throw new Fault(keyDiagnostic(line, file.locate(index)));
    keys.push(line.trim());
  }
  if (keys.length === 0) throw fault({ file: file.name }, 'the file holds no key', 'Name a .pub file.');
  return keys;
}
