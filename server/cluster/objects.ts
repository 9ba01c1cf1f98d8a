// The parts of Kubernetes' API that firesteel writes.
import { createHash } from 'node:crypto';
import { stringify } from 'yaml';
import { isJsonObject, type JsonObject } from '../source/json.js';

export interface Metadata {
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  [field: string]: unknown;
}

export interface Probe {
  httpGet: { path: string; port: number; host?: string; scheme?: 'HTTPS' };
  initialDelaySeconds?: number;
  periodSeconds?: number;
  timeoutSeconds?: number;
  failureThreshold?: number;
}

export interface SecurityContext {
  privileged?: boolean;
  allowPrivilegeEscalation?: boolean;
  readOnlyRootFilesystem?: boolean;
  runAsNonRoot?: boolean;
  runAsUser?: number;
  capabilities?: { add?: string[]; drop?: string[] };
  seLinuxOptions?: { type: string };
  seccompProfile?: { type: 'RuntimeDefault' };
}

export interface Container {
  name: string;
  image: string;
  command?: string[];
  args?: string[];
  env?: ({ name: string; value: string } | { name: string; valueFrom: { fieldRef: { fieldPath: string } } })[];
  ports?: { name: string; containerPort: number; protocol: 'TCP' | 'UDP' }[];
  resources?: { requests: Record<string, string>; limits?: Record<string, string> };
  securityContext?: SecurityContext;
  volumeMounts?: {
    name: string;
    mountPath: string;
    readOnly?: boolean;
    mountPropagation?: 'Bidirectional' | 'HostToContainer';
  }[];
  lifecycle?: { preStop: { exec: { command: string[] } } };
  startupProbe?: Probe;
  livenessProbe?: Probe;
  readinessProbe?: Probe;
}

export type Volume = { name: string } & (
  | { hostPath: { path: string; type?: 'Directory' | 'DirectoryOrCreate' | 'File' | 'FileOrCreate' } }
  | { configMap: { name: string } }
  | { emptyDir: object }
);

export interface PodSpec {
  containers: Container[];
  initContainers?: Container[];
  volumes?: Volume[];
  serviceAccountName?: string;
  priorityClassName: 'system-node-critical' | 'system-cluster-critical';
  priority?: number;
  hostNetwork?: boolean;
  terminationGracePeriodSeconds?: number;
  dnsPolicy?: 'Default';
  nodeSelector?: Record<string, string>;
  tolerations?: { key?: string; operator: 'Exists'; effect?: string }[];
  affinity?: object;
  securityContext?: Pick<SecurityContext, 'seLinuxOptions' | 'seccompProfile'>;
}

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

/** Changes whenever a file that the pod reads does, and so has the pod started again. */
export const CHECKSUM_ANNOTATION = 'firesteel/checksum';

export function checksum(...texts: string[]): string {
  return createHash('sha256').update(JSON.stringify(texts)).digest('hex');
}

/** Kubernetes reads YAML 1.1, in which `yes` and `012345` are not text unless they are quoted. */
export function toYaml(...documents: object[]): string {
  const options = { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false };
  return documents.map((document) => stringify(document, options)).join('---\n');
}

/** A JSON merge patch (RFC 7386): objects are merged, null removes, and all else replaces. */
export function patched(base: JsonObject, patch: JsonObject): JsonObject {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(patch)) {
    const under = merged.get(key);
    if (value === null) merged.delete(key);
    else merged.set(key, isJsonObject(value) ? patched(isJsonObject(under) ? under : {}, value) : value);
  }
  return Object.fromEntries(merged);
}

const FIRST_KINDS = ['Namespace', 'CustomResourceDefinition'];

/** Namespaces, then definitions, then the rest as they were written. */
export function inApplyOrder(objects: readonly KubeObject[]): KubeObject[] {
  const rank = ({ kind }: KubeObject) => (FIRST_KINDS.includes(kind) ? FIRST_KINDS.indexOf(kind) : FIRST_KINDS.length);
  return objects.toSorted((a, b) => rank(a) - rank(b));
}
