import { type CopyFlags, type CopyReport, pullStore, pushStore } from '../app/store-copy.js';
import type { Difference } from '../app/store-plan.js';
import { fault, printable } from '../source/diagnostic.js';
import { printJson } from './output.js';

const SHOWN_OF_EACH = 20;
const ACTIONS: Difference['action'][] = ['add', 'change', 'remove'];

function linesOf({ differences, notes }: CopyReport): string[] {
  const lists = ['catalog', 'state'].flatMap((part) =>
    ACTIONS.flatMap((action) => {
      const all = differences.filter((each) => each.part === part && each.action === action);
      const names = all.slice(0, SHOWN_OF_EACH).map(({ name }) => name);
      if (all.length > names.length) names.push(`${all.length - names.length} more, which --json lists`);
      return names.map((name) => `${action.padEnd(7)} ${name}`);
    }),
  );
  return [...lists, ...notes].map(printable);
}

function show(report: CopyReport, target: string, flags: CopyFlags & { json?: boolean }): void {
  const { differences, needsOverwrite, isWritten } = report;
  const [added, changed, removed] = ACTIONS.map((kind) => differences.filter(({ action }) => action === kind).length);
  const summary = isWritten
    ? `${target}: ${added} added, ${changed} changed, ${removed} removed`
    : `${target}: ${added} to add, ${changed} to change, ${removed} to remove; nothing was written`;
  if (flags.json) printJson(report);
  else console.log([...linesOf(report), summary].join('\n'));
  if (needsOverwrite.length === 0 || flags.dryRun) return;
  const [part = ''] = needsOverwrite.length > 1 ? ['all'] : needsOverwrite;
  const warning = needsOverwrite.includes('state')
    ? ' An older state forgets the installs, claims and leases since; --only catalog leaves it alone.'
    : '';
  throw fault(
    undefined,
    `this would replace the ${needsOverwrite.join(' and the ')} in ${target}`,
    `If that is meant, add --overwrite ${part}.${warning}`,
  );
}

export const push = async (flags: CopyFlags) => show(await pushStore(flags), 'etcd', flags);
export const pull = async (flags: CopyFlags) => show(await pullStore(flags), flags.dataPath, flags);
