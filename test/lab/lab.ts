import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../support/data.js';
import { needsDebian } from '../support/debian.js';
import { buildGuest, GUEST_PROGRAMS } from './guest.js';
import { createLan, LAN_PROGRAMS } from './lan.js';
import { MACHINE_PROGRAMS } from './machine.js';

const LOADERS = { '/usr/lib/ipxe/ipxe.efi': 'apt-get install ipxe' };
const PROGRAMS = { ...LAN_PROGRAMS, ...GUEST_PROGRAMS, ...MACHINE_PROGRAMS, ...LOADERS };

/** Options for a tap test that uses the lab. */
export const needsLab = (programs = {}) => needsDebian({ ...PROGRAMS, ...programs }, { root: true });

/** The guest takes the place of this release's files. */
export const GUEST_OS = { name: 'flatcar', version: '1.2.3' };
export const GUEST_FILES = {
  kernel: '/assets/flatcar/1.2.3/flatcar_production_pxe.vmlinuz',
  initrd: '/assets/flatcar/1.2.3/flatcar_production_pxe_image.cpio.gz',
};
/**
 * A panic ends QEMU, and so the test, at once. The kernel's check of its timer fails when a busy host holds the
 * emulator up.
 */
export const GUEST_ARGS = ['console=ttyS0', 'quiet', 'panic=-1', 'no_timer_check'];

/** A LAN and a data directory that holds the guest, for as long as the test `t` runs. */
export async function createLab(t, lanOptions = {}, guestOptions = {}) {
  const lan = await createLan(t, lanOptions);
  const folder = t.testdir();
  const dataPath = join(folder, 'data');
  buildGuest({ kernel: join(dataPath, GUEST_FILES.kernel), initrd: join(dataPath, GUEST_FILES.initrd) }, guestOptions);
  return {
    lan,
    dataPath,
    serve: () => lan.serve(dataPath),
    /** Saves files in the data directory, by path. What is not text or bytes is saved as JSON. */
    save: (files) => writeFiles(dataPath, files),
    makeKey(name) {
      const file = join(folder, name);
      execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', name, '-f', file]);
      return { file, publicKey: readFileSync(`${file}.pub`, 'utf8').trim() };
    },
  };
}
