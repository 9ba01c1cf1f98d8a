import type { Cluster } from '../cluster.js';
import { imageOf } from '../images.js';
import { configMap, flags, fromField, NETFILTER, ON_EVERY_NODE, workload } from '../manifests/pod-parts.js';
import { serviceAccount } from '../manifests/rbac.js';
import { type KubeObject, patched, toYaml } from '../objects.js';

const NAME = 'kube-proxy';
const FOLDER = '/var/lib/kube-proxy';
const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export function kubeProxy(cluster: Cluster): KubeObject[] {
  const settings = {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    mode: cluster.proxyMode,
    clusterCIDR: cluster.podCidr,
    clientConnection: { kubeconfig: `${FOLDER}/kubeconfig` },
  };
  // The API's address as a Service works only once kube-proxy does.
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: NAME, cluster: { server: cluster.apiUrl, 'certificate-authority': `${ACCOUNT}/ca.crt` } }],
    users: [{ name: NAME, user: { tokenFile: `${ACCOUNT}/token` } }],
    contexts: [{ name: NAME, context: { cluster: NAME, user: NAME } }],
    'current-context': NAME,
  };
  const config = configMap(NAME, {
    'config.yaml': toYaml(patched(settings, cluster.kubeProxyConfig)),
    kubeconfig: toYaml(kubeconfig),
  });
  return [
    ...serviceAccount(NAME, 'system:node-proxier'),
    config,
    workload({
      name: NAME,
      config,
      pod: {
        ...ON_EVERY_NODE,
        containers: [
          {
            name: NAME,
            image: imageOf(cluster, NAME),
            command: [
              '/usr/local/bin/kube-proxy',
              ...flags({ config: `${FOLDER}/config.yaml`, 'hostname-override': '$(NODE_NAME)' }),
            ],
            env: [fromField('NODE_NAME', 'spec.nodeName')],
            securityContext: { privileged: true },
            volumeMounts: [{ name: 'config', mountPath: FOLDER, readOnly: true }, ...NETFILTER.mounts],
          },
        ],
        volumes: [{ name: 'config', configMap: { name: NAME } }, ...NETFILTER.volumes],
      },
    }),
  ];
}
