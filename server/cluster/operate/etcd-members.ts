// A controller that was installed again has lost its share of etcd, and must come back as a new member.

import { shellQuoted } from '../../source/shell.js';
import { ETCD_PORTS, hostOf } from '../cluster.js';
import type { NodeFile } from '../node/delivery.js';
import { NODE_PATHS } from '../node/paths.js';
import type { Fleet } from './fleet.js';
import type { NodePlan } from './node-plan.js';
import { guarded } from './node-scripts.js';
import { NotYet } from './waiting.js';

interface Member {
  ID: string;
  peerURLs: string[];
  /** Set once it has run. */
  clientURLs?: string[];
}

const CLIENT_FILES = { cacert: 'etcd-ca.crt', cert: 'apiserver-etcd-client.crt', key: 'apiserver-etcd-client.key' };

/** etcd reads this flag only while it has no data, so afterwards either form of the file will do. */
export const asNewcomer = (file: NodeFile): NodeFile => ({
  ...file,
  contents: file.contents.replace('--initial-cluster-state=new', '--initial-cluster-state=existing'),
});

/** Makes room for `newcomer`, through the etcd of `helper`. Says whether an earlier member had to go. */
export async function makeRoom(fleet: Fleet, helper: NodePlan, newcomer: NodePlan): Promise<boolean> {
  async function call(verb: string, body: object): Promise<Member[]> {
    const files = Object.entries(CLIENT_FILES).map(
      ([flag, name]) => `--${flag} ${NODE_PATHS.secrets}/kube-apiserver/${name}`,
    );
    const url = `https://127.0.0.1:${ETCD_PORTS.client}/v3/cluster/member/${verb}`;
    const curl = `curl --silent --show-error --noproxy '*' --max-time 20 ${files.join(' ')}`;
    const output = await fleet.run(
      helper,
      guarded(helper, `${curl} --data ${shellQuoted(JSON.stringify(body))} ${url}`),
    );
    const answer = output.trim().startsWith('{') ? JSON.parse(output) : { message: output };
    if (!answer.header) throw new NotYet(`etcd on ${helper.node.name} will not ${verb} members yet: ${answer.message}`);
    return answer.members;
  }

  const peerUrl = `https://${hostOf(newcomer.node)}:${ETCD_PORTS.peer}`;
  const member = (await call('list', {})).find(({ peerURLs }) => peerURLs.includes(peerUrl));
  if (member && !member.clientURLs?.length) return false;
  if (member) await call('remove', { ID: member.ID });
  await call('add', { peerURLs: [peerUrl] });
  return true;
}
