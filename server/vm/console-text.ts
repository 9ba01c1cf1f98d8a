// ECMA-48: a control sequence, a control string, and any other escape.
const ESCAPE = String.raw`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-OQ-Z\\^-~])`;
const UNFINISHED = String.raw`\x1b(?:\[[0-?]*[ -/]*|[\]P][^\x07\x1b\n]*\x1b?|[ -/]*)$`;
const LONGEST_ESCAPE = 4096;
const LONGEST_LINE = 4096;
const TAIL_LINES = 40;

/** Takes a console's output in pieces, cut anywhere, and gives it without escapes or control characters. */
export function createPlainText(): (piece: string) => string {
  const escapes = new RegExp(ESCAPE, 'g');
  const token = new RegExp(`${ESCAPE}|(${UNFINISHED})`, 'g');
  let held = '';
  return (piece) => {
    const text = held + piece;
    const [, unfinished = ''] = Array.from(text.matchAll(token)).at(-1) ?? [];
    held = unfinished.length > LONGEST_ESCAPE ? '' : unfinished;
    return text
      .slice(0, text.length - held.length)
      .replace(escapes, '')
      .replace(/[^\n\t\P{Cc}]/gu, '');
  };
}

/** Lines after which a boot gets no further. */
const FAILURES: [RegExp, string][] = [
  [/Kernel panic - not syncing/, 'the kernel panicked'],
  [/Ignition (?:has )?failed|Failed to start (?:ignition-(?:fetch|disks|mount|files)|Ignition \()/, 'Ignition failed'],
  [/Entering emergency mode|Press Enter for emergency shell/, 'the OS went into emergency mode'],
  [/firesteel has nothing to boot for/, 'iPXE could not boot the profile'],
  [/No bootable device|No bootable option or device|UEFI Interactive Shell/, 'the firmware found nothing to boot'],
];

export interface ConsoleWatch {
  /** Takes plain text. */
  add(text: string): void;
  /** The last lines that are not blank. */
  tail(): string[];
  /** The expected texts that have not come. */
  awaited(): string[];
}

/** Looks for the expected texts, in any order, and for signs of failure. A line that holds both counts as expected first. */
export function watchConsole(options: {
  expected: readonly string[];
  onExpected(line: string): void;
  onFailure(cause: string): void;
}): ConsoleWatch {
  const awaited = new Set(options.expected);
  const reach = Math.max(LONGEST_LINE, ...options.expected.map(({ length }) => length));
  const lines: string[] = [];
  let [recent, line] = ['', ''];

  function take(part: string): void {
    recent = recent.slice(-reach) + part;
    line = line.slice(-LONGEST_LINE) + part;
    for (const text of awaited) {
      if (!recent.includes(text)) continue;
      awaited.delete(text);
      options.onExpected(line.trimEnd());
    }
    if (!part.endsWith('\n')) return;
    const [, cause] = FAILURES.find(([sign]) => sign.test(line)) ?? [];
    if (line.trim()) lines.push(line.trimEnd());
    if (lines.length > TAIL_LINES) lines.shift();
    line = '';
    if (cause) options.onFailure(cause);
  }

  return {
    add(text) {
      for (const part of text.split(/(?<=\n)/)) take(part);
    },
    tail: () => (line.trim() ? [...lines, line] : lines),
    awaited: () => [...awaited],
  };
}
