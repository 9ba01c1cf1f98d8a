import type { Logger } from 'pino';
import { isGrub } from '../assets/loaders.js';

const PATIENCE_MS = 30_000;
const MAX_WATCHED = 10_000;

export interface GrubWatchOptions {
  /** The likely cause, and its remedy. */
  hint: string;
  macOf?: ((address: string) => string | undefined) | undefined;
  log: Logger;
  patienceMs?: number | undefined;
}

/** A GRUB that cannot find this server stops at its prompt, and the log would otherwise just end. */
export function createGrubWatch({ hint, macOf, log, patienceMs = PATIENCE_MS }: GrubWatchOptions) {
  const timers = new Map<string, NodeJS.Timeout>();

  function heardFrom(address: string): void {
    clearTimeout(timers.get(address));
    timers.delete(address);
  }

  function sent(address: string, loader: string): void {
    if (!isGrub(loader) || timers.size >= MAX_WATCHED) return;
    heardFrom(address);
    const complain = () => {
      timers.delete(address);
      log.warn(
        { step: 'loader', mac: macOf?.(address), address, hint },
        'GRUB was sent, and has not asked for its config',
      );
    };
    timers.set(address, setTimeout(complain, patienceMs).unref());
  }

  return { sent, heardFrom };
}
