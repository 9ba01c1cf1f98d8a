import type { Report } from '../report.js';
import { isSpec2 } from '../versions.js';

const MAX_MODE = 0o7777;
const [SETUID, SETGID, STICKY] = [0o4000, 0o2000, 0o1000];
const [READ, WRITE, EXECUTE] = [4, 2, 1];

export const SPECIAL_BITS = SETUID | SETGID | STICKY;
/** Earlier specs accept the special bits, but do not apply them. */
export const SPECIAL_BITS_SPEC = '3.6.0';

type Kind = 'file' | 'directory';

const octal = (mode: number) => `0${mode.toString(8).padStart(3, '0')}`;

/** Whether somebody would set this mode on purpose. */
function isPlausible(mode: number, kind: Kind): boolean {
  if (mode === 0) return true;
  const [user, group, others] = [(mode >> 6) & 7, (mode >> 3) & 7, mode & 7];
  const narrows = (group & ~user) === 0 && (others & ~group) === 0;
  // Whoever has any access can read, and either all of them can execute or none.
  const least = others || group || user;
  if (!narrows || !(least & READ) || (least & EXECUTE) !== (user & EXECUTE)) return false;
  if (kind === 'directory') {
    return Boolean(user & EXECUTE) && !(mode & SETUID) && (!(mode & (SETGID | STICKY)) || Boolean(user & WRITE));
  }
  return !(mode & STICKY) && (!(mode & (SETUID | SETGID)) || (Boolean(user & EXECUTE) && !(others & WRITE)));
}

/** The mode that its decimal digits would be in octal, if only that one is plausible. */
function meantAsOctal(mode: number, kind: Kind): number | undefined {
  if (isPlausible(mode, kind) || !/^[0-7]{1,4}$/.test(String(mode))) return undefined;
  const meant = Number.parseInt(String(mode), 8);
  return isPlausible(meant, kind) ? meant : undefined;
}

export function checkMode(node: { mode?: number }, kind: Kind, report: Report): void {
  const { mode = 0 } = node;
  const meant = meantAsOctal(mode, kind);
  const instead = meant === undefined ? undefined : report.wording.mode(meant);
  if (mode < 0 || mode > MAX_MODE) {
    report.error(node, 'mode', `${mode} is not a file mode`, instead ?? 'Give 0 to 4095, which is 07777 in octal.');
  } else if (instead) {
    report.warn(node, 'mode', `the mode ${mode} is decimal, and so means ${octal(mode)}`, instead);
  } else if (mode & SPECIAL_BITS && report.spec < SPECIAL_BITS_SPEC && !isSpec2(report.spec)) {
    const message = `this version ignores the setuid, setgid and sticky bits of the mode ${octal(mode)}`;
    report.warn(node, 'mode', message, report.wording.upgrade(SPECIAL_BITS_SPEC));
  }
}
