import type { Api } from './api.js';

/** Names one object. */
export interface Reference {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string | undefined;
}

export interface Resource {
  apiVersion: string;
  kind: string;
  /** As in URLs. */
  name: string;
  namespaced: boolean;
  verbs: string[];
}

const rootOf = (apiVersion: string) =>
  `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion.split('/').map(encodeURIComponent).join('/')}`;

export function collectionPath({ apiVersion, name, namespaced }: Resource, namespace?: string): string {
  return `${rootOf(apiVersion)}/${namespaced && namespace ? `namespaces/${encodeURIComponent(namespace)}/` : ''}${name}`;
}

export const describe = ({ kind, namespace, name }: Reference) => `${kind} ${namespace ? `${namespace}/` : ''}${name}`;

export type Kinds = ReturnType<typeof createKinds>;

/** The API's discovery: which kinds there are, and at which paths. */
export function createKinds(api: Api) {
  const known = new Map<string, Resource[]>();

  async function discover(apiVersion: string): Promise<Resource[]> {
    const found = await api.get<{ resources?: Resource[] }>(rootOf(apiVersion));
    const resources = (found?.resources ?? [])
      .filter(({ name }) => !name.includes('/'))
      .map((resource) => ({ ...resource, apiVersion }));
    known.set(apiVersion, resources);
    return resources;
  }

  return {
    /** The object's path, and its reference with the namespace that it really gets. Undefined for an unknown kind. */
    async locate(given: Reference): Promise<{ path: string; reference: Reference } | undefined> {
      const isIt = ({ kind }: Resource) => kind === given.kind;
      const resource = known.get(given.apiVersion)?.find(isIt) ?? (await discover(given.apiVersion)).find(isIt);
      if (!resource) return undefined;
      const namespace = resource.namespaced ? given.namespace || 'default' : undefined;
      const path = `${collectionPath(resource, namespace)}/${encodeURIComponent(given.name)}`;
      return { path, reference: { ...given, namespace } };
    },

    /** Every kind that is stored in a namespace. */
    async namespaced(): Promise<Resource[]> {
      const found = await api.get<{ groups: { preferredVersion: { groupVersion: string } }[] }>('/apis');
      const versions = ['v1', ...(found?.groups ?? []).map((group) => group.preferredVersion.groupVersion)];
      const resources = (await Promise.all(versions.map(discover))).flat();
      return resources.filter(
        ({ namespaced, verbs }) => namespaced && verbs.includes('list') && verbs.includes('delete'),
      );
    },
  };
}
