import type { Logger } from 'pino';
import { headline, isError } from '../source/diagnostic.js';
import type { Denial } from './boot-service.js';
import type { LocalBoot } from './local-boot.js';

export const causeOf = ({ diagnostics }: Denial) => diagnostics.find(isError) ?? diagnostics[0];

/** Tells why a machine did not get a file. `status` is HTTP's. */
export function logDenial(log: Logger, noun: string, denial: Denial, fields: object, status?: number): void {
  const cause = causeOf(denial);
  const why = cause && headline({ ...cause, severity: 'error' });
  const [group, profile] = [denial.group?.id, denial.profile?.id];
  log[denial.outcome === 'held' ? 'error' : 'warn'](
    { ...fields, group, profile, status, hint: cause?.hint },
    `no ${noun}${group ? ` for group ${group}` : ''}${status ? ` (${status})` : ''}: ${why}`,
  );
}

export function logLocalBoot(log: Logger, mac: string | undefined, address: string, { reason }: LocalBoot): void {
  log.info({ step: 'local', mac, address }, `sent it to its own disk: ${reason}`);
}

export function logLeaving(log: Logger, mac: string | undefined, address: string): void {
  log.info({ step: 'leave', mac, address }, 'no group matches, so it goes on to its next boot device');
}
