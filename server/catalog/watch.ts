import { type FSWatcher, readlinkSync, watch } from 'node:fs';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { errorCode } from '../source/diagnostic.js';
import type { Catalog } from './catalog.js';
import type { Folder } from './folder.js';

/** Long enough for a save's several events to arrive, and short enough to be served within 200 ms. */
const SETTLE = { quietMs: 20, longestMs: 80 };
/** A file that is gone stays until things are quiet, in case it is being replaced. */
const FORGET = { quietMs: 100, longestMs: 3000 };
/** Network and container file systems send no events, and the kernel drops some under load. */
const POLL = { leastMs: 2000, timesTheScan: 200 };
const MAX_LINKS = 40;

function debounce({ quietMs, longestMs }: typeof SETTLE, work: () => void): { call(): void; cancel(): void } {
  let timer: NodeJS.Timeout | undefined;
  let deadline = 0;
  const run = () => {
    timer = undefined;
    work();
  };
  return {
    call() {
      if (!timer) deadline = performance.now() + longestMs;
      clearTimeout(timer);
      timer = setTimeout(run, Math.max(0, Math.min(quietMs, deadline - performance.now())));
    },
    cancel: () => clearTimeout(timer),
  };
}

/** Each directory entry that the kernel passes on its way to `path`. Replacing any of them changes what is there. */
function* entriesOnTheWay(path: string): Generator<[directory: string, name: string]> {
  const ahead = resolve(path).split(sep);
  let directory: string = sep;
  for (let links = 0; ahead.length > 0 && links < MAX_LINKS; ) {
    const name = ahead.shift() ?? '';
    if (name === '..') directory = dirname(directory);
    if (name === '' || name === '.' || name === '..') continue;
    yield [directory, name];
    try {
      const target = readlinkSync(join(directory, name));
      links++;
      ahead.unshift(...target.split(sep));
      if (isAbsolute(target)) directory = sep;
    } catch (thrown) {
      if (errorCode(thrown) !== 'EINVAL') return;
      directory = join(directory, name);
    }
  }
}

/**
 * Keeps a catalog in step with the disk. It watches folders and not files, so that 10,000 groups cost one watch and
 * a file that an editor replaces stays watched.
 */
export function watchCatalog(catalog: Catalog, { leastPollMs = POLL.leastMs } = {}): { close(): void } {
  const watchers = new Map<Folder<unknown>, FSWatcher[]>();
  const touched = new Map(catalog.folders.map((folder) => [folder, new Set<string | undefined>()]));

  function touch(folder: Folder<unknown>, name?: string): void {
    touched.get(folder)?.add(name);
    settle.call();
  }

  function scan(folder: Folder<unknown>): void {
    const opened: FSWatcher[] = [];
    const open = (directory: string, listener: (name: string | null) => void) => {
      try {
        opened.push(watch(directory, (_, name) => listener(name)).on('error', () => touch(folder)));
      } catch {
        // It is not there yet, or the kernel has no watch to spare: its parent's watch or the poll will notice.
      }
    };
    const onTheWay = new Map<string, Set<string | null>>();
    folder.scan({
      directory: (path, prefix) => open(path, (name) => touch(folder, name ? prefix + name : undefined)),
      link(path) {
        for (const [directory, name] of entriesOnTheWay(path)) {
          const names = onTheWay.get(directory) ?? new Set([null]);
          if (!onTheWay.has(directory)) open(directory, (changed) => names.has(changed) && touch(folder));
          onTheWay.set(directory, names.add(name));
        }
      },
    });
    for (const watcher of watchers.get(folder) ?? []) watcher.close();
    watchers.set(folder, opened);
  }

  function apply(): void {
    for (const [folder, names] of touched) {
      if (!Array.from(names).every((name) => name !== undefined && folder.refresh(name))) scan(folder);
      names.clear();
    }
  }

  const forgetSoon = () => catalog.folders.some((folder) => folder.hasGone) && forget.call();
  const settle = debounce(SETTLE, () => {
    apply();
    forgetSoon();
  });
  const forget = debounce(FORGET, () => {
    apply();
    for (const folder of catalog.folders) folder.forgetGone();
  });

  let poll: NodeJS.Timeout;
  function scanAll(): void {
    const started = performance.now();
    for (const folder of catalog.folders) scan(folder);
    forgetSoon();
    poll = setTimeout(scanAll, Math.max(leastPollMs, (performance.now() - started) * POLL.timesTheScan));
  }
  scanAll();

  return {
    close() {
      clearTimeout(poll);
      settle.cancel();
      forget.cancel();
      for (const watcher of Array.from(watchers.values()).flat()) watcher.close();
    },
  };
}
