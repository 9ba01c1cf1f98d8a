import { type Logger, pino } from 'pino';

export interface LogLine {
  msg: string;
  hint?: string;
  isProblem: boolean;
  /** Set for a step of a boot. */
  step?: string;
}

/** A log for a command, which shows the lines in its own way or not at all. */
export function logTo(listener: (line: LogLine) => void): Logger {
  const write = (text: string): void => {
    const { level, ...line } = JSON.parse(text);
    listener({ ...line, isProblem: level > (pino.levels.values.info ?? 0) });
  };
  return pino({}, { write });
}
