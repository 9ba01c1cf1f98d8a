import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fault } from '../../source/diagnostic.js';
import { writePrivate } from '../private-files.js';
import type { PinRecord } from './provisioning.js';

const FOLDER = 'state/host-keys';

export type Pins = ReturnType<typeof createPins>;

/** Host keys, in a known_hosts file for each node. Its first line is a comment that holds the PinRecord. */
export function createPins(directory: string) {
  const fileOf = (name: string) => join(directory, FOLDER, name);

  async function write(name: string, record: PinRecord, knownHosts: string): Promise<void> {
    const text = `# ${JSON.stringify(record)}\n${knownHosts.replace(/^#.*\n/gm, '')}`;
    await writePrivate(directory, join(FOLDER, name), text);
  }

  return {
    fileOf,
    write,
    read(name: string): PinRecord | undefined {
      if (!existsSync(fileOf(name))) return undefined;
      const [first = ''] = readFileSync(fileOf(name), 'utf8').split('\n');
      try {
        return JSON.parse(first.slice(1));
      } catch {
        throw fault(
          { file: fileOf(name) },
          'the file is damaged',
          'Delete it, and the next key that answers is pinned.',
        );
      }
    },
    update: (name: string, record: PinRecord) => write(name, record, readFileSync(fileOf(name), 'utf8')),
  };
}

/** Lends `work` a known_hosts file that does not exist yet, and gives what ssh wrote into it. */
export async function withBlankKnownHosts<T>(work: (file: string) => Promise<T>): Promise<[T, string]> {
  const folder = mkdtempSync(join(tmpdir(), 'firesteel-host-'));
  const file = join(folder, 'known_hosts');
  try {
    return [await work(file), existsSync(file) ? readFileSync(file, 'utf8') : ''];
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
