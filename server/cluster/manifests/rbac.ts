import { SYSTEM_NAMESPACE } from '../cluster.js';
import type { KubeObject, PolicyRule } from '../objects.js';

const GROUP = 'rbac.authorization.k8s.io';
const apiVersion = `${GROUP}/v1`;
export const READ = ['get', 'list', 'watch'];

type Subject =
  | { kind: 'User' | 'Group'; name: string; apiGroup: string }
  | { kind: 'ServiceAccount'; name: string; namespace: string };

export const user = (name: string): Subject => ({ kind: 'User', name, apiGroup: GROUP });
export const group = (name: string): Subject => ({ kind: 'Group', name, apiGroup: GROUP });
export const account = (name: string): Subject => ({ kind: 'ServiceAccount', name, namespace: SYSTEM_NAMESPACE });

export function allow(apiGroup: string, resources: string[], verbs: string[]): PolicyRule {
  return { apiGroups: [apiGroup], resources, verbs };
}

export function clusterRole(name: string, rules: PolicyRule[], labels?: Record<string, string>): KubeObject {
  return { apiVersion, kind: 'ClusterRole', metadata: { name: `firesteel:${name}`, ...(labels && { labels }) }, rules };
}

/** Binds a ClusterRole, or with `namespace` a Role of it. */
export function binding(name: string, role: string, subject: Subject, namespace?: string): KubeObject {
  const kind = namespace ? 'Role' : 'ClusterRole';
  return {
    apiVersion,
    kind: `${kind}Binding`,
    metadata: { name: `firesteel:${name}`, ...(namespace && { namespace }) },
    roleRef: { apiGroup: GROUP, kind, name: role },
    subjects: [subject],
  };
}

/** A service account, with rules of its own or a role that Kubernetes has. */
export function serviceAccount(name: string, rights: PolicyRule[] | string): KubeObject[] {
  const itself = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: SYSTEM_NAMESPACE } };
  if (typeof rights === 'string') return [itself, binding(name, rights, account(name))];
  const role = clusterRole(name, rights);
  return [itself, role, binding(name, role.metadata.name, account(name))];
}
