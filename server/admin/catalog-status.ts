import { checkReferences } from '../boot/references.js';
import { validateCatalog } from '../boot/validation.js';
import { isError } from '../source/diagnostic.js';
import type { CatalogStatus } from './catalog-schemas.js';
import type { AdminServices } from './services.js';

/** Boots wait while groups are rendered, so a larger catalog is left to `firesteel validate`. */
const MOST_RENDERED_GROUPS = 200;
const MOST_DIAGNOSTICS = 1000;
/** An asset can appear with no change to the catalog. Scrapes never stop, so they make do with an older look. */
const FRESH_MS = { person: 10_000, scrape: 600_000 };

export type StatusReader = (asker: keyof typeof FRESH_MS) => CatalogStatus;

function statusOf(services: AdminServices): CatalogStatus {
  const { catalog, images } = services;
  const [groups, profiles] = [catalog.groupFiles.loaded.size, catalog.profileFiles.loaded.size];
  const rendered = groups <= MOST_RENDERED_GROUPS;
  const all = rendered ? validateCatalog(services) : checkReferences(catalog, images);
  const errors = all.filter(isError).length;
  return {
    groups,
    profiles,
    rendered,
    errors,
    warnings: all.length - errors,
    diagnostics: all.slice(0, MOST_DIAGNOSTICS),
  };
}

/** Gives what is wrong with the catalog, worked out once however many ask. */
export function createCatalogStatus(services: AdminServices): StatusReader {
  let known: { status: CatalogStatus; generation: number; at: number } | undefined;
  return (asker) => {
    const { generation } = services.catalog;
    if (known?.generation !== generation || performance.now() - known.at > FRESH_MS[asker])
      known = { status: statusOf(services), generation, at: performance.now() };
    return known.status;
  };
}
