import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Architecture, Os } from '../model/os.js';
import { attempt, errorCode, Fault, fault } from '../source/diagnostic.js';
import { parseJson } from '../source/json.js';
import { SourceFile } from '../source/source-file.js';
import { BOOKKEEPING, VERSION_PATTERN } from './layout.js';
import { withLock, writeJson } from './storage.js';

const FORMAT = 1;
const POLL_MS = 500;
const MEND = 'Mend the file, or delete it to let every "current" resolve again.';

const storedPins = z.object({
  format: z.literal(FORMAT),
  pins: z.record(z.string(), z.string().regex(VERSION_PATTERN)),
});

/** What `current` stands for, for each OS, channel and architecture. */
export interface Pins {
  /** From memory. */
  get(os: Os, arch: Architecture): string | undefined;
  /** Reads the file now. A Fault if it is damaged: that must not pass for "nothing is pinned". */
  reload(): void;
  /** Returns the pin that holds: without `replace`, the one that another process stored first. */
  set(os: Os, arch: Architecture, version: string, options: { replace: boolean }): Promise<string>;
}

const keyOf = (os: Os, arch: Architecture): string => `${os.name}/${os.channel}/${arch}`;

function readText(file: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(file));
  } catch (thrown) {
    if (errorCode(thrown) === 'ENOENT' || errorCode(thrown) === 'ENOTDIR') return undefined;
    throw fault({ file }, `cannot be read (${errorCode(thrown)})`, 'Let the user that runs firesteel read it.');
  }
}

function parsePins(file: string, text: string): Record<string, string> {
  const stored = storedPins.safeParse(parseJson(new SourceFile(file, text)));
  if (!stored.success) throw fault({ file }, `this is not a list of pinned versions in format ${FORMAT}`, MEND);
  return stored.data.pins;
}

export function createPins(options: {
  root: string;
  signal: AbortSignal;
  onChange: () => void;
  onFault: (fault: Fault) => void;
}): Pins {
  const file = join(options.root, BOOKKEEPING, 'pins.json');
  let pins: Record<string, string> = {};
  let loadedText: string | undefined;
  let lastComplaint: string | undefined;

  function reload(): void {
    const text = readText(file);
    if (text === loadedText) return;
    pins = text === undefined ? {} : parsePins(file, text);
    loadedText = text;
    options.onChange();
  }

  function poll(): void {
    const outcome = attempt(reload);
    if (outcome instanceof Fault && outcome.message !== lastComplaint) options.onFault(outcome);
    lastComplaint = outcome instanceof Fault ? outcome.message : undefined;
  }

  // Polled, since the folder may not exist yet, or may be shared over NFS.
  poll();
  const timer = setInterval(poll, POLL_MS).unref();
  options.signal.addEventListener('abort', () => clearInterval(timer));

  return {
    get: (os, arch) => pins[keyOf(os, arch)],
    reload,
    set: (os, arch, version, { replace }) =>
      withLock(file, options, async () => {
        reload();
        const earlier = pins[keyOf(os, arch)];
        if (earlier !== undefined && !replace) return earlier;
        await writeJson(file, { format: FORMAT, pins: { ...pins, [keyOf(os, arch)]: version } });
        reload();
        return version;
      }),
  };
}
