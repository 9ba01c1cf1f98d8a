#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { errorCode, Fault, formatDiagnostic } from '../source/diagnostic.js';
import { addAdminCommands } from './admin-commands.js';
import { addClusterCommands } from './cluster-commands.js';
import {
  archFlag,
  catalogFlags,
  flag,
  ipAddress,
  json,
  macAddress,
  repeated,
  sentLabel,
  serveFlags,
  toggle,
  withOptions,
} from './flags.js';
import { fromMatchbox } from './matchbox.js';
import { addStoreCommands } from './store-commands.js';
import { vm, vmFlags } from './vm.js';

const EXIT_FAULT = 1;
const EXIT_USAGE = 2;

const { version, description } = createRequire(import.meta.url)('../../package.json');
const { words, asMatchbox } = fromMatchbox(process.argv.slice(2), process.env);
const program = new Command('firesteel').description(description).version(version).exitOverride();
program.showHelpAfterError(
  asMatchbox
    ? "With no command first, these are taken for matchbox's flags. Write a command's flags after its name."
    : 'Add --help for the usage.',
);

// Each command is loaded when it is called, so that none pays for the others' libraries.

withOptions(program.command('serve'), ...serveFlags(), ...catalogFlags())
  .description('answer machines that boot from the network')
  .action(async (flags) => (await import('./serve.js')).serve({ ...flags, asMatchbox }));

program
  .command('init <dir>')
  .description('make a data directory that holds the examples')
  .action(async (directory) => (await import('./init.js')).init(directory));

withOptions(program.command('validate'), ...catalogFlags(), toggle('--strict', 'fail on warnings too'), json())
  .description('render every group, and say what is wrong')
  .action(async (flags) => (await import('./validate.js')).validate(flags));

withOptions(program.command('explain'), ...catalogFlags(), json())
  .addOption(flag('--from <address>', "the machine's IP address, for cidr selectors", ipAddress).default('127.0.0.1'))
  .argument('<mac>', `the machine's MAC, or "" if it sends none`, (text) => text && macAddress(text))
  .argument('[labels...]', 'what else it sends, as key=value', sentLabel)
  .description('show which group a machine gets, why, and what it is served')
  .action(async (mac, labels, flags) => (await import('./explain.js')).explain([['mac', mac], ...labels], flags));

withOptions(program.command('vm'), ...vmFlags(), ...catalogFlags())
  .description('boot a machine in QEMU from a private server, with no root')
  .action(vm);

withOptions(program.command('doctor'), ...serveFlags(), ...catalogFlags(), json())
  .description('check that this host and its LAN are ready to boot machines')
  .action(async (flags) => (await import('./doctor.js')).doctor(flags));

withOptions(program.command('certs'), json())
  .addOption(flag('--out <dir>', 'where the files go').default('tls'))
  .addOption(flag('--san <name>', "one of the server's names or addresses; may be repeated", repeated))
  .description('make the CA, server and client files for the gRPC and admin APIs')
  .action(async (flags) => (await import('./certs.js')).certs(flags));

addAdminCommands(program);
addClusterCommands(program);
addStoreCommands(program);

const ignition = program.command('ignition').description('work with Butane and Ignition files');
withOptions(
  ignition.command('build <file>'),
  flag('--files-dir <dir>', 'the folder that "local" paths are in'),
  toggle('--strict', 'fail on warnings too'),
  toggle('--pretty', 'indent the JSON'),
)
  .description('check a Butane or Ignition file (- is standard input), and print Ignition JSON')
  .action(async (file, flags) => (await import('./ignition-build.js')).ignitionBuild(file, flags));

const assets = program.command('assets').description('manage OS images and loaders');
const assetFlags = () => [...catalogFlags(), archFlag('whose images'), json()];
withOptions(assets.command('fetch'), ...assetFlags(), toggle('--update', 'move "current" to the newest release'))
  .description('download what the profiles need')
  .action(async (flags) => (await import('./assets.js')).fetchAssets(flags));
withOptions(assets.command('list'), ...assetFlags())
  .description('show what the profiles need, and whether it is here')
  .action(async (flags) => (await import('./assets.js')).listAssets(flags));
withOptions(assets.command('verify'), ...assetFlags())
  .description('check that downloaded files are unchanged')
  .action(async (flags) => (await import('./assets.js')).verifyAssets(flags));

// A reader such as `head` may leave before the end.
process.stdout.on('error', (thrown) => {
  if (errorCode(thrown) !== 'EPIPE') throw thrown;
});

try {
  await program.parseAsync(words, { from: 'user' });
} catch (thrown) {
  if (thrown instanceof CommanderError) {
    process.exitCode = thrown.exitCode === 0 ? 0 : EXIT_USAGE;
  } else {
    const isSystemError = thrown instanceof Error && 'syscall' in thrown;
    if (!(thrown instanceof Fault || isSystemError)) throw thrown;
    console.error(thrown instanceof Fault ? thrown.diagnostics.map(formatDiagnostic).join('\n') : thrown.message);
    process.exitCode = EXIT_FAULT;
  }
}
