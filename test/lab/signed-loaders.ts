import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LOADERS, packagedPaths } from '../../server/assets/loaders.js';
import { unpackDebian } from '../support/debian.js';

const PACKAGES = { x86_64: ['shim-signed', 'grub-efi-amd64-signed'], arm64: ['debian-installer-12-netboot-arm64'] };

/** Debian's shim and GRUB as files of a data directory. They are looked for where firesteel would, had they been installed. */
export function signedLoaders(arch) {
  const root = unpackDebian(PACKAGES[arch]);
  const find = (name) => packagedPaths(name).find((path) => existsSync(join(root, path)));
  return Object.fromEntries(LOADERS.grub[arch].map((name) => [`assets/${name}`, readFileSync(join(root, find(name)))]));
}

export function arm64Kernel() {
  const folder = 'usr/lib/debian-installer/images/12/arm64/text/debian-installer/arm64';
  return readFileSync(join(unpackDebian(PACKAGES.arm64), folder, 'linux'));
}
