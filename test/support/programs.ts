import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';

const FOLDERS = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin', '/sbin'];

function usable(path, mode) {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

/** The full path of a program on PATH, or of a file given by its absolute path; undefined if it is not there. */
export function findProgram(name) {
  if (name.startsWith('/')) return usable(name, constants.R_OK) ? name : undefined;
  return FOLDERS.map((folder) => join(folder, name)).find((path) => usable(path, constants.X_OK));
}

/** Options for a tap test that cannot run here: skipped with the remedy, except in CI, where it is a failure. */
function unable(reason) {
  if (process.env.CI === 'true') throw new Error(reason);
  return { skip: reason };
}

/**
 * Options for a tap test that runs other programs, each given with the command that installs it:
 * `t.test('…', needs({ curl: 'apt-get install curl' }), …)`.
 */
export function needs(programs, { root = false } = {}) {
  const missing = Object.keys(programs).filter((name) => !findProgram(name));
  if (missing.length) {
    return unable(`needs ${missing.join(', ')}: ${[...new Set(missing.map((name) => programs[name]))].join('; ')}`);
  }
  return root && process.getuid?.() !== 0 ? unable('needs root, to make network namespaces: sudo npm test') : {};
}
