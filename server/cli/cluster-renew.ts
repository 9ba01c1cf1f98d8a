import { readRecord } from '../cluster/directory.js';
import { kubeconfigOf } from '../cluster/kubeconfig.js';
import { convergeControllers } from '../cluster/operate/controllers.js';
import { exclusively } from '../cluster/operate/lock.js';
import { openOperation, type SshSettings } from '../cluster/operate/operation.js';
import { runWithin } from '../cluster/operate/run.js';
import { renewLeaves } from '../cluster/renew.js';
import { fault } from '../source/diagnostic.js';

export async function clusterRenew(directory: string, flags: SshSettings & { timeout: number }): Promise<void> {
  const { cluster } = readRecord(directory);
  if (cluster.kubeconfig) {
    const hint = 'Its kubelets renew their own certificates. Renew the control plane with the tool that made it.';
    throw fault({ file: directory }, 'this cluster has only workers here', hint);
  }
  await runWithin({ seconds: flags.timeout, write: console.log }, (run) =>
    exclusively(run, directory, async () => {
      await renewLeaves(directory, cluster);
      run.progress.did('certificates', `issued new ones in ${directory}`);
      await convergeControllers(openOperation({ ...flags, ...run, directory, cluster }));
    }),
  );
  console.log(`Every controller runs with its new certificates. Copy ${kubeconfigOf(directory, cluster)} anew.`);
}
