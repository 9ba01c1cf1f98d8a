import type { Logger } from 'pino';
import type { AssetLibrary } from '../assets/library.js';
import { checkReferences } from '../boot/references.js';
import type { Catalog, Change } from '../catalog/catalog.js';
import { logDiagnostic } from './log.js';

const MOST_AT_START = 30;

const OUTCOMES: Record<Change['outcome'], ['info' | 'warn', string]> = {
  loaded: ['info', 'was loaded'],
  removed: ['info', 'was removed'],
  kept: ['warn', 'is broken, so its last good version stays in use'],
  broken: ['warn', 'is broken, so the machines that it could concern wait until it is mended'],
};

/** Logs what is wrong with the catalog now, and from now on each change to it. */
export function logCatalog(catalog: Catalog, assets: AssetLibrary, log: Logger): void {
  const diagnostics = checkReferences(catalog, assets);
  for (const diagnostic of diagnostics.slice(0, MOST_AT_START)) logDiagnostic(log, diagnostic);
  if (diagnostics.length > MOST_AT_START) {
    log.warn({ hint: '`firesteel validate` lists them all.' }, `and ${diagnostics.length - MOST_AT_START} more`);
  }
  catalog.onChange = ({ file, outcome, diagnostics }) => {
    for (const diagnostic of diagnostics) logDiagnostic(log, diagnostic);
    const [level, text] = OUTCOMES[outcome];
    log[level]({ step: 'reload', file, outcome }, `${file} ${text}`);
  };
}
