import { compareGroups, type Group } from '../model/group.js';
import { parseMac } from '../model/mac.js';
import { IDENTITY_LABELS, type Machine, SCRIPT_LABELS } from '../model/machine.js';
import type { Architecture } from '../model/os.js';
import { NAMING_LABELS, namesMachines, selectorOf } from '../model/selector.js';
import { type Fault, fault } from '../source/diagnostic.js';
import type { Loaded } from './folder.js';
import { SelectorIndex } from './selector-index.js';

/** The labels that DHCP can see. */
export const PXE_LABELS = ['mac', 'arch', 'uuid'];
/** The labels that a loader reads from the SMBIOS tables. */
const SMBIOS_LABELS = ['uuid', 'serial'];

/** What DHCP tells of a machine. Its UUID comes in both byte orders, or not at all. */
export interface PxeClient {
  mac: string;
  uuids: string[];
  arch: Architecture;
  given?: Machine['given'];
}

/** A group file that does not parse, and what can be guessed of the machines that it is about. */
interface BrokenGroup {
  fault: Fault;
  /** `label=value` for each machine that it names and that its last good version did not. */
  names: Set<string>;
  /** It has no good version and names no one machine, so it could be about any. */
  couldBeAnyone: boolean;
}

const NAMING_FIELD = /\b(mac|uuid|serial)\w*\W?\s*:\s*(\[[^\]]*|[^,}\n]*)/gi;

function guessOwners(fault: Fault, text: string, lastGood: Group | undefined): BrokenGroup {
  const names = new Set<string>();
  let namesOne = false;
  for (const [, key = '', values = ''] of text.matchAll(NAMING_FIELD)) {
    const label = key.toLowerCase();
    for (const written of values.split(',').map((value) => value.replace(/^\W+|\W+$/g, ''))) {
      const value = label === 'mac' ? parseMac(written) : written.toLowerCase();
      if (value) names.add(`${label}=${value}`);
      namesOne ||= label === 'mac' && value !== undefined && !values.startsWith('[');
    }
  }
  for (const { key, choices } of lastGood?.selector.conditions ?? []) {
    for (const { value } of choices) names.delete(`${key}=${value.toLowerCase()}`);
  }
  return { fault, names, couldBeAnyone: !lastGood && !namesOne };
}

/** Whether DHCP can test it. A label that the first script never sends is what operators gave, or else empty. */
const isKnownToDhcp = (key: string, seen: readonly string[]) =>
  seen.includes(key) || (key !== 'cidr' && !SCRIPT_LABELS.includes(key));

const nameOf = (key: string, value: string) => `${key}=${value.toLowerCase()}`;

function namesIn({ selector }: Group): string[] {
  const naming = selector.conditions.filter(({ key }) => NAMING_LABELS.includes(key));
  return naming.flatMap(({ key, choices }) => choices.flatMap(({ value, exact }) => (exact ? nameOf(key, value) : [])));
}

/** Such a group is about this very machine, whatever else it asks of it. */
export function namesByMac({ selector }: Group): boolean {
  return selector.conditions.some(({ key, choices }) => key === 'mac' && choices.every(({ exact }) => exact));
}

