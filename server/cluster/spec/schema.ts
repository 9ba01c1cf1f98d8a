import { z } from 'zod';
import { profileSchema, toJsonSchema } from '../../model/schemas.js';
import { NETWORKINGS, PROXY_MODES } from '../cluster.js';
import { IMAGE_NAMES } from '../images.js';

const text = (description: string) => z.string().optional().describe(description);
const list = (description: string) => z.array(z.string()).optional().describe(description);
const object = (description: string) => z.record(z.string(), z.unknown()).optional().describe(description);
const scalar = z.union([z.string(), z.number(), z.boolean()]);
const strings = z.union([z.string(), z.array(z.string())]);

const installDisk = z
  .string()
  .nullable()
  .optional()
  .describe('The disk that the OS is installed on, such as /dev/sda. With null it runs from RAM.');

const taint = z.union([
  z.string().describe('key[=value]:effect'),
  z.looseObject({ key: z.string().optional(), value: scalar.nullable().optional(), effect: z.string().optional() }),
]);

export const nodeSchema = z.strictObject({
  name: text("Its name in Kubernetes. For a claim it defaults to the claim's."),
  mac: strings.optional().describe('The MAC address that it boots with, or all that it may.'),
  claim: text('In place of "mac": a claim that is bound to a machine.'),
  domain: text('A DNS name that leads to it.'),
  ip: text('Its fixed IPv4 address.'),
  zone: text('Becomes the label topology.kubernetes.io/zone.'),
  labels: z.record(z.string(), scalar).optional().describe('Labels of its Node.'),
  taints: z.array(taint).optional().describe('Taints of its Node.'),
  snippets: list('Butane or Ignition files that are merged over its config.'),
  install_disk: installDisk,
  kernel_args: list("Kernel arguments, after the cluster's."),
});

export const clusterSchema = z
  .strictObject({
    $schema: text('The JSON Schema that an editor checks this file with.'),
    cluster_name: z.string().min(1).describe('Starts the names of its groups and profiles.'),
    k8s_domain_name: text('The name or address of the API, which must lead to the controllers.'),
    kubeconfig: text('In place of controllers: the kubeconfig of a cluster that exists.'),
    http_endpoint: z.string().min(1).describe('The URL at which nodes reach this server.'),
    os: profileSchema.shape.os.unwrap().describe("The nodes' operating system: flatcar or fedora-coreos."),
    ssh_authorized_keys: z.array(z.string()).describe('Public keys for the user core, by which secrets are delivered.'),
    controllers: z.array(nodeSchema).optional().describe('The nodes that run etcd and the control plane.'),
    workers: z.array(nodeSchema).optional().describe('The other nodes.'),
    install_disk: installDisk,
    kernel_args: list('Kernel arguments for every node.'),
    snippets: list("Butane or Ignition files for every node, before each node's own."),
    kubernetes_version: text('A release, such as v1.34.3.'),
    cni_plugins_version: text('A release of the standard CNI plugins, such as v1.8.0.'),
    pod_cidr: text('Defaults to 10.2.0.0/16. Each node takes a /24 of it.'),
    service_cidr: text('Defaults to 10.3.0.0/16.'),
    kube_dns_service_ip: text('Defaults to host 10 of service_cidr.'),
    cluster_domain_suffix: text('Defaults to cluster.local.'),
    kube_proxy_mode: z.enum(PROXY_MODES).optional().describe('Defaults to iptables.'),
    networking: z.enum(NETWORKINGS).optional().describe('Defaults to flannel.'),
    key_type: z.enum(['ecdsa', 'rsa']).optional().describe('Defaults to ecdsa, on P-256.'),
    taint_controllers: z.boolean().optional().describe('With false, controllers run ordinary pods too.'),
    apps: list('Apps that bootstrap installs, by name or by folder.'),
    resources: list('Templates of YAML files that bootstrap applies.'),
    subnets: z.record(z.string(), strings).optional().describe("Each zone's CIDRs, for templates."),
    values: object('Anything, for templates.'),
    images: z.partialRecord(z.enum(IMAGE_NAMES), z.string()).optional().describe('Images in place of the usual ones.'),
    kubelet_config: object('Merged into the KubeletConfiguration; null removes a field.'),
    kube_proxy_config: object('Merged into the KubeProxyConfiguration; null removes a field.'),
  })
  .meta({ title: 'firesteel cluster', description: 'A Kubernetes cluster, or workers for one that exists.' });

export const clusterJsonSchema = () => toJsonSchema(clusterSchema);

export type NodeFields = z.infer<typeof nodeSchema>;
export type ClusterFields = z.infer<typeof clusterSchema>;
