import type { z } from 'zod';
import { error, Fault } from '../source/diagnostic.js';

export interface Problem {
  message: string;
  hint?: string | undefined;
  /** In an import: which of the machines, from 0. */
  index?: number | undefined;
}

type Reason = 'invalid' | 'absent' | 'conflict';

/** The inventory changed nothing, and says why. Any other Fault of its own means that the state cannot be written. */
export class InventoryError extends Fault {
  readonly reason: Reason;
  readonly problems: readonly Problem[];

  constructor(reason: Reason, problems: readonly Problem[]) {
    super(problems.map(({ message, hint }) => error(undefined, message, hint)));
    this.reason = reason;
    this.problems = problems;
  }
}

export const refusal = (reason: Reason, message: string, hint?: string) =>
  new InventoryError(reason, [{ message, hint }]);

function problemOf(issue: z.core.$ZodIssue): Problem {
  const field = issue.path.filter((step) => typeof step === 'string').join('.');
  const message = (issue.code === 'invalid_key' && issue.issues[0]?.message) || issue.message;
  const value = typeof issue.input === 'string' && issue.code !== 'invalid_key' ? ` "${issue.input.slice(0, 80)}"` : '';
  // zod's own messages are sentences, and those of the schemas go on from the field.
  return { message: /^[A-Z]/.test(message) ? `${field && `${field}: `}${message}` : `${field}${value} ${message}` };
}

/** Throws an InventoryError. */
export function checked<T>(schema: z.ZodType<T>, input: unknown): T {
  const result = schema.safeParse(input, { reportInput: true });
  if (result.success) return result.data;
  throw new InventoryError('invalid', result.error.issues.map(problemOf));
}
