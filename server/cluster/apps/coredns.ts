import type { Cluster } from '../cluster.js';
import { imageOf } from '../images.js';
import { configMap, service, tolerationsFor, unprivileged, workload } from '../manifests/pod-parts.js';
import { allow, READ, serviceAccount } from '../manifests/rbac.js';
import type { Container, KubeObject } from '../objects.js';

const NAME = 'coredns';
/** What other software looks for, whichever server it is. */
const SERVICE = 'kube-dns';
const PORTS = { dns: 53, health: 8080, ready: 8181, metrics: 9153 };
const NONROOT_USER = 65_532;

const corefile = ({ domainSuffix }: Cluster) => `.:${PORTS.dns} {
    errors
    health :${PORTS.health} {
        lameduck 5s
    }
    ready :${PORTS.ready}
    kubernetes ${domainSuffix} in-addr.arpa ip6.arpa {
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
    }
    prometheus :${PORTS.metrics}
    forward . /etc/resolv.conf
    cache 30
    loop
    reload
    loadbalance
}
`;

export function coreDns(cluster: Cluster): KubeObject[] {
  const ports: NonNullable<Container['ports']> = [
    { name: 'dns', containerPort: PORTS.dns, protocol: 'UDP' },
    { name: 'dns-tcp', containerPort: PORTS.dns, protocol: 'TCP' },
    { name: 'metrics', containerPort: PORTS.metrics, protocol: 'TCP' },
  ];
  return [
    ...serviceAccount(NAME, [
      allow('', ['endpoints', 'namespaces', 'pods', 'services'], READ),
      allow('discovery.k8s.io', ['endpointslices'], READ),
    ]),
    configMap(NAME, { Corefile: corefile(cluster) }),
    workload({
      name: NAME,
      app: SERVICE,
      replicas: 2,
      pod: {
        priorityClassName: 'system-cluster-critical',
        dnsPolicy: 'Default',
        tolerations: tolerationsFor(cluster),
        containers: [
          {
            name: NAME,
            image: imageOf(cluster, NAME),
            args: ['-conf', '/etc/coredns/Corefile'],
            ports,
            resources: { requests: { cpu: '100m', memory: '70Mi' }, limits: { memory: '256Mi' } },
            securityContext: unprivileged(NONROOT_USER, ['NET_BIND_SERVICE']),
            livenessProbe: {
              httpGet: { path: '/health', port: PORTS.health },
              initialDelaySeconds: 60,
              timeoutSeconds: 5,
            },
            readinessProbe: { httpGet: { path: '/ready', port: PORTS.ready }, periodSeconds: 2 },
            volumeMounts: [{ name: 'config', mountPath: '/etc/coredns', readOnly: true }],
          },
        ],
        volumes: [{ name: 'config', configMap: { name: NAME } }],
      },
    }),
    service(SERVICE, {
      clusterIP: cluster.dnsServiceIp,
      ports: ports.map(({ name, containerPort, protocol }) => ({ name, port: containerPort, protocol })),
    }),
  ];
}
