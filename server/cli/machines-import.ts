import { createReadStream } from 'node:fs';
import { AdminRefusal, connectAdmin } from '../app/admin-client.js';
import { count } from '../source/count.js';
import { errorCode, fault, printable } from '../source/diagnostic.js';
import type { ClientFlags } from './admin-flags.js';
import { readAtMost } from './input.js';
import type { Column } from './machines-columns.js';
import { importFault, inRow, readMachineTable } from './machines-csv.js';
import { printJson } from './output.js';

const MAX_FILE_BYTES = 32 * 1024 * 1024;
const CAUSES: Record<string, string> = {
  ENOENT: 'no such file',
  EACCES: 'permission denied',
  EISDIR: 'it is a folder',
};

function notesOn(columns: readonly Column[]): string[] {
  const labels = columns.flatMap((column) => (column.kind === 'label' ? column.key : []));
  const reserved = columns.flatMap(({ kind, heading }) => (kind === 'reserved' ? `"${heading}"` : []));
  return [
    ...(labels.length > 0 ? [`Labels from columns: ${labels.join(', ')}`] : []),
    ...(reserved.length > 0 ? [`Left out, since no label may be called so: ${reserved.join(', ')}`] : []),
    ...(columns.some(({ kind }) => kind === 'unnamed') ? ['Left out: a column that has no heading'] : []),
  ];
}

export async function importMachines(path: string, flags: ClientFlags): Promise<void> {
  const file = path === '-' ? 'standard input' : path;
  const stream = path === '-' ? process.stdin : createReadStream(path);
  const bytes = await readAtMost(stream, MAX_FILE_BYTES, file, 'Import it in parts.').catch((thrown) => {
    const cause = CAUSES[errorCode(thrown) ?? ''];
    throw cause ? fault({ file }, cause, 'Name a CSV file, or - for standard input.') : thrown;
  });
  const { rows, columns } = readMachineTable(bytes, file);
  const result = await connectAdmin(flags)
    .machines.import(rows.map(({ machine }) => machine))
    .catch((thrown) => {
      if (!(thrown instanceof AdminRefusal)) throw thrown;
      throw importFault(
        file,
        thrown.problems.map((problem) => inRow(file, rows[problem.index ?? -1]?.number, problem)),
      );
    });
  const notes = notesOn(columns);
  if (flags.json) return printJson({ ...result, notes });
  const { added, updated, unchanged } = result;
  const summary = `${count(rows.length, 'machine')}: ${added} added, ${updated} updated, ${unchanged} unchanged`;
  console.log([summary, ...notes].map(printable).join('\n'));
}
