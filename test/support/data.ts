import { generateKeyPairSync } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** Writes files under `root`, by path. What is not text or bytes is written as JSON. */
export function writeFiles(root, files) {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    const isRaw = typeof contents === 'string' || Buffer.isBuffer(contents);
    writeFileSync(join(root, name), isRaw ? contents : JSON.stringify(contents, null, 2));
  }
}

/** A folder with these files, removed when `t` ends. */
export function dataDirectory(t, files = {}) {
  const root = mkdtempSync(join(tmpdir(), 'firesteel-test-'));
  t.teardown(() => rmSync(root, { recursive: true, force: true }));
  writeFiles(root, files);
  return root;
}

/** A profile whose kernel path holds its name, so that a script shows which one a machine got. */
export const profileNamed = (name, more = {}) => ({ boot: { kernel: `/assets/${name}/vmlinuz` }, ...more });

export const profileIn = (script) => /\/assets\/([^/]+)\/vmlinuz/.exec(script)?.[1];

/** The MAC of the nth made-up machine. */
export const macOf = (n) => `52:54:00:${n.toString(16).padStart(6, '0').match(/../g).join(':')}`;

export function newSshKey(comment) {
  const point = generateKeyPairSync('ed25519').publicKey.export({ type: 'spki', format: 'der' }).subarray(-32);
  return `ssh-ed25519 ${Buffer.concat([Buffer.from('\0\0\0\x0bssh-ed25519\0\0\0\x20'), point]).toString('base64')} ${comment}`;
}
