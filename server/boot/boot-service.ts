import type { AssetLibrary } from '../assets/library.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Group } from '../model/group.js';
import { architectureOf, type Machine } from '../model/machine.js';
import type { Profile } from '../model/profile.js';
import { type Diagnostic, Fault, fault, warning } from '../source/diagnostic.js';
import { assetNamedBy } from './boot-plan.js';
import { Renderer, type RendererOptions, type Resource } from './renderer.js';
import { BadRequest, type BootRequest } from './request.js';

/** Which profile a machine gets, or why none. */
export type Decision = { outcome: 'matched'; group: Group; profile: Profile } | Denial;

export interface Denial {
  /**
   * - `absent`: there is no such thing for this machine, and nothing is broken.
   * - `held`: a fault stands in the way, and the machine should ask again.
   * - `refused`: the request is at fault.
   */
  outcome: 'absent' | 'held' | 'refused';
  group?: Group | undefined;
  profile?: Profile | undefined;
  diagnostics: readonly Diagnostic[];
}

export type Answer = { outcome: 'served'; group: Group; profile: Profile; body: string | Buffer } | Denial;

type Asker = Machine & Pick<BootRequest, 'lacksSmbios'>;

export interface BootService {
  decide(machine: Asker): Decision;
  /** What this machine gets, and why. Every transport asks here. */
  answer(resource: Resource, request: BootRequest): Answer;
}

const NO_MATCH: Denial = {
  outcome: 'absent',
  diagnostics: [
    warning(
      undefined,
      'no group matches',
      'Add a group for it under groups/. `firesteel explain MAC` shows the nearest ones.',
    ),
  ],
};

const NO_KERNEL = '"os" or "boot.kernel"';
const FIELDS: Partial<Record<Resource, string>> = {
  ipxe: NO_KERNEL,
  grub: NO_KERNEL,
  ignition: '"ignition_id" and no SSH key',
  generic: '"generic_id"',
  cloud: '"cloud_id"',
};

export function denialFor(thrown: unknown, group?: Group, profile?: Profile): Denial {
  if (!(thrown instanceof Fault)) throw thrown;
  return {
    outcome: thrown instanceof BadRequest ? 'refused' : 'held',
    group,
    profile,
    diagnostics: thrown.diagnostics,
  };
}

/** Throws a Fault. */
export function profileOf(catalog: Catalog, group: Group): Profile {
  if (group.fault) throw group.fault;
  return catalog.profiles.of(group);
}

/** Only requests over TFTP need `presence`. */
type Images = Pick<AssetLibrary, 'prefetch'> & Partial<Pick<AssetLibrary, 'presence'>>;

export function createBootService(options: RendererOptions & { images: Images }): BootService {
  const { catalog, images } = options;
  const renderer = new Renderer(options);

  function decide(machine: Asker): Decision {
    const group = catalog.groups.best(machine);
    const doubt =
      catalog.groups.doubt(machine, group) ??
      (machine.lacksSmbios && catalog.groups.doubtWithoutSmbios(machine, group));
    if (doubt) return denialFor(doubt);
    if (!group) return NO_MATCH;
    try {
      return { outcome: 'matched', group, profile: profileOf(catalog, group) };
    } catch (thrown) {
      return denialFor(thrown, group);
    }
  }

  /** GRUB cannot ask for its config again once it has a kernel, so it would never see a misspelt path mended. */
  function requireInitrds({ initrds, locate }: Profile): void {
    for (const [index, { url }] of initrds.entries()) {
      const path = assetNamedBy(url);
      if (path === undefined || images.presence?.(path) !== 'missing') continue;
      throw fault(
        locate(['boot', 'initrd', index]),
        `assets/${path} is missing`,
        'Put the file there, or correct the path.',
      );
    }
  }

  function answer(resource: Resource, request: BootRequest): Answer {
    const decision = decide(request);
    if (decision.outcome !== 'matched') return decision;
    const { group, profile } = decision;
    try {
      if (request.tftpServer) requireInitrds(profile);
      const body = renderer.render(resource, { group, profile, request });
      if (body === undefined) {
        const diagnostics = [warning({ file: profile.file }, `the profile has no ${FIELDS[resource]}`)];
        return { outcome: 'absent', group, profile, diagnostics };
      }
      // The initrd and root file system download while the machine is still waiting for its kernel.
      if (profile.os && (resource === 'ipxe' || resource === 'grub'))
        images.prefetch(profile.os, architectureOf(request));
      return { outcome: 'served', group, profile, body };
    } catch (thrown) {
      return denialFor(thrown, group, profile);
    }
  }

  return { decide, answer };
}
