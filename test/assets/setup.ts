import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { createAssetLibrary } from '../../server/assets/library.js';
import { startMirror } from '../support/mirror.js';

export const FLATCAR = { name: 'flatcar', channel: 'stable', version: '4230.2.1' };
export const FEDORA = { name: 'fedora-coreos', channel: 'stable', version: '42.20250705.3.0' };
export const KERNEL = 'flatcar/4230.2.1/flatcar_production_pxe.vmlinuz';
export const current = (os) => ({ ...os, version: 'current' });

export function put(file, content) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
}

/** The bytes of what `open` or `openLoader` gives. */
export async function contents(opening) {
  const asset = await opening;
  return asset?.handle.readFile().finally(() => asset.handle.close());
}

export async function until(condition) {
  while (!(await condition())) await sleep(10);
}

/** A mirror, a data directory without an assets folder, and a way to make libraries that use both. */
export async function setUp(t, wanted = [FLATCAR], mirrorOptions = {}) {
  const mirror = await startMirror(mirrorOptions);
  const data = mkdtempSync(join(tmpdir(), '.firesteel-test-'));
  const assetsPath = join(data, 'assets');
  const lines = [];
  const log = pino({ level: 'debug' }, { write: (line) => lines.push(JSON.parse(line)) });
  const libraries = [];
  t.teardown(async () => {
    await Promise.all(libraries.map((library) => library.close()));
    await mirror.close();
    rmSync(data, { recursive: true, force: true });
  });
  function library(options = {}) {
    const anchors = { flatcarFingerprint: mirror.fingerprint };
    const defaults = { assetsPath, offline: false, mirror: mirror.url, wanted: () => wanted, log, anchors };
    libraries.push(createAssetLibrary({ ...defaults, limits: { firstPauseMs: 0 }, ...options }));
    return libraries.at(-1);
  }
  return { mirror, data, assetsPath, library, log, lines };
}
