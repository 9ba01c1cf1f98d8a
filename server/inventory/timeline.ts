import type { Selector } from '../model/selector.js';
import type { Boot, Step } from './schemas.js';

/** A step as a transport tells it. */
export interface Happening extends Pick<Step, 'step' | 'outcome' | 'detail' | 'group' | 'profile'> {
  selector?: Pick<Selector, 'text'> | undefined;
}

/** A step as it is kept, with its times in milliseconds. */
export interface Entry extends Omit<Step, 'at' | 'lastAt'> {
  at: number;
  lastAt: number;
}

export const MAX_STEPS = 40;
export const MAX_DETAIL_LENGTH = 300;
/** A machine that waits asks every few seconds. After a longer silence it has been started again. */
const SILENCE_MS = 120_000;

/** A copy, since a piece of a string would keep all of the request that it came from in memory. */
export const clipped = (text: string, length: number): string => Buffer.from(text.slice(0, length)).toString();

const bounded = (text?: string) => (text && text.length > MAX_DETAIL_LENGTH ? clipped(text, MAX_DETAIL_LENGTH) : text);

/** Says whether the step is a new one, and not the last one again. */
export function addStep(steps: Entry[], happening: Happening, now: number): boolean {
  const { step, outcome, detail, group, profile, selector } = happening;
  const last = steps[steps.length - 1];
  const short = bounded(detail);
  if (
    last?.step === step &&
    last.outcome === outcome &&
    last.group === group &&
    last.profile === profile &&
    last.detail === short &&
    now - last.lastAt < SILENCE_MS
  ) {
    last.lastAt = now;
    last.count++;
    return false;
  }
  const why = bounded(selector?.text);
  steps.push({ step, outcome, detail: short, group, profile, selector: why, at: now, lastAt: now, count: 1 });
  if (steps.length > MAX_STEPS) steps.shift();
  return true;
}

export const timeText = (milliseconds: number) => new Date(milliseconds).toISOString();

export const stepOf = (entry: Entry): Step => ({ ...entry, at: timeText(entry.at), lastAt: timeText(entry.lastAt) });

const isFirmwares = ({ step }: Entry) => step === 'offer' || step === 'loader';

/** iPXE asks DHCP again once it is loaded, and asks for its script until it gets one: neither is a new boot. */
function startsBoot(entry: Entry, before: Entry): boolean {
  if (!isFirmwares(entry) && entry.step !== 'script') return false;
  if (entry.at - before.lastAt >= SILENCE_MS) return true;
  const isWaiting = before.step === 'script' && before.outcome !== 'ok' && before.outcome !== 'local';
  return !isFirmwares(before) && !(isWaiting && entry.step === 'script');
}

function outcomeOf({ step, outcome }: Step): Boot['outcome'] {
  if (outcome === 'ok') return step === 'done' ? 'done' : 'started';
  return outcome === 'local' ? 'local' : 'failed';
}

/** Newest first. The steps come oldest first. */
export function bootsOf(entries: readonly Entry[]): Boot[] {
  const boots: Boot[] = [];
  for (const [index, entry] of entries.entries()) {
    const [step, before] = [stepOf(entry), entries[index - 1]];
    const steps = (before && !startsBoot(entry, before) && boots.shift()?.steps) || [];
    steps.push(step);
    boots.unshift({ startedAt: steps[0]?.at ?? step.at, outcome: outcomeOf(step), steps });
  }
  return boots;
}
