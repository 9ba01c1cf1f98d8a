// What the commands share: a rendered cluster, and the ways to it.
import { existsSync } from 'node:fs';
import { fault } from '../../source/diagnostic.js';
import { API_PORT, type Cluster, type ClusterNode, controllersOf, hostOf } from '../cluster.js';
import { clusterAccess } from '../kubeconfig.js';
import { freshToken, type Token, tokenSecret } from '../token.js';
import { type Api, createApi } from './api.js';
import { type Applier, createApplier } from './apply.js';
import { createFleet, type Fleet, type FleetOptions } from './fleet.js';
import { isReady, type LiveNode, NODES, SYSTEM } from './live-objects.js';
import { createPins } from './pins.js';
import { createSsh } from './ssh.js';
import { orNotYet, type Run, shared } from './waiting.js';

export interface SshSettings {
  sshIdentity?: string | undefined;
  sshConfig?: string | undefined;
  parallel: number;
}

export interface OperationOptions extends Run, SshSettings, Pick<FleetOptions, 'vouchedFor' | 'readOnly'> {
  directory: string;
  cluster: Cluster;
  machineOf?: FleetOptions['machineOf'];
}

export interface Operation extends Applier {
  directory: string;
  cluster: Cluster;
  fleet: Fleet;
  /** By name, and at most a few seconds old. */
  liveNodes(): Promise<Map<string, LiveNode>>;
  token(): Promise<Token>;
  /** Makes the API server take the token. */
  registerToken(): Promise<unknown>;
}

const LISTING_MS = { least: 1000, perNode: 10 };
const TOKEN_CHECK_MS = 30_000;

/** Goes to each controller's own address when the shared one does not answer. Throws a Fault. */
export function connectApi(directory: string, cluster: Cluster, signal: AbortSignal): Api {
  const fallbacks = controllersOf(cluster).map((node) => `https://${hostOf(node)}:${API_PORT}`);
  return createApi({ access: clusterAccess(directory, cluster), fallbacks, signal });
}

/** Throws a Fault. */
export function openOperation(options: OperationOptions): Operation {
  const { directory, cluster, signal, progress, sshIdentity, sshConfig, parallel, vouchedFor, readOnly } = options;
  for (const file of [sshIdentity, sshConfig]) {
    if (file && !existsSync(file)) throw fault({ file }, 'no such file', 'Correct --ssh-identity or --ssh-config.');
  }
  const api = connectApi(directory, cluster, signal);
  const liveNodes = shared(Math.max(LISTING_MS.least, cluster.nodes.length * LISTING_MS.perNode), async () => {
    return new Map((await api.list<LiveNode>(NODES)).map((live) => [live.metadata.name, live]));
  });
  async function isAlive({ name }: ClusterNode): Promise<boolean> {
    const nodes = await orNotYet(liveNodes());
    return nodes instanceof Map && isReady(nodes.get(name));
  }
  const token = shared(TOKEN_CHECK_MS, () => freshToken(directory));
  const registerToken = shared(TOKEN_CHECK_MS, async () => {
    const secret = tokenSecret(await token());
    return api.apply(`${SYSTEM}/secrets/${secret.metadata.name}`, secret);
  });
  const fleet = createFleet({
    ssh: createSsh({ identityFile: sshIdentity, configFile: sshConfig, parallel, signal }),
    pins: createPins(directory),
    machineOf: options.machineOf ?? (async () => undefined),
    ...{ progress, isAlive, vouchedFor, readOnly },
  });
  return { ...createApplier({ signal, progress }, api), directory, cluster, fleet, liveNodes, token, registerToken };
}
