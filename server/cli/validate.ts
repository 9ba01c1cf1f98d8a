import { type CatalogFlags, checkHasGroups, inspect } from '../app/inspection.js';
import { validateCatalog } from '../boot/validation.js';
import { count } from '../source/count.js';
import { formatDiagnostic, isError } from '../source/diagnostic.js';
import { printJson } from './output.js';

export function validate(flags: CatalogFlags & { strict?: boolean; json?: boolean }): Promise<void> {
  return inspect(flags, (options) => {
    const diagnostics = [...validateCatalog(options), ...checkHasGroups(flags, options.catalog)];
    const [groups, profiles] = [options.catalog.groupFiles.loaded.size, options.catalog.profileFiles.loaded.size];
    const errors = diagnostics.filter(isError).length;
    const warnings = diagnostics.length - errors;
    if (errors > 0 || (flags.strict && warnings > 0)) process.exitCode = 1;
    if (flags.json) return printJson({ groups, profiles, errors, warnings, diagnostics });
    const summary = `${count(groups, 'group')}, ${count(profiles, 'profile')}: ${count(errors, 'error')}, ${count(warnings, 'warning')}`;
    console.log([...diagnostics.map(formatDiagnostic), summary].join('\n'));
  });
}
