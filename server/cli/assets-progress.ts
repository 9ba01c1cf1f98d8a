import { posix } from 'node:path';
import { MultiBar, type SingleBar } from 'cli-progress';
import type { ProgressListener } from '../assets/downloader.js';

const MEGABYTE = 1_000_000;
const PLAIN_INTERVAL_MS = 10_000;

export interface Progress {
  update: ProgressListener;
  say(line: string): void;
  /** Ends the bars that are showing. A later update starts new ones. */
  finish(): void;
}

export const megabytes = (bytes: number): string => `${(bytes / MEGABYTE).toFixed(1)} MB`;

const amount = (received: number, total: number | undefined): string =>
  total ? `${megabytes(received)} of ${megabytes(total)}` : megabytes(received);

function plainLines(stream: NodeJS.WriteStream): Progress {
  const lastSaid = new Map<string, number>();
  const say = (line: string) => void stream.write(`${line}\n`);
  return {
    say,
    update(path, received, total) {
      const now = performance.now();
      if (now - (lastSaid.get(path) ?? -Infinity) < PLAIN_INTERVAL_MS) return;
      lastSaid.set(path, now);
      say(`${path}: ${amount(received, total)}`);
    },
    finish: () => lastSaid.clear(),
  };
}

function bars(stream: NodeJS.WriteStream): Progress {
  const showing = new Map<string, SingleBar>();
  let display: MultiBar | undefined;
  return {
    say: (line) => (display ? display.log(`${line}\n`) : void stream.write(`${line}\n`)),
    update(path, received, total) {
      // Lines are cut to the terminal's width rather than switching its wrapping off, which Ctrl-C would leave so.
      display ??= new MultiBar({ stream, format: '[{bar}] {amount}  {name}', barsize: 20, linewrap: true });
      const bar = showing.get(path) ?? display.create(1, 0, { name: posix.basename(path), amount: '' });
      showing.set(path, bar);
      bar.update(total ? received / total : 0, { amount: amount(received, total) });
    },
    finish() {
      // Only an update writes the lines that were logged since the last one.
      display?.update();
      display?.stop();
      display = undefined;
      showing.clear();
    },
  };
}

/** A bar for each file on a terminal, and an occasional line elsewhere. */
export function createProgress(stream: NodeJS.WriteStream): Progress {
  return stream.isTTY ? bars(stream) : plainLines(stream);
}
