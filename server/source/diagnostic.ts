/** A place in a file that a user wrote. Lines and columns count from 1. */
export interface Location {
  file: string;
  line?: number;
  column?: number;
}

/** One thing that is wrong, where it is, and what to do about it. */
export interface Diagnostic extends Partial<Location> {
  severity: 'error' | 'warning';
  message: string;
  hint?: string | undefined;
}

export function error(at: Location | undefined, message: string, hint?: string): Diagnostic {
  return { severity: 'error', ...at, message, hint };
}

export function warning(at: Location | undefined, message: string, hint?: string): Diagnostic {
  return { severity: 'warning', ...at, message, hint };
}

export function isError(diagnostic: Diagnostic): boolean {
  return diagnostic.severity === 'error';
}

/** Control characters as escapes, so that quoted text can neither add a line nor steer a terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}

/** `file:line:column: message`, as compilers print it and editors link it. */
export function headline({ file, line, column, severity, message }: Diagnostic): string {
  const place = [file, line, column].filter((part) => part !== undefined).join(':');
  return printable(`${place && `${place}: `}${severity === 'warning' ? 'warning: ' : ''}${message}`);
}

/** The headline, with the remedy indented on a second line. */
export function formatDiagnostic(diagnostic: Diagnostic): string {
  return diagnostic.hint ? `${headline(diagnostic)}\n  ${printable(diagnostic.hint)}` : headline(diagnostic);
}

/** Something that the user can mend. It is shown by its diagnostics, never with a stack trace. */
export class Fault extends Error {
  override name = 'Fault';
  readonly diagnostics: readonly Diagnostic[];

  constructor(diagnostics: Diagnostic | readonly Diagnostic[]) {
    const all = [diagnostics].flat();
    const first = all.find(isError) ?? all[0];
    super(first && headline(first));
    this.diagnostics = all;
  }
}

export function fault(at: Location | undefined, message: string, hint?: string): Fault {
  return new Fault(error(at, message, hint));
}

/** Runs `work`, and hands back its Fault in place of throwing it. */
export function attempt<T>(work: () => T): T | Fault {
  try {
    return work();
  } catch (thrown) {
    if (thrown instanceof Fault) return thrown;
    throw thrown;
  }
}

/** The `code` of a system error, such as ENOENT. */
export function errorCode(thrown: unknown): string | undefined {
  return (thrown as NodeJS.ErrnoException | undefined)?.code;
}
