import type { Logger } from 'pino';
import { type BootService, denialFor } from '../boot/boot-service.js';
import { logDenial, logLeaving, logLocalBoot } from '../boot/denial-log.js';
import { type GrubQuestion, LEAVING_GRUB_CONFIG } from '../boot/grub-first-config.js';
import type { Recorder } from '../boot/recorder.js';
import { attempt, Fault } from '../source/diagnostic.js';
import type { Asking } from '../tftp/session.js';

export interface GrubConfigsOptions {
  boot: BootService;
  recorder?: Recorder | undefined;
  /** The port in the URLs that a kernel is given. */
  httpPort: number;
  onSeen?: ((address: string, mac: string) => void) | undefined;
  /** Whether a denial to this address may be logged. */
  mayComplain(address: string): boolean;
  log: Logger;
}

/** Answers the questions of GRUB's first config. With no answer, GRUB waits and asks again. */
export function createGrubConfigs({ boot, recorder, httpPort, onSeen, mayComplain, log }: GrubConfigsOptions) {
  return (question: GrubQuestion, { address, local }: Asking): Buffer | undefined => {
    const request = attempt(() => question.request({ address, serverAddress: local, httpPort }));
    const labels = request instanceof Fault ? undefined : request.labels;
    const mac = labels?.get('mac');
    if (mac) onSeen?.(address, mac);

    if (question.about === 'unmatched') {
      if (request instanceof Fault || boot.decide(request).outcome !== 'absent') return undefined;
      logLeaving(log, mac, address);
      return Buffer.from(LEAVING_GRUB_CONFIG);
    }
    const answer = request instanceof Fault ? denialFor(request) : boot.answer('grub', request);
    if (!(request instanceof Fault)) recorder?.answered('grub', request, answer);
    const fields = { step: 'script', mac, address };
    if (answer.outcome === 'served') {
      if (answer.localBoot) logLocalBoot(log, mac, address, answer.localBoot);
      else log.info({ ...fields, group: answer.group.id, profile: answer.profile.id }, 'sent the GRUB config');
      return Buffer.from(answer.body);
    }
    if (mayComplain(address))
      logDenial(log, 'GRUB config', answer, { ...fields, labels: labels && Object.fromEntries(labels) });
    return undefined;
  };
}
