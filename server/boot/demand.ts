// Which images and loaders a catalog calls for. Profiles name no architecture, so that is read from the groups.
import { ARCHITECTURES, describeOs } from '../assets/layout.js';
import type { AssetLibrary } from '../assets/library.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Group } from '../model/group.js';
import { architectureOf } from '../model/machine.js';
import type { Architecture, Os } from '../model/os.js';
import { attempt, Fault } from '../source/diagnostic.js';

export interface Demand {
  /** The architectures in which an `os` is needed. */
  ofSystem(os: Os): Architecture[];
  /** The architectures that a group's machines are known to have. */
  ofGroup(group: Group): Architecture[];
}

const ordered = (some: readonly Architecture[]) => ARCHITECTURES.filter((arch) => some.includes(arch));

function selectedBy({ selector }: Group): Architecture[] | undefined {
  const choices = selector.conditions.find(({ key }) => key === 'arch')?.choices;
  return choices?.map(({ value }) => architectureOf({ labels: new Map([['arch', value]]), address: '' }));
}

/** Machines are taken for x86_64 unless their group selects on `arch`, or their OS has been pinned or brought in another. */
export function demandOf(catalog: Catalog, assets: Pick<AssetLibrary, 'image' | 'presence' | 'pinned'>): Demand {
  const keyOf = (os: Os) => describeOs(os, 'x86_64');
  const inUse = new Map<string, Architecture[]>();
  for (const os of catalog.systems()) {
    const isInUse = (arch: Architecture) =>
      assets.pinned(os, arch).version !== os.version ||
      Object.values(assets.image(os, arch)).some((path) => assets.presence(path) === 'present');
    inUse.set(keyOf(os), ARCHITECTURES.filter(isInUse));
  }
  const inUseFor = (os: Os | undefined) => (os && inUse.get(keyOf(os))) ?? [];

  function systemOf(group: Group): Os | undefined {
    const profile = attempt(() => catalog.profiles.of(group));
    return profile instanceof Fault ? undefined : profile.os;
  }
  const ofGroup = (group: Group) => ordered(selectedBy(group) ?? ['x86_64', ...inUseFor(systemOf(group))]);

  const byGroups = new Map<string, Architecture[]>();
  for (const group of catalog.allGroups()) {
    const os = systemOf(group);
    if (os) byGroups.set(keyOf(os), ordered([...(byGroups.get(keyOf(os)) ?? []), ...ofGroup(group)]));
  }
  return { ofGroup, ofSystem: (os) => ordered([...(byGroups.get(keyOf(os)) ?? ['x86_64']), ...inUseFor(os)]) };
}
