import type { AssetLibrary } from '../assets/library.js';
import { LOADERS, remedyFor } from '../assets/loaders.js';
import { namesByMac, PXE_LABELS } from '../catalog/groups.js';
import type { Group } from '../model/group.js';
import { SCRIPT_LABELS } from '../model/machine.js';
import type { Profile } from '../model/profile.js';
import { type Diagnostic, warning } from '../source/diagnostic.js';
import type { Demand } from './demand.js';

/** Other tools' names for an architecture, and the one that iPXE and GRUB send. */
const ARCH_SPELLINGS = new Map([
  ['aarch64', 'arm64'],
  ['amd64', 'x86_64'],
  ['x64', 'x86_64'],
]);

/** One warning for each loader, at the first group that needs it. */
export function missingLoaders(
  groups: readonly Group[],
  demand: Demand,
  assets: Pick<AssetLibrary, 'locateLoader'>,
): Diagnostic[] {
  const firstToNeed = new Map<string, Group>();
  for (const group of groups) {
    for (const arch of demand.ofGroup(group)) {
      // Every group needs x86 iPXE, which is no fault of any one of them.
      if (arch === 'x86_64' && group.loader === 'ipxe') continue;
      for (const name of LOADERS[group.loader][arch]) if (!firstToNeed.has(name)) firstToNeed.set(name, group);
    }
  }
  return [...firstToNeed]
    .filter(([name]) => assets.locateLoader(name).presence === 'missing')
    .map(([name, { loader, locate }]) =>
      warning(locate([loader === 'grub' ? 'loader' : 'selector']), `the loader ${name} is missing`, remedyFor(name)),
    );
}

/** What a group selects on that its machines' loader, or the DHCP reply that chooses it, cannot know. */
export function checkSelector(group: Group): Diagnostic[] {
  const { selector, loader, locate } = group;
  return selector.conditions.flatMap(({ key, choices }) => {
    const at = () => locate(['selector', key], 'key');
    const values = choices.map(({ value }) => value);
    if (key === 'arch') {
      return values.flatMap((value) => {
        const meant = ARCH_SPELLINGS.get(value);
        if (!meant || values.includes(meant)) return [];
        return warning(at(), `no loader calls its architecture "${value}"`, `Write "${meant}".`);
      });
    }
    if (loader !== 'grub' || PXE_LABELS.includes(key) || values.includes('')) return [];
    if (key !== 'cidr' && !SCRIPT_LABELS.includes(key)) {
      return warning(at(), `GRUB does not send "${key}", so no machine boots this group`, 'Select on mac or uuid.');
    }
    if (namesByMac(group)) return [];
    const message = `DHCP cannot see "${key}", so this group's machines may be offered iPXE, which Secure Boot refuses`;
    return warning(
      at(),
      message,
      'Select on mac or uuid, or give "loader": "grub" to the other groups that they match.',
    );
  });
}

/** For a group that boots by GRUB. */
export function checkImagesForGrub({ kernel, initrds, locate }: Profile): Diagnostic[] {
  const overHttp = [...(kernel ? [kernel] : []), ...initrds].find(({ url }) => /^(?:http:|\(http\b)/i.test(url));
  if (!overHttp) return [];
  const message = `Debian 12's signed GRUB cannot fetch ${overHttp.url}, as it has no HTTP`;
  return [warning(locate(['boot']), message, 'Name the file as /assets/…, and it is sent over TFTP.')];
}
