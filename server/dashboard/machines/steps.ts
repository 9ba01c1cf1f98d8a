import type { Step } from '../../inventory/schemas.js';
import type { Tone } from '../parts/blocks.js';

export const STEP_TITLES: Record<Step['step'], string> = {
  offer: 'Offer',
  loader: 'Loader',
  script: 'Script',
  kernel: 'Kernel',
  ignition: 'Ignition',
  install: 'Install',
  done: 'Done',
  failed: 'Failed',
};

const OUTCOMES: Record<Step['outcome'], { tone: Tone; words?: string }> = {
  ok: { tone: 'good' },
  local: { tone: 'good', words: 'Sent to its disk' },
  absent: { tone: 'warn', words: 'Nothing to boot' },
  held: { tone: 'bad', words: 'Held by a fault' },
  refused: { tone: 'bad', words: 'Refused' },
  failed: { tone: 'bad', words: 'Failed' },
};

export const stepTone = ({ outcome }: Step) => OUTCOMES[outcome].tone;

/** Where a boot stands whose last step this is. */
export const stepWords = ({ step, outcome }: Step) => OUTCOMES[outcome].words ?? STEP_TITLES[step];

/** The steps of a whole boot that installs. */
export const STATIONS: readonly Step['step'][] = ['offer', 'loader', 'script', 'kernel', 'ignition', 'install', 'done'];

/** It is the installer that reports a failure. */
export const stationOf = ({ step }: Step) => (step === 'failed' ? 'install' : step);
