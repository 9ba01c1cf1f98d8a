// What the boot server needs: a group for each node, and profiles and templates that all of them share.
import { PARTITION } from '../../model/install.js';
import type { Cluster, ClusterNode } from '../cluster.js';
import { ignitionTemplate, nodeVariables, ROOT_TEMPLATE } from '../node/ignition.js';

/** The snippets of the spec, by the names that it gives them. */
export type Snippets = ReadonlyMap<string, { name: string; copy?: string }>;

const asJson = (document: object) => `${JSON.stringify(document, null, 2)}\n`;
const unlessEmpty = <T>(list: T[]) => (list.length > 0 ? list : undefined);

/** Texts by their paths in the data directory. None holds a secret. */
export function dataFiles(cluster: Cluster, snippets: Snippets): Map<string, string> {
  const files = new Map<string, string>();
  const note = `Made by "firesteel cluster render" for ${cluster.name}: change its spec, and not this file.`;

  function config(name: string, text: string): string {
    files.set(`ignition/${name}`, text);
    return name;
  }

  const template = config(`${cluster.name}-node.ign.mustache`, ignitionTemplate(cluster));
  for (const { name, copy } of snippets.values()) if (copy !== undefined) config(name, copy);

  function profileOf({ installDisk }: ClusterNode): string {
    const id = `${cluster.name}-${installDisk ? 'install' : 'live'}`;
    if (files.has(`profiles/${id}.json`)) return id;
    const { kubernetesVersion: version, cniPluginsVersion: cni_plugins } = cluster;
    const profile = {
      id,
      name: note,
      os: cluster.os,
      install: installDisk ? {} : undefined,
      kubernetes: { version, cni_plugins },
      ignition_id: template,
      ssh_authorized_keys: cluster.sshKeys,
    };
    files.set(`profiles/${id}.json`, asJson(profile));
    return id;
  }

  for (const node of cluster.nodes) {
    const id = `${cluster.name}-${node.name}`;
    const [mac, ...otherMacs] = node.macs;
    // Ignition takes a whole disk for blank although it has partitions.
    const root = PARTITION.test(node.root ?? '') ? [config(`${cluster.name}-root.ign.mustache`, ROOT_TEMPLATE)] : [];
    const group = {
      id,
      name: note,
      profile: profileOf(node),
      selector: { mac: otherMacs.length > 0 ? node.macs : mac },
      // An address can be kept for one MAC only.
      ip: otherMacs.length > 0 ? undefined : node.ip,
      install_disk: node.installDisk,
      kernel_args: unlessEmpty(node.kernelArgs),
      ignition_snippets: unlessEmpty([
        ...root,
        ...node.snippets.flatMap((written) => snippets.get(written)?.name ?? []),
      ]),
      metadata: nodeVariables(cluster, node),
    };
    files.set(`groups/${id}.json`, asJson(group));
  }
  return files;
}
