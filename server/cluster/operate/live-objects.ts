// The parts of Kubernetes' API that firesteel reads.
import type { Taint } from '../cluster.js';
import type { Metadata } from '../objects.js';

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

export interface LiveObject {
  metadata: Metadata & {
    uid?: string;
    resourceVersion?: string;
    deletionTimestamp?: string;
    ownerReferences?: object[];
  };
  status?: { conditions?: Condition[] };
}

export interface LiveNode extends LiveObject {
  spec?: { taints?: Taint[] };
  status?: { conditions?: Condition[]; nodeInfo?: { bootID?: string; kubeletVersion?: string } };
}

interface ContainerState {
  waiting?: { reason?: string; message?: string };
  terminated?: { exitCode?: number; reason?: string; message?: string };
}

interface ContainerStatus {
  state?: ContainerState;
  lastState?: ContainerState;
}

export interface LivePod extends LiveObject {
  status?: {
    conditions?: Condition[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

export const NODES = '/api/v1/nodes';
export const SYSTEM = '/api/v1/namespaces/kube-system';

export const conditionOf = (object: LiveObject | undefined, type: string) =>
  object?.status?.conditions?.find((condition) => condition.type === type);

export const isReady = (object: LiveObject | undefined) => conditionOf(object, 'Ready')?.status === 'True';

/** What went wrong last in one of the pod's containers, if anything did. */
export function podError({ status }: LivePod): string | undefined {
  for (const { state, lastState } of [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]) {
    const ended = state?.waiting ? lastState?.terminated : state?.terminated;
    if (ended?.exitCode) return `it ended with status ${ended.exitCode} (${ended.message?.trim() ?? ended.reason})`;
    if (state?.waiting?.message) return `${state.waiting.reason}: ${state.waiting.message}`;
  }
  return undefined;
}
