// The groups and profiles in the data directory that are not this cluster's.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Group, parseGroup } from '../../model/group.js';
import { parseProfile } from '../../model/profile.js';
import { attempt, Fault } from '../../source/diagnostic.js';
import { readSourceFile, type SourceFile } from '../../source/source-file.js';
import type { Spec } from '../spec/parse.js';
import type { DataChanges } from './ledger.js';

/** One that does not parse is for `validate` to report. */
function readOthers<T>(
  dataPath: string,
  folder: string,
  { owned, wanted }: DataChanges,
  parse: (source: SourceFile) => T,
): T[] {
  const names = existsSync(join(dataPath, folder)) ? readdirSync(join(dataPath, folder)) : [];
  return names
    .filter((name) => /^[^.#].*\.json$/i.test(name))
    .map((name) => `${folder}/${name}`)
    .filter((name) => !owned.has(name) && !wanted.has(name))
    .map((name) => attempt(() => parse(readSourceFile(join(dataPath, name), name))))
    .filter((parsed): parsed is T => !(parsed instanceof Fault));
}

function checkMachines(groups: readonly Group[], { cluster, nodePlaces }: Spec): void {
  const taken = new Map<string, Group>();
  for (const group of groups) {
    const macs = group.selector.conditions.flatMap(({ key, choices }) => (key === 'mac' ? choices : []));
    for (const { exact, value } of macs) if (exact) taken.set(value, group);
    if (group.reservation?.ip) taken.set(group.reservation.ip, group);
  }
  for (const [index, node] of cluster.nodes.entries()) {
    const value = [...node.macs, node.ip ?? ''].find((each) => taken.has(each));
    if (!value) continue;
    const field = value === node.ip ? 'ip' : node.claim ? 'claim' : 'mac';
    const hint = 'Take it out of that group, or out of the spec that the group was rendered from.';
    nodePlaces[index]?.at(field).refuse(`${taken.get(value)?.file} already names ${value}`, hint);
  }
}

/** Refuses a machine that another group names, and takes out of `changes.remove` all that others still need. */
export function respectNeighbours(
  dataPath: string,
  spec: Spec,
  changes: DataChanges,
  claimedProfiles: readonly string[],
): void {
  const groups = readOthers(dataPath, 'groups', changes, parseGroup);
  checkMachines(groups, spec);
  if (changes.remove.every((name) => name.startsWith('groups/'))) return;
  const profiles = readOthers(dataPath, 'profiles', changes, parseProfile);
  const configs = [
    ...profiles.flatMap(({ configs }) => configs.ignition ?? []),
    ...[...groups, ...profiles].flatMap(({ snippets }) => snippets),
  ];
  const needed = new Set([
    ...[...groups.map(({ profile }) => profile), ...claimedProfiles].map((name) => `profiles/${name}.json`),
    ...configs.map(({ name }) => `ignition/${name}`),
  ]);
  changes.remove = changes.remove.filter((name) => !needed.has(name));
}
