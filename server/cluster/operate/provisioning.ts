// Whether a node's new host key is explained by its having been provisioned again.
import type { MachineDetails } from '../../inventory/schemas.js';
import type { ClusterNode } from '../cluster.js';

export type MachineHistory = Pick<MachineDetails, 'state' | 'install' | 'boots' | 'address'>;

/** What is kept with a pinned key. */
export interface PinRecord {
  pinnedAt: string;
  /** The inventory's last provisioning of the machine when this key last answered, by the inventory's clock. */
  provisionedAt?: string | undefined;
  /** Where it answered, for a node that only the inventory can find. */
  address?: string;
}

export interface KeyChange {
  node: Pick<ClusterNode, 'role' | 'installDisk' | 'root'>;
  pin: PinRecord;
  machine: MachineHistory | undefined;
  /** Whether the cluster still hears from the kubelet that had the old key. */
  stillAlive: boolean;
}

export type Verdict = { accept: string } | { wait: string } | { refuse: string };

/** When the machine last got a new system, and with it new host keys. */
export function provisionedAt(node: KeyChange['node'], machine: MachineHistory | undefined): string | undefined {
  if (node.installDisk) return machine?.install?.state === 'installed' ? machine.install.at : undefined;
  const steps = machine?.boots.flatMap((boot) => boot.steps) ?? [];
  const served = steps.filter(({ step, outcome }) => step === 'ignition' && outcome === 'ok');
  return served
    .map(({ lastAt }) => lastAt)
    .toSorted()
    .at(-1);
}

/**
 * An install over a known one takes an operator's `machines reinstall`, so its record is proof enough. A boot is not:
 * anyone on the LAN can ask for a machine's config. It counts only for a worker, which gets no more than a short-lived
 * token, and only once the node that had the old key has gone silent.
 */
export function judgeKeyChange({ node, pin, machine, stillAlive }: KeyChange): Verdict {
  if (!machine) return { refuse: 'no inventory says that it was provisioned again' };
  if (node.installDisk && (machine.state === 'installing' || machine.state === 'armed'))
    return { wait: 'it is being installed again' };
  const at = provisionedAt(node, machine);
  const isNew = at !== undefined && Date.parse(at) > Date.parse(pin.provisionedAt ?? pin.pinnedAt);
  if (!isNew)
    return { refuse: `the inventory knows of no ${node.installDisk ? 'install' : 'boot'} since it was pinned` };
  if (node.installDisk && pin.provisionedAt) return { accept: `it was installed again at ${at}` };
  if (node.role === 'controller') return { refuse: "the inventory's record is too little proof for a controller" };
  if (node.root) return { refuse: 'its root is on a disk, so a new boot does not explain that' };
  if (stillAlive) return { wait: 'its host key is new, but the node that had the old one is still Ready' };
  return { accept: `it ${node.installDisk ? 'was installed' : 'booted'} again at ${at}` };
}