/** The groups, indexed. */
export class Groups {
  readonly #byLabels = new SelectorIndex<Group>(compareGroups);
  /** By the conditions that DHCP can test, for a client that sends a UUID and for one that does not. */
  readonly #byPxeLabels = [PXE_LABELS, PXE_LABELS.filter((label) => label !== 'uuid')].map((labels) => ({
    labels,
    index: new SelectorIndex<Group>(compareGroups),
  }));
  /** Those that select on SMBIOS labels, by their other conditions. */
  readonly #withoutSmbios = new SelectorIndex<Group>(compareGroups);
  readonly #byName = new Map<string, Group[]>();
  readonly #broken = new Map<string, BrokenGroup>();

  update(name: string, now: Loaded<Group> | undefined, before: Loaded<Group> | undefined): void {
    if (now?.fault) this.#broken.set(name, guessOwners(now.fault, now.brokenText ?? '', now.value));
    else this.#broken.delete(name);
    if (now?.value === before?.value) return;
    if (before?.value) this.#remove(before.value);
    if (now?.value) this.#add(now.value);
  }

  best(machine: Machine): Group | undefined {
    return this.#byLabels.best(machine);
  }

  /** The groups that are about the one machine with this label, whatever else they ask of it. */
  naming(key: string, value: string): readonly Group[] {
    return this.#byName.get(nameOf(key, value)) ?? [];
  }

  /** Whether there is such a group, or a broken file that seems to be one. */
  names(key: string, value: string): boolean {
    const name = nameOf(key, value);
    return this.#byName.has(name) || Array.from(this.#broken.values()).some(({ names }) => names.has(name));
  }

  get couldNameAnyone(): boolean {
    return Array.from(this.#broken.values()).some(({ couldBeAnyone }) => couldBeAnyone);
  }

  /** The fault of a broken file that, once mended, might take this machine from `winner`. `macs` are all its own. */
  doubt(machine: Machine, winner: Group | undefined, macs?: readonly string[]): Fault | undefined {
    for (const { fault, names, couldBeAnyone } of this.#broken.values()) {
      if (couldBeAnyone && !(winner && namesMachines(winner.selector))) return fault;
      if (IDENTITY_LABELS.some((key) => names.has(`${key}=${machine.labels.get(key)?.toLowerCase()}`))) return fault;
      if (macs?.some((mac) => names.has(`mac=${mac}`))) return fault;
    }
    return undefined;
  }

  /** For a loader that cannot read the UUID and serial number: a fault if either might take the machine from `winner`. */
  doubtWithoutSmbios(machine: Machine, winner: Group | undefined): Fault | undefined {
    const rival = this.#withoutSmbios.best(machine);
    if (!rival || (winner && compareGroups(winner, rival) < 0)) return undefined;
    return fault(
      rival.locate(['selector']),
      'this group could be meant, but the GRUB that asks cannot read a UUID or serial number',
      'Select on mac in this group, or use a GRUB that has the smbios command, as that of Debian has.',
    );
  }

  /**
   * A group that could match, if there is one, and whose loader the machine should get. One that matches for certain
   * comes first, so that a group for one serial number does not change the loader of every other machine.
   */
  couldMatch({ mac, uuids, arch, given }: PxeClient): Group | undefined {
    const index = this.#byPxeLabels[uuids.length > 0 ? 0 : 1]?.index;
    // A BIOS does not say whether its CPU has 64 bits.
    const architectures = arch === 'x86_64' ? [arch, 'i386'] : [arch];
    const machines = architectures.flatMap((arch) =>
      (uuids.length > 0 ? uuids : ['']).map((uuid) => ({
        labels: new Map(Object.entries({ mac, uuid, arch })),
        address: '',
        given,
      })),
    );
    const bestIn = (index: SelectorIndex<Group> | undefined, among: Machine[]) =>
      among.flatMap((machine) => index?.best(machine) ?? []).sort(compareGroups)[0];
    const possible = bestIn(index, machines);
    if (!possible || namesByMac(possible)) return possible;
    const asOffered = machines.filter(({ labels }) => labels.get('arch') === arch);
    return bestIn(this.#byLabels, asOffered) ?? possible;
  }

  #add(group: Group): void {
    const { selector } = group;
    this.#byLabels.add(group, selector);
    const others = selector.conditions.filter(({ key }) => !SMBIOS_LABELS.includes(key));
    if (others.length < selector.conditions.length) this.#withoutSmbios.add(group, selectorOf(others));
    for (const name of namesIn(group)) this.#byName.set(name, [...(this.#byName.get(name) ?? []), group]);
    for (const { labels, index } of this.#byPxeLabels) {
      const known = selector.conditions.filter(({ key }) => isKnownToDhcp(key, labels));
      index.add(group, known.length === selector.conditions.length ? selector : selectorOf(known));
    }
  }

  #remove(group: Group): void {
    this.#byLabels.delete(group);
    this.#withoutSmbios.delete(group);
    for (const name of namesIn(group)) {
      const others = this.#byName.get(name)?.filter((other) => other !== group) ?? [];
      if (others.length > 0) this.#byName.set(name, others);
      else this.#byName.delete(name);
    }
    for (const { index } of this.#byPxeLabels) index.delete(group);
  }
}
