import type { Cluster } from '../cluster.js';
import { type ImageName, imageOf } from '../images.js';
import { configMap, fromField, hostFolder, NETFILTER, ON_EVERY_NODE, workload } from '../manifests/pod-parts.js';
import { allow, READ, serviceAccount } from '../manifests/rbac.js';
import { NODE_PATHS } from '../node/paths.js';
import type { Container, KubeObject } from '../objects.js';

const NAME = 'flannel';
/** flanneld reads net-conf.json from here. */
const CONFIG = { name: 'config', mountPath: '/etc/kube-flannel', readOnly: true };
const RUN_FOLDER = '/run/flannel';

const CNI_CONFIG = {
  name: NAME,
  cniVersion: '1.0.0',
  plugins: [
    { type: 'flannel', delegate: { hairpinMode: true, isDefaultGateway: true } },
    { type: 'portmap', capabilities: { portMappings: true } },
  ],
};

export function flannel(cluster: Cluster): KubeObject[] {
  const network = {
    Network: cluster.podCidr,
    EnableNFTables: cluster.proxyMode === 'nftables',
    Backend: { Type: 'vxlan' },
  };
  const config = configMap(NAME, {
    'cni-conf.json': JSON.stringify(CNI_CONFIG, null, 2),
    'net-conf.json': JSON.stringify(network, null, 2),
  });
  const copy = (name: string, image: ImageName, from: string, folder: string, file: string): Container => ({
    name: `install-${name}`,
    image: imageOf(cluster, image),
    command: ['cp', '-f', from, `${folder}/${file}`],
    volumeMounts: [CONFIG, { name, mountPath: folder }],
  });
  return [
    ...serviceAccount(NAME, [
      allow('', ['pods'], ['get']),
      allow('', ['nodes'], READ),
      allow('', ['nodes/status'], ['patch']),
    ]),
    config,
    workload({
      name: NAME,
      config,
      pod: {
        ...ON_EVERY_NODE,
        initContainers: [
          copy('cni-plugin', 'flannel-cni-plugin', '/flannel', NODE_PATHS.cniPlugins, 'flannel'),
          copy('cni-config', NAME, `${CONFIG.mountPath}/cni-conf.json`, NODE_PATHS.cniConfig, '10-flannel.conflist'),
        ],
        containers: [
          {
            name: NAME,
            image: imageOf(cluster, NAME),
            // Without --iface it takes the NIC of the default route, which need not be the node's, nor exist.
            command: ['/opt/bin/flanneld', '--ip-masq', '--kube-subnet-mgr', '--iface=$(HOST_IP)'],
            env: [
              fromField('POD_NAME', 'metadata.name'),
              fromField('POD_NAMESPACE', 'metadata.namespace'),
              fromField('HOST_IP', 'status.hostIP'),
            ],
            resources: { requests: { cpu: '100m', memory: '50Mi' } },
            securityContext: { capabilities: { add: ['NET_ADMIN', 'NET_RAW'] } },
            volumeMounts: [CONFIG, { name: 'run', mountPath: RUN_FOLDER }, ...NETFILTER.mounts],
          },
        ],
        volumes: [
          { name: CONFIG.name, configMap: { name: NAME } },
          hostFolder('run', RUN_FOLDER),
          hostFolder('cni-plugin', NODE_PATHS.cniPlugins),
          hostFolder('cni-config', NODE_PATHS.cniConfig),
          ...NETFILTER.volumes,
        ],
      },
    }),
  ];
}
