import type { Cluster } from '../cluster.js';
import type { Discovery } from '../discovery.js';
import type { KubeObject } from '../objects.js';

export interface App {
  name: string;
  /** Any word. Only `cni` has a meaning: such an app is never installed or removed by hand. */
  type: string;
  description: string;
  /** `shipped`, or its folder. */
  source: string;
  /** In the order to apply them. Throws a Fault. */
  render(cluster: Cluster, discovery: Discovery): KubeObject[] | Promise<KubeObject[]>;
}
