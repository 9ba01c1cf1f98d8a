import type { DataFlags } from '../app/data-directory.js';
import { inspect } from '../app/inspection.js';
import { validateCatalog } from '../boot/validation.js';
import { count } from '../source/count.js';
import { formatDiagnostic, isError, warning } from '../source/diagnostic.js';
import { printJson } from './output.js';

export function validate(flags: DataFlags & { strict?: boolean; json?: boolean }): Promise<void> {
  return inspect(flags, (options) => {
    const diagnostics = validateCatalog(options);
    const [groups, profiles] = [options.catalog.groupFiles.loaded.size, options.catalog.profileFiles.loaded.size];
    if (groups === 0)
      diagnostics.push(warning({ file: flags.dataPath }, 'there are no groups', 'Is --data-path right?'));
    const errors = diagnostics.filter(isError).length;
    const warnings = diagnostics.length - errors;
    if (errors > 0 || (flags.strict && warnings > 0)) process.exitCode = 1;
    if (flags.json) return printJson({ groups, profiles, errors, warnings, diagnostics });
    const summary = `${count(groups, 'group')}, ${count(profiles, 'profile')}: ${count(errors, 'error')}, ${count(warnings, 'warning')}`;
    console.log([...diagnostics.map(formatDiagnostic), summary].join('\n'));
  });
}
