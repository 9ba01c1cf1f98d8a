import { readRecord } from '../cluster/directory.js';
import { openOperation, type SshSettings } from '../cluster/operate/operation.js';
import { runWithin } from '../cluster/operate/run.js';
import { readStatus, type Status } from '../cluster/operate/status.js';
import { printable } from '../source/diagnostic.js';
import { inertJson } from './output.js';
import { printTable } from './table.js';

function printStatus({ cluster, api, nodes, etcd, certificates, problems }: Status): void {
  console.log(`${cluster}: the API at ${api.url} ${api.healthy ? 'answers' : 'does not answer'}\n`);
  printTable(nodes, {
    NODE: ({ name }) => name,
    ROLE: ({ role }) => role,
    STATE: ({ state }) => state,
    VERSION: ({ version }) => version,
    DETAIL: ({ detail }) => detail,
  });
  if (etcd.length > 0) {
    console.log();
    printTable(etcd, {
      ETCD: ({ name }) => name,
      HEALTH: ({ healthy }) => (healthy ? 'healthy' : 'unhealthy'),
      DETAIL: ({ detail }) => detail,
    });
    console.log();
    printTable(certificates, {
      CERTIFICATE: ({ name, node }) => (node ? `${name} on ${node}` : name),
      EXPIRES: ({ expires }) => expires.split('T')[0],
      'DAYS LEFT': ({ daysLeft }) => String(daysLeft),
    });
  }
  if (problems.length > 0) console.log(`\n${problems.map(printable).join('\n')}`);
}

export async function clusterStatus(directory: string, flags: SshSettings & { json?: boolean }): Promise<void> {
  const { cluster } = readRecord(directory);
  const status = await runWithin({ write: console.error }, (run) =>
    readStatus(openOperation({ ...flags, ...run, directory, cluster, readOnly: true })),
  );
  if (flags.json) console.log(inertJson(status, 2));
  else printStatus(status);
  if (!status.healthy) process.exitCode = 1;
}
