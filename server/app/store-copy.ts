import { existsSync, mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { validateCatalog } from '../boot/validation.js';
import { Catalog } from '../catalog/catalog.js';
import { CATALOG_HEAD, CATALOG_PREFIX, catalogHead, filesOf, writeStoredFiles } from '../catalog/stored-files.js';
import { loadLeases } from '../netboot/lease-store.js';
import { error, Fault, fault, isError } from '../source/diagnostic.js';
import { openFileStore } from '../store/file-store.js';
import { readOnlyStore } from '../store/state-reader.js';
import { ABSENT, Conflict, type Store, type Stored } from '../store/store.js';
import { lockFolder } from '../store/writer-lock.js';
import type { DataFlags } from './data-directory.js';
import { inspect } from './inspection.js';
import { statePathOf } from './state-path.js';
import {
  changesOf,
  type Difference,
  disarmed,
  type Part,
  type Plan,
  planCatalog,
  planState,
  stateOf,
  type Values,
  valuesOf,
} from './store-plan.js';
import { openSharedStore, type StoreFlags } from './store-settings.js';

export interface CopyFlags extends DataFlags, StoreFlags {
  only?: Part | undefined;
  overwrite?: Part | 'all' | undefined;
  dryRun?: boolean | undefined;
}

export interface CopyReport {
  differences: Difference[];
  notes: string[];
  /** The parts for which --overwrite is missing. */
  needsOverwrite: Part[];
  isWritten: boolean;
}

function reportOf(plans: readonly Plan[], { overwrite, dryRun }: CopyFlags, notes: string[] = []): CopyReport {
  const needsOverwrite = plans
    .filter(({ part, overwrites }) => overwrites && overwrite !== part && overwrite !== 'all')
    .map(({ part }) => part);
  const differences = plans.flatMap((plan) => plan.differences);
  return { differences, notes, needsOverwrite, isWritten: !dryRun && needsOverwrite.length === 0 };
}

/** Throws a Fault if a server is writing the folder. */
async function stateInFolder(folder: string): Promise<Stored[]> {
  if (!existsSync(folder)) return [];
  const unlock = await lockFolder(folder).catch((thrown) => {
    if (!(thrown instanceof Fault)) throw thrown;
    throw new Fault(thrown.diagnostics.map((each) => ({ ...each, hint: 'Stop it first, or add --only catalog.' })));
  });
  try {
    const store = await readOnlyStore(folder);
    await loadLeases(store);
    return await stateOf(store);
  } finally {
    await unlock();
  }
}

function validFiles(flags: CopyFlags): Promise<Values> {
  return inspect({ ...flags, store: undefined }, (options) => {
    const errors = validateCatalog(options).filter(isError);
    if (errors.length > 0) throw new Fault([...errors, error(undefined, 'nothing was pushed', 'Mend these first.')]);
    const files = filesOf(options.catalog);
    if (files.size > 0) return files;
    throw fault({ file: flags.dataPath }, 'there is no catalog here', 'Correct --data-path, or add --only state.');
  });
}

/** All three are read in one turn of the event loop, and so as of one commit. */
const contentsOf = (store: Store) => Promise.all([store.list(CATALOG_PREFIX), store.get(CATALOG_HEAD), stateOf(store)]);

function changedMeanwhile(thrown: unknown): never {
  if (!(thrown instanceof Conflict)) throw thrown;
  throw fault(undefined, `${thrown.key} was changed meanwhile, so nothing was written`, 'Run the command again.');
}

/** Makes one commit. Throws a Fault. */
export async function pushStore(flags: CopyFlags): Promise<CopyReport> {
  const files = flags.only === 'state' ? undefined : await validFiles(flags);
  const state = flags.only === 'catalog' ? [] : await stateInFolder(statePathOf(flags));
  if (!files && state.length === 0)
    throw fault({ file: statePathOf(flags) }, 'there is no state here', 'Correct --data-path or --state-path.');
  const store = await openSharedStore(flags);
  try {
    const [theirFiles, head, theirState] = await contentsOf(store);
    const { values, ids } = disarmed(valuesOf(state), valuesOf(theirState));
    const plans = [
      ...(files ? [planCatalog(files, valuesOf(theirFiles))] : []),
      // A checkout has no state, which is no reason to forget the fleet's.
      ...(state.length > 0 ? [planState(values, valuesOf(theirState))] : []),
    ];
    const notes = ids.map(
      (id) => `its reinstall is not copied; if it is still due: firesteel machines reinstall ${id}`,
    );
    const report = reportOf(plans, flags, notes);
    const changes = plans.flatMap((plan) => changesOf(plan, [...theirFiles, ...theirState]));
    if (report.isWritten && changes.length > 0)
      await store.commit([...changes, catalogHead(head?.revision ?? ABSENT)]).catch(changedMeanwhile);
    return report;
  } finally {
    await store.close();
  }
}

/** Throws a Fault. */
export async function pullStore(flags: CopyFlags): Promise<CopyReport> {
  const [root, folder] = [resolve(flags.dataPath), statePathOf(flags)];
  const ownState = flags.only === 'catalog' ? undefined : await stateInFolder(folder);
  const store = await openSharedStore(flags);
  const [files, , state] = await contentsOf(store).finally(store.close);
  if (files.length + state.length === 0)
    throw fault(undefined, 'etcd holds nothing under this prefix', 'Correct --store.');
  const catalogPlan = flags.only === 'state' ? undefined : planCatalog(valuesOf(files), filesOf(new Catalog(root)));
  const statePlan = ownState && planState(valuesOf(state), valuesOf(ownState));
  const report = reportOf([catalogPlan ?? [], statePlan ?? []].flat(), flags);
  if (!report.isWritten) return report;
  mkdirSync(root, { recursive: true });
  if (statePlan) {
    const own = await openFileStore(folder);
    await own.commit(changesOf(statePlan, ownState)).catch(changedMeanwhile).finally(own.close);
  }
  if (catalogPlan) writeStoredFiles(root, catalogPlan.values, { isDurable: true });
  return report;
}
