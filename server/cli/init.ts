import { constants, copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fault } from '../source/diagnostic.js';

const PACKAGE_ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** By name, because a checkout is a data directory too, and may hold its owner's real machines. */
const EXAMPLES = [
  'groups/example-flatcar.json',
  'groups/example-fedora-coreos.json',
  'profiles/flatcar.json',
  'profiles/fedora-coreos.json',
  'ignition/flatcar.bu.mustache',
  'ignition/fedora-coreos.bu.mustache',
  'partials/hostname.mustache',
  'schemas/group.schema.json',
  'schemas/profile.schema.json',
];

export function init(directory: string): void {
  const taken = ['groups', 'profiles', ...EXAMPLES].find((name) => existsSync(join(directory, name)));
  if (taken)
    throw fault({ file: join(directory, taken) }, 'is there already, so nothing was written', 'Name a new folder.');
  mkdirSync(join(directory, 'assets'), { recursive: true });
  for (const name of EXAMPLES.filter((name) => existsSync(join(PACKAGE_ROOT, name)))) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    copyFileSync(join(PACKAGE_ROOT, name), join(directory, name), constants.COPYFILE_EXCL);
  }
  writeFileSync(join(directory, '.gitignore'), '\n/assets/\n/state/\n/tls/\n', { flag: 'a' });
  console.log(`Made a data directory in ${directory}. Next:
  1. Put a machine's MAC and your SSH key in ${join(directory, 'groups/example-flatcar.json')}
  2. firesteel validate --data-path ${directory}
  3. sudo firesteel serve --data-path ${directory} --interface NAME`);
}
