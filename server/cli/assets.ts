import { resolve } from 'node:path';
import { openAssets } from '../app/asset-library.js';
import { assetSettings } from '../app/data-directory.js';
import { type CatalogFlags, withCatalog } from '../app/inspection.js';
import { logTo } from '../app/log-lines.js';
import { recordedPaths, sha256Of } from '../assets/records.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Architecture } from '../model/os.js';
import { type Diagnostic, error, errorCode, Fault, printable } from '../source/diagnostic.js';
import { type Item, inventory, itemAt, needsOf, type Shelf } from './assets-inventory.js';
import { createProgress, megabytes, type Progress } from './assets-progress.js';
import { printJson } from './output.js';

type AssetFlags = CatalogFlags & { json?: boolean; update?: boolean; arch?: Architecture };
type Verdict = 'intact' | 'changed' | 'unreadable' | 'unchecked' | 'absent';

const VERDICTS: Record<Verdict, string> = {
  intact: 'intact',
  changed: 'CHANGED',
  unreadable: 'UNREADABLE',
  unchecked: 'not checked: firesteel did not download it',
  absent: 'not there',
};

function withShelf(flags: AssetFlags, work: (shelf: Shelf, progress: Progress) => Promise<void>): Promise<void> {
  return withCatalog(flags, async (catalog) => {
    const progress = createProgress(process.stderr);
    // Failures come back as Faults, so only the library's news is shown.
    const log = logTo(({ isProblem, msg }) => isProblem || progress.say(printable(msg)));
    const library = openAssets(flags, catalog, log, progress.update);
    const { assetsPath } = assetSettings(flags);
    try {
      library.reloadPins();
      await work({ assetsPath, library, ...needsOf(library, catalog, flags.arch) }, progress);
    } finally {
      await library.close();
    }
    checkProfilesRead(catalog);
  });
}

/** Nobody can tell what an unreadable profile needs, so an answer without it is incomplete. */
function checkProfilesRead({ profileFiles: { fault, loaded } }: Catalog): void {
  const unreadable = [fault, ...Array.from(loaded.values(), (profile) => profile.fault)];
  const diagnostics = unreadable.flatMap((each) => each?.diagnostics ?? []);
  if (diagnostics.length) throw new Fault(diagnostics);
}

/** As JSON, or as a line for each file under a heading for what needs it. */
function print<T extends Item>(items: T[], { json }: AssetFlags, state: (item: T) => string): void {
  const width = Math.max(...items.map(({ path }) => path.length));
  const lines = items.flatMap((item, index) => {
    const heading = item.neededBy === items[index - 1]?.neededBy ? [] : [item.neededBy];
    return [...heading, `  ${item.path.padEnd(width)}  ${state(item)}`];
  });
  if (json) printJson(items);
  else console.log(lines.map(printable).join('\n'));
}

function availability({ presence, size, origin }: Item): string {
  if (presence === 'present') return `${megabytes(size ?? 0)}, ${origin}`;
  return presence === 'downloadable' ? 'not downloaded yet' : 'missing';
}

export function listAssets(flags: AssetFlags): Promise<void> {
  return withShelf(flags, async (shelf) => print(await inventory(shelf), flags, availability));
}

/** One image's failure does not keep the others from coming. */
export function fetchAssets(flags: AssetFlags): Promise<void> {
  return withShelf(flags, async (shelf, progress) => {
    const { library, images, loaders, programs } = shelf;
    const steps = [
      ...images.map(
        ([os, arch]) =>
          () =>
            library.fetch(os, arch, { update: flags.update }),
      ),
      ...programs.map((path) => async () => (await library.open(path))?.handle.close()),
      ...loaders.map((name) => async () => (await library.openLoader(name))?.handle.close()),
    ];
    const failures: Diagnostic[] = [];
    for (const step of steps) {
      try {
        await step();
      } catch (thrown) {
        if (!(thrown instanceof Fault)) throw thrown;
        failures.push(...thrown.diagnostics);
      } finally {
        progress.finish();
      }
    }
    print(await inventory(shelf), flags, availability);
    // The loaders of one release fail as one.
    if (failures.length) throw new Fault([...new Set(failures)]);
  });
}

async function judge(assetsPath: string, { path, presence, record }: Item): Promise<Verdict> {
  if (presence !== 'present') return 'absent';
  if (!record) return 'unchecked';
  try {
    return (await sha256Of(resolve(assetsPath, path))) === record.sha256 ? 'intact' : 'changed';
  } catch (thrown) {
    if (!errorCode(thrown)) throw thrown;
    return 'unreadable';
  }
}

/** Needs no network: each file is compared with what it was when its signature or checksum held. */
export function verifyAssets(flags: AssetFlags): Promise<void> {
  return withShelf(flags, async (shelf) => {
    const { assetsPath, library } = shelf;
    const items = await inventory(shelf);
    for (const path of (await recordedPaths(assetsPath)).sort()) {
      if (items.some((item) => item.path === path) || library.presence(path) !== 'present') continue;
      items.push(await itemAt(assetsPath, path, 'other downloads', 'present'));
    }
    const judged = [];
    for (const item of items) judged.push({ ...item, verdict: await judge(assetsPath, item) });
    print(judged, flags, ({ verdict }) => VERDICTS[verdict]);

    const failures = judged.flatMap(({ path, verdict }) => {
      const at = { file: resolve(assetsPath, path) };
      if (verdict === 'unreadable') return error(at, 'cannot be read', 'Check its permissions, and the disk.');
      if (verdict !== 'changed') return [];
      return error(at, 'has changed since it was downloaded', 'Delete it, then run "firesteel assets fetch".');
    });
    if (failures.length) throw new Fault(failures);
  });
}
