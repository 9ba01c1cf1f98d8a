import { type Diagnostic, error, type Location } from '../source/diagnostic.js';
import type { JsonPath, Locator } from '../source/json.js';

/** A `kernel` or `initrd` line: `[--name NAME] [other options] URL [arguments]`. */
export interface BootImage {
  line: string;
  url: string;
  /** What iPXE calls the image, and so what `initrd=` must say. */
  name: string;
  args: string[];
}

export function wordsOf(text: string): string[] {
  return text.split(/[ \t]+/).filter(Boolean);
}

export function parseBootImage(line: string): BootImage {
  const words = wordsOf(line);
  let name: string | undefined;
  while (words[0]?.startsWith('-')) {
    const [option, joined] = (words.shift() ?? '').split('=');
    if (option === '--name' || option === '-n') name = joined ?? words.shift();
    else if ((option === '--timeout' || option === '-t') && joined === undefined) words.shift();
  }
  const [url = '', ...args] = words;
  return { line: line.trim(), url, name: name ?? url.replace(/[?#].*/, '').replace(/.*\//, ''), args };
}

/** iPXE has no quoting, so some words cannot reach the kernel at all. */
function unsafeForIpxe(text: string, at: () => Location): Diagnostic | undefined {
  if (/[^\t\P{Cc}]/u.test(text)) {
    return error(
      at(),
      'this holds a line break or another control character',
      'Give each argument an entry of its own.',
    );
  }
  for (const word of wordsOf(text)) {
    if (word === ';' || word === '||' || word === '&&') {
      return error(at(), `iPXE would run what follows "${word}" as a command`, 'Remove it, or the spaces around it.');
    }
    if (word.startsWith('#')) {
      return error(at(), 'iPXE would drop all that follows "#" as a comment', 'Remove it, or the space before it.');
    }
  }
  if (!text.trimEnd().endsWith('\\')) return undefined;
  return error(at(), 'iPXE would join the next line to this trailing backslash', 'Remove it.');
}

/** The entries of the list at `path`, trimmed and less the empty ones. What iPXE would mangle is added to `errors`. */
export function bootWords(
  list: readonly string[] = [],
  path: JsonPath,
  locate: Locator,
  errors: Diagnostic[],
): string[] {
  const entries = list.map((entry) => entry.trim());
  errors.push(...entries.flatMap((entry, index) => unsafeForIpxe(entry, () => locate([...path, index])) ?? []));
  return entries.filter(Boolean);
}

/** The arguments of a command line as the kernel reads them: a space inside double quotes does not end one. */
export function kernelWords(commandLine: string): string[] {
  return commandLine.match(/(?:[^ \t"]|"[^"]*"?)+/g) ?? [];
}
