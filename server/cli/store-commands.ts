import type { Command } from 'commander';
import { dataFlags, flag, json, storeFlags, toggle, withOptions } from './flags.js';

const copyFlags = () => [
  ...storeFlags().map((option) => option.makeOptionMandatory(option.long === '--store')),
  ...dataFlags(),
  flag('--only <part>', 'copy only the catalog, or only the state').choices(['catalog', 'state']),
  flag('--overwrite <part>', 'allow what is there to be changed and removed').choices(['catalog', 'state', 'all']),
  toggle('--dry-run', 'show what would change, and change nothing'),
  json(),
];

export function addStoreCommands(program: Command): void {
  const store = program.command('store').description('copy between a data directory and etcd');
  withOptions(store.command('push'), ...copyFlags())
    .description("validate a data directory, and make etcd's catalog and state the same as its own")
    .action(async (flags) => (await import('./store.js')).push(flags));
  withOptions(store.command('pull'), ...copyFlags())
    .description("make a data directory's catalog and state the same as etcd's, as for a backup")
    .action(async (flags) => (await import('./store.js')).pull(flags));
}
