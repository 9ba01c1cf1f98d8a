import { BUSYBOX_IMAGE } from './images.js';
import { API_NAME, SERVER } from './lab.js';

export const SUFFIX = 'lab.internal';

const node = (name, role, host, more = {}) => ({
  name,
  role,
  mac: `52:54:00:00:00:${host}`,
  ip: `192.0.2.${host}`,
  podCidr: `10.2.${host}.0/24`,
  ...more,
});

export const NODES = [
  node('c1', 'controller', 11),
  node('c2', 'controller', 12, { domain: 'c2.lab.test' }),
  node('c3', 'controller', 13),
  node('w1', 'worker', 21),
];

/** flannel and Cilium have no image here, so each node has a bridge, and the lab routes between them. */
function bridge({ podCidr }) {
  const ipam = { type: 'host-local', subnet: podCidr, routes: [{ dst: '0.0.0.0/0' }] };
  const plugins = [{ type: 'bridge', bridge: 'cni0', isGateway: true, hairpinMode: true, ipam }];
  const inline = JSON.stringify({ cniVersion: '1.0.0', name: 'lab', plugins });
  const files = [{ path: '/etc/cni/net.d/10-lab.conflist', contents: { inline } }];
  return { variant: 'flatcar', version: '1.0.0', storage: { files } };
}

export function specOf(sshKey, worker = { labels: { disk: 'ssd', old: 'yes' }, taints: ['gpu=yes:NoSchedule'] }) {
  const fields = ({ name, mac, ip, domain }) => ({
    name,
    mac,
    ...(domain ? { domain } : { ip }),
    snippets: [`${name}.bu`],
  });
  return {
    cluster_name: 'lab',
    k8s_domain_name: API_NAME,
    http_endpoint: `http://${SERVER}:8080`,
    os: { name: 'flatcar', channel: 'stable', version: '4230.2.1' },
    ssh_authorized_keys: [sshKey],
    controllers: NODES.slice(0, 3).map(fields),
    workers: [{ ...fields(NODES[3]), zone: 'a', install_disk: null, ...worker }],
    cluster_domain_suffix: SUFFIX,
    kube_dns_service_ip: '10.3.0.53',
    kube_proxy_mode: 'nftables',
    networking: 'none',
    resources: ['racks.yaml'],
    // What the lab forces: it has no systemd, and must leave the host's conntrack table alone.
    kubelet_config: {
      cgroupDriver: 'cgroupfs',
      shutdownGracePeriod: null,
      shutdownGracePeriodCriticalPods: null,
    },
    kube_proxy_config: { conntrack: { maxPerCore: 0 } },
  };
}

/** In the worst order: a custom resource, then its definition, then its namespace. */
const RACKS = `{{ range .workers }}
apiVersion: lab.example.com/v1
kind: Rack
metadata: { name: {{ .name }}, namespace: racks }
spec: { address: {{ .address }}, zone: {{ .zone }} }
---
{{ end }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: racks.lab.example.com }
spec:
  group: lab.example.com
  scope: Namespaced
  names: { kind: Rack, plural: racks }
  versions:
    - name: v1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
---
apiVersion: v1
kind: Namespace
metadata: { name: racks }
`;

const HELLO = `apiVersion: v1
kind: Namespace
metadata: { name: hello }
---
apiVersion: v1
kind: Service
metadata: { name: hello, namespace: hello }
spec: { selector: { app: hello }, ports: [{ port: 80, targetPort: 8080 }] }
---
apiVersion: v1
kind: Pod
metadata: { name: hello, namespace: hello, labels: { app: hello } }
spec:
  nodeName: c1
  terminationGracePeriodSeconds: 0
  containers:
    - name: web
      image: ${BUSYBOX_IMAGE}
      args: [sh, -c, 'mkdir /www && echo hello from {{ .cluster_name }} >/www/index.html && exec /busybox httpd -f -p 8080 -h /www']
`;

export const specFiles = (sshKey) => ({
  'cluster.json': specOf(sshKey),
  ...Object.fromEntries(NODES.map((each) => [`${each.name}.bu`, bridge(each)])),
  'racks.yaml': RACKS,
  'apps/hello/app.json': { name: 'hello', type: 'demo' },
  'apps/hello/hello.yaml': HELLO,
});
