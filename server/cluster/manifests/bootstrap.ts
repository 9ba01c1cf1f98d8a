import { KUBELET_CLIENT } from '../certificate-plan.js';
import type { KubeObject } from '../objects.js';
import { TOKEN_GROUP } from '../token.js';
import { binding, group, user } from './rbac.js';

const APPROVED = 'system:certificates.k8s.io:certificatesigningrequests';

/** Lets a token's holder get a node's certificate, a node renew its own, and the API server reach kubelets. */
export function bootstrapObjects(): KubeObject[] {
  return [
    binding('node-bootstrapper', 'system:node-bootstrapper', group(TOKEN_GROUP)),
    binding('approve-new-nodes', `${APPROVED}:nodeclient`, group(TOKEN_GROUP)),
    binding('approve-node-renewals', `${APPROVED}:selfnodeclient`, group('system:nodes')),
    binding('kubelet-api', 'system:kubelet-api-admin', user(KUBELET_CLIENT)),
  ];
}
