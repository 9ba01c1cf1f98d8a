import type { Command } from 'commander';
import { adminClientFlags } from './admin-flags.js';
import { addOperateCommands } from './cluster-operate-flags.js';
import { dataFlags, flag, withOptions } from './flags.js';

export function addClusterCommands(program: Command): void {
  const cluster = program.command('cluster').description('make and keep a Kubernetes cluster');
  withOptions(
    cluster.command('render <spec>'),
    flag('--out <dir>', "where the cluster's keys and manifests go; keep it private").makeOptionMandatory(),
    ...dataFlags().filter(({ long }) => long === '--assets-path'),
    ...adminClientFlags(),
  )
    // It has no variable: one that stayed set would turn the check off.
    .option('--rebuild', 'take changes that a running cluster cannot, since every node starts afresh')
    .description("write a cluster's keys and manifests, and its nodes' groups, profiles and Ignition")
    .action(async (spec, flags) => (await import('./cluster-render.js')).clusterRender(spec, flags));
  addOperateCommands(cluster);
}
