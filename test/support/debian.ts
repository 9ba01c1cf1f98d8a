import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { needs } from './programs.js';

const CACHE = fileURLToPath(new URL('../../node_modules/.cache/firesteel/', import.meta.url));
const LISTS = '/var/lib/apt/lists';

/** Options for a tap test that calls `unpackDebian`. Like `needs`, it may name other programs too. */
export function needsDebian(programs = {}, options = {}) {
  const index = existsSync(LISTS) && readdirSync(LISTS).find((name) => name.includes('_Packages'));
  const debian = 'a Debian system';
  const lists = { [join(LISTS, index || '*_Packages')]: 'apt-get update' };
  return needs({ 'apt-get': debian, dpkg: debian, ...lists, ...programs }, options);
}

/**
 * A folder that holds the files of these Debian packages, without their dependencies, as if it were `/`.
 * Nothing is installed. The folder is kept for later runs and shared between tests, so only read it.
 */
export function unpackDebian(packages: string[]): string {
  const names = packages.toSorted();
  const root = join(CACHE, `debian-${createHash('sha256').update(names.join(' ')).digest('hex').slice(0, 16)}`);
  if (existsSync(root)) return root;

  mkdirSync(CACHE, { recursive: true });
  const work = mkdtempSync(`${root}.`);
  try {
    execFileSync('apt-get', ['download', '-o', 'Acquire::Retries=3', ...names], { cwd: work, stdio: 'pipe' });
    for (const archive of readdirSync(work)) execFileSync('dpkg', ['-x', archive, 'root'], { cwd: work });
    renameSync(join(work, 'root'), root);
  } catch (thrown) {
    // The rename fails when another process got there first, and its copy is as good.
    if (!existsSync(root)) throw thrown;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
  return root;
}
