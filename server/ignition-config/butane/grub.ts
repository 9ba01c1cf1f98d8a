// Fedora CoreOS's grub.users: passwords for editing the boot menu.
import { generated } from '../origin.js';
import type { Report } from '../report.js';
import { required } from '../rules/values.js';
import type { Storage } from '../types.js';
import { toDataUrl } from '../url.js';
import { withSource } from './embed.js';
import { GENERATED } from './mount-units.js';
import type { Grub } from './types.js';

const ENDS_A_WORD = /[\s"';]/;

export function grubStorage(grub: Grub, report: Report): Storage | undefined {
  const { users = [] } = grub;
  if (!users.length) return undefined;
  for (const user of users) {
    required(user, 'name', "the user's name", report);
    required(user, 'passwordHash', 'what grub2-mkpasswd-pbkdf2 prints', report);
    for (const key of ['name', 'passwordHash'] as const) {
      if (!ENDS_A_WORD.test(user[key]?.trimEnd() ?? '')) continue;
      report.error(user, key, `GRUB would not read ${report.name(key)} as one word`, 'Remove spaces, quotes and ";".');
    }
  }
  const script = [
    `${GENERATED}\n\n`,
    `set superusers="${users.map(({ name }) => name).join(' ')}"\n`,
    ...users.map(({ name, passwordHash }) => `password_pbkdf2 ${name} ${passwordHash}\n`),
  ];
  const storage = {
    filesystems: [{ device: '/dev/disk/by-label/boot', format: 'ext4', path: '/boot' }],
    files: [{ path: '/boot/grub2/user.cfg', append: [withSource({}, toDataUrl(script.join('')))] }],
  };
  return generated(storage, grub, 'users');
}
