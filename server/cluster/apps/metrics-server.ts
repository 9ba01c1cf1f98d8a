import { type Cluster, SYSTEM_NAMESPACE } from '../cluster.js';
import { imageOf } from '../images.js';
import { flags, service, tolerationsFor, unprivileged, workload } from '../manifests/pod-parts.js';
import { account, allow, binding, clusterRole, READ, serviceAccount } from '../manifests/rbac.js';
import type { KubeObject, Probe } from '../objects.js';

const NAME = 'metrics-server';
const API = { group: 'metrics.k8s.io', version: 'v1beta1' };
const PORT = 10_250;
const USER = 1000;

const probe = (path: string): Probe => ({ httpGet: { path, port: PORT, scheme: 'HTTPS' }, initialDelaySeconds: 15 });

export function metricsServer(cluster: Cluster): KubeObject[] {
  const args = flags({
    'cert-dir': '/tmp',
    'secure-port': PORT,
    'metric-resolution': '15s',
    'kubelet-preferred-address-types': 'InternalIP,ExternalIP,Hostname',
    'kubelet-use-node-status-port': true,
    // A kubelet signs its own serving certificate, unless it is told to ask for one.
    'kubelet-insecure-tls': cluster.kubeletConfig.serverTLSBootstrap !== true,
  });
  return [
    ...serviceAccount(NAME, [allow('', ['nodes/metrics'], ['get']), allow('', ['nodes', 'pods'], READ)]),
    binding(`${NAME}:auth-delegator`, 'system:auth-delegator', account(NAME)),
    binding(`${NAME}:auth-reader`, 'extension-apiserver-authentication-reader', account(NAME), SYSTEM_NAMESPACE),
    clusterRole('metrics-reader', [allow(API.group, ['nodes', 'pods'], READ)], {
      'rbac.authorization.k8s.io/aggregate-to-view': 'true',
    }),
    workload({
      name: NAME,
      replicas: 1,
      pod: {
        priorityClassName: 'system-cluster-critical',
        tolerations: tolerationsFor(cluster),
        containers: [
          {
            name: NAME,
            image: imageOf(cluster, NAME),
            args,
            ports: [{ name: 'https', containerPort: PORT, protocol: 'TCP' }],
            resources: { requests: { cpu: '100m', memory: '200Mi' } },
            securityContext: unprivileged(USER),
            livenessProbe: probe('/livez'),
            readinessProbe: probe('/readyz'),
            volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
          },
        ],
        volumes: [{ name: 'tmp', emptyDir: {} }],
      },
    }),
    service(NAME, { ports: [{ name: 'https', port: 443, targetPort: 'https', protocol: 'TCP' }] }),
    {
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: `${API.version}.${API.group}` },
      spec: {
        ...API,
        service: { name: NAME, namespace: SYSTEM_NAMESPACE },
        insecureSkipTLSVerify: true,
        groupPriorityMinimum: 100,
        versionPriority: 100,
      },
    },
  ];
}
