import { validateCatalog } from '../boot/validation.js';
import { Draft } from '../catalog/editor-draft.js';
import { parseGroup } from '../model/group.js';
import { parseProfile } from '../model/profile.js';
import { attempt, type Diagnostic, Fault } from '../source/diagnostic.js';
import type { SourceFile } from '../source/source-file.js';
import type { CheckResult } from './catalog-schemas.js';
import type { AdminServices } from './services.js';

function refused(source: SourceFile, { diagnostics }: Fault): CheckResult {
  return { file: source.name, savable: false, diagnostics: [...diagnostics] };
}

/** What `validate` would say of a group if it were saved. */
export function checkGroupText(source: SourceFile, options: AdminServices): CheckResult {
  const group = attempt(() => parseGroup(source));
  if (group instanceof Fault) return refused(source, group);
  if (group.fault) return refused(source, group.fault);
  const catalog = Draft.withGroup(options.catalog, group);
  return { file: source.name, savable: true, diagnostics: validateCatalog({ ...options, catalog }) };
}

/** A fault that only rendering shows may be for want of a variable that a real group would give. */
function forNoGroup(diagnostic: Diagnostic): Diagnostic {
  const message = diagnostic.message.replace(/\(for group example\)$/, '(for a group with no metadata)');
  return message === diagnostic.message ? diagnostic : { ...diagnostic, severity: 'warning', message };
}

/** What `validate` would say of a profile if it were saved. */
export function checkProfileText(source: SourceFile, options: AdminServices): CheckResult {
  const profile = attempt(() => parseProfile(source));
  if (profile instanceof Fault) return refused(source, profile);
  const catalog = Draft.withProfile(options.catalog, profile);
  const found = validateCatalog({ ...options, catalog });
  return { file: source.name, savable: true, diagnostics: catalog.isUnused ? found.map(forNoGroup) : found };
}
