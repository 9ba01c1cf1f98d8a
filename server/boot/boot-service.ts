import type { AssetLibrary } from '../assets/library.js';
import type { Catalog } from '../catalog/catalog.js';
import type { PxeClient } from '../catalog/groups.js';
import { groupOfClaim, type Selection, select } from '../inventory/selection.js';
import type { Sources } from '../inventory/view.js';
import { compareGroups, type Group } from '../model/group.js';
import { architectureOf, type Machine } from '../model/machine.js';
import type { Profile } from '../model/profile.js';
import { type Diagnostic, Fault, fault, warning } from '../source/diagnostic.js';
import { assetNamedBy } from './boot-plan.js';
import { type LocalBoot, localBootOf, localBootScript } from './local-boot.js';
import { machineVariables } from './machine-variables.js';
import { Renderer, type RendererOptions, type Resource } from './renderer.js';
import { BadRequest, type BootRequest } from './request.js';

/** Which profile a machine gets, or why none. */
type Match = { outcome: 'matched'; group: Group; profile: Profile } | Denial;

export type Decision = Match & {
  selection: Selection;
  /** Set if the machine goes to its own disk, whatever it matches. */
  localBoot: LocalBoot | undefined;
};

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

export type Answer =
  | { outcome: 'served'; body: string | Buffer; group: Group; profile: Profile; localBoot?: undefined }
  | { outcome: 'served'; body: string; group: Group | undefined; profile: Profile | undefined; localBoot: LocalBoot }
  | Denial;

type Asker = Machine & Pick<BootRequest, 'lacksSmbios'>;

export interface Prospect extends Pick<Group, 'id' | 'loader'> {
  /** The machine will be sent on to its disk, or may be, since no group is sure to match it. */
  mayLeave?: boolean;
}

export interface BootService {
  decide(machine: Asker): Decision;
  /** What this machine gets, and why. Every transport asks here. */
  answer(resource: Resource, request: BootRequest): Answer;
  /** For DHCP: a group that could match, whose loader the machine should get. */
  couldMatch(client: PxeClient): Prospect | undefined;
}

export interface BootOptions extends RendererOptions {
  /** Only requests over TFTP need `presence`. */
  images: Pick<AssetLibrary, 'image' | 'prefetch'> & Partial<Pick<AssetLibrary, 'presence'>>;
  /** Without one, nothing is known of a machine but its request. */
  inventory?: Sources | undefined;
  /** The state cannot be written, so an install would be forgotten. */
  holdsInstalls?: boolean | undefined;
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

/** A config for an installed system may format disks, so a live system gets only what it was booted for. */
function checkStage({ stage }: BootRequest, { install, file }: Profile, localBoot: LocalBoot | undefined): void {
  if (!localBoot && (stage === 'install') === (install !== undefined)) return;
  const booted = stage === 'install' ? 'to be installed' : 'to run from RAM';
  const now = localBoot?.reason ?? (install ? 'its profile installs' : 'its profile does not install');
  throw fault({ file }, `the machine was booted ${booted}, but ${now}`, 'Boot it again.');
}

export function createBootService(options: BootOptions): BootService {
  const { catalog, images, inventory, holdsInstalls } = options;
  const renderer = new Renderer(options);

  function match({ group, selected, known }: Selection, lacksSmbios: boolean | undefined): Match {
    const doubt =
      catalog.groups.doubt(selected, group, known?.record.macs) ??
      (lacksSmbios && catalog.groups.doubtWithoutSmbios(selected, group));
    if (doubt) return denialFor(doubt);
    if (!group) return NO_MATCH;
    try {
      return { outcome: 'matched', group, profile: profileOf(catalog, group) };
    } catch (thrown) {
      return denialFor(thrown, group);
    }
  }

  function decide(machine: Asker): Decision {
    const selection: Selection = inventory
      ? select(catalog.groups, inventory.records, machine)
      : { group: catalog.groups.best(machine), selected: machine };
    const found = match(selection, machine.lacksSmbios);
    const localBoot = selection.known && localBootOf(selection.known.record, found.profile);
    if (found.outcome !== 'matched') return { ...found, selection, localBoot };
    return { outcome: found.outcome, group: found.group, profile: found.profile, selection, localBoot };
  }

  function couldMatch(client: PxeClient): Prospect | undefined {
    const known = inventory?.records.byMac.get(client.mac);
    const [group] = (known?.record.macs ?? [client.mac])
      .flatMap((mac) => catalog.groups.couldMatch({ ...client, mac, given: known?.given }) ?? [])
      .sort(compareGroups);
    const claim = known && inventory?.records.claimByMachine.get(known.id);
    const found = group ?? (claim && groupOfClaim(claim));
    if (!found) return undefined;
    const { localBoot, outcome } = decide({
      labels: new Map([
        ['mac', client.mac],
        ['arch', client.arch],
      ]),
      address: '',
    });
    return { id: found.id, loader: found.loader, mayLeave: localBoot !== undefined || outcome === 'absent' };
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
    const { selection, localBoot } = decision;
    const isScript = resource === 'ipxe' || resource === 'grub';
    if (localBoot && isScript) {
      const { group, profile } = decision;
      return { outcome: 'served', group, profile, localBoot, body: localBootScript(resource, localBoot) };
    }
    if (decision.outcome !== 'matched') {
      return { outcome: decision.outcome, group: decision.group, diagnostics: decision.diagnostics };
    }
    const { group, profile } = decision;
    try {
      if (resource === 'ignition' && request.stage) checkStage(request, profile, localBoot);
      if (holdsInstalls && profile.install && (isScript || request.stage)) {
        const hint = 'Give the server a state folder that it can write, with --state-path.';
        throw fault(profile.locate(['install'], 'key'), 'no install starts, since it could not be remembered', hint);
      }
      if (request.tftpServer) requireInitrds(profile);
      const machine = () => machineVariables(request, inventory, selection);
      const body = renderer.render(resource, { group, profile, request, selected: selection.selected, machine });
      if (body === undefined) {
        const diagnostics = [warning({ file: profile.file }, `the profile has no ${FIELDS[resource]}`)];
        return { outcome: 'absent', group, profile, diagnostics };
      }
      // The initrd and root file system download while the machine is still waiting for its kernel.
      if (profile.os && isScript) images.prefetch(profile.os, architectureOf(request));
      return { outcome: 'served', group, profile, body };
    } catch (thrown) {
      return denialFor(thrown, group, profile);
    }
  }

  return { decide, answer, couldMatch };
}
