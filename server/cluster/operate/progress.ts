import { printable } from '../../source/diagnostic.js';
import type { Progress } from './waiting.js';

/** A reason that keeps changing, as a log's last line does, is shown this often. */
const QUIET_MS = 10_000;
const REMINDER_MS = 60_000;
const MOST_SHOWN = 10;

export interface ShownProgress extends Progress {
  /** What is still awaited, a line for each subject, up to a screenful. */
  awaited(): string[];
  close(): void;
}

/** Prints a line for each change, and after a silent minute says again what is awaited. */
export function showProgress(write: (line: string) => void): ShownProgress {
  const started = Date.now();
  const waiting = new Map<string, string>();
  const shown = new Map<string, { text: string; at: number; waits: boolean }>();

  function say(line: string): void {
    const seconds = Math.floor((Date.now() - started) / 1000);
    write(printable(`${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')} ${line}`));
    reminder.refresh();
  }
  function tell(subject: string, text: string, waits: boolean): void {
    shown.set(subject, { text, at: Date.now(), waits });
    say(`${subject}: ${waits ? 'waiting: ' : ''}${text}`);
  }
  function awaited(): string[] {
    const lines = [...waiting].slice(0, MOST_SHOWN).map(([subject, why]) => `${subject}: ${why}`);
    return waiting.size > MOST_SHOWN ? [...lines, `and ${waiting.size - MOST_SHOWN} more`] : lines;
  }
  const reminder = setInterval(() => {
    for (const line of awaited()) say(`still waiting: ${line}`);
  }, REMINDER_MS).unref();

  return {
    did: (subject, what) => tell(subject, what, false),
    waits(subject, why) {
      waiting.set(subject, why);
      const last = shown.get(subject);
      if (!last?.waits || (last.text !== why && Date.now() - last.at >= QUIET_MS)) tell(subject, why, true);
    },
    done(subject, what) {
      waiting.delete(subject);
      if (shown.get(subject)?.text !== what) tell(subject, what, false);
    },
    awaited,
    close: () => clearInterval(reminder),
  };
}
