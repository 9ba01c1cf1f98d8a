import { type Command, InvalidArgumentError } from 'commander';
import { adminClientFlags } from './admin-flags.js';
import { flag, json, toggle, withOptions } from './flags.js';

const SECONDS_IN: Record<string, number> = { '': 1, s: 1, m: 60, h: 3600 };
/** Less than the longest wait of Node's timers. */
const MOST_SECONDS = 1_000_000;
const MOST_PARALLEL = 256;

function seconds(text: string): number {
  const [, number, unit = ''] = /^(\d+)([smh]?)$/.exec(text) ?? [];
  const value = Number(number) * (SECONDS_IN[unit] ?? 1);
  if (value >= 1 && value <= MOST_SECONDS) return value;
  throw new InvalidArgumentError('Write a time such as 90, 90s, 20m or 2h.');
}

function parallel(text: string): number {
  if (/^\d+$/.test(text) && +text >= 1 && +text <= MOST_PARALLEL) return +text;
  throw new InvalidArgumentError(`Write a number from 1 to ${MOST_PARALLEL}.`);
}

const names = (text: string, previous: string[] = []) => [...previous, ...(text.match(/[^\s,]+/g) ?? [])];

const timeout = (minutes: number) =>
  flag('--timeout <time>', 'give up after this long, such as 90s or 2h', seconds).default(minutes * 60, `${minutes}m`);
/** The paths default to those that the cluster was rendered with. */
const inventoryFlags = () =>
  adminClientFlags()
    .filter(({ long }) => long !== '--json')
    .map((option) => option.default(undefined));
const sshFlags = () => [
  flag('--ssh-identity <file>', "a private key for the nodes' user core (default: what ssh would use)"),
  flag('--ssh-config <file>', "ssh's config file (default: ~/.ssh/config)"),
  flag('--parallel <count>', 'how many SSH connections may be open at once', parallel).default(32),
];

/** The commands that work on a rendered cluster. `dir` is the folder that `cluster render` wrote. */
export function addOperateCommands(cluster: Command): void {
  withOptions(
    cluster.command('bootstrap <dir>'),
    timeout(30),
    toggle('--watch', 'keep running, and join workers again when they reboot'),
    // It has no variable: one that stayed set would turn the pins off.
    cluster
      .createOption('--accept-new-host-key <node>', 'this node was provisioned again; may be repeated')
      .argParser(names),
    ...sshFlags(),
    ...inventoryFlags(),
  )
    .description('deliver secrets to the nodes, apply the manifests, and wait until every node is Ready')
    .action(async (dir, flags) => (await import('./cluster-bootstrap.js')).clusterBootstrap(dir, flags));

  withOptions(cluster.command('status <dir>'), ...sshFlags(), json())
    .description('show the nodes, etcd and the days left on each certificate')
    .action(async (dir, flags) => (await import('./cluster-status.js')).clusterStatus(dir, flags));

  withOptions(cluster.command('renew <dir>'), timeout(30), ...sshFlags())
    .description('issue new certificates under the same CAs, and restart one controller at a time')
    .action(async (dir, flags) => (await import('./cluster-renew.js')).clusterRenew(dir, flags));

  const apps = cluster.command('apps').description("manage a cluster's system applications");
  withOptions(apps.command('list <dir>'), json())
    .description('show the apps, and which are installed')
    .action(async (dir, flags) => (await import('./cluster-apps.js')).listApps(dir, flags));
  withOptions(apps.command('install <dir> <app>'), timeout(5), ...inventoryFlags())
    .description('install or update an app, by its name or its folder')
    .action(async (dir, app, flags) => (await import('./cluster-apps.js')).installApp(dir, app, flags));
  withOptions(apps.command('remove <dir> <app>'), timeout(5))
    .description('delete what an app made')
    .action(async (dir, app, flags) => (await import('./cluster-apps.js')).removeApp(dir, app, flags));
}
