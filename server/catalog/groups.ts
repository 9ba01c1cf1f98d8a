import { compareGroups, type Group } from '../model/group.js';
import { parseMac } from '../model/mac.js';
import { IDENTITY_LABELS, type Machine, SCRIPT_LABELS } from '../model/machine.js';
import type { Architecture } from '../model/os.js';
import { type Condition, namesMachines, selectorOf } from '../model/selector.js';
import type { Fault } from '../source/diagnostic.js';
import type { Loaded } from './folder.js';
import { SelectorIndex } from './selector-index.js';

/** What DHCP tells of a machine. Its UUID comes in both byte orders, or not at all. */
export interface PxeClient {
  mac: string;
  uuids: string[];
  arch: Architecture;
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

/** A label that the first script never sends cannot hold for a machine that firesteel's DHCP sends to that script. */
function canHoldOnFirstBoot({ key, choices }: Condition): boolean {
  return key === 'cidr' || SCRIPT_LABELS.includes(key) || choices.some(({ value }) => value === '');
}

/** The groups, indexed. */
export class Groups {
  readonly #byLabels = new SelectorIndex<Group>(compareGroups);
  /** By the conditions that DHCP can test, for a client that sends a UUID and for one that does not. */
  readonly #byPxeLabels = [
    ['mac', 'arch', 'uuid'],
    ['mac', 'arch'],
  ].map((labels) => ({
    labels,
    index: new SelectorIndex<Group>(compareGroups),
  }));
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

  /** The fault of a broken file that, once mended, might take this machine from `winner`. */
  doubt(machine: Machine, winner: Group | undefined): Fault | undefined {
    for (const { fault, names, couldBeAnyone } of this.#broken.values()) {
      if (couldBeAnyone && !(winner && namesMachines(winner.selector))) return fault;
      if (IDENTITY_LABELS.some((key) => names.has(`${key}=${machine.labels.get(key)?.toLowerCase()}`))) return fault;
    }
    return undefined;
  }

  couldMatch({ mac, uuids, arch }: PxeClient): boolean {
    const index = this.#byPxeLabels[uuids.length > 0 ? 0 : 1]?.index;
    // A BIOS does not say whether its CPU has 64 bits.
    const architectures = arch === 'x86_64' ? [arch, 'i386'] : [arch];
    return (uuids.length > 0 ? uuids : ['']).some((uuid) =>
      architectures.some((arch) => index?.best({ labels: new Map(Object.entries({ mac, uuid, arch })), address: '' })),
    );
  }

  #add(group: Group): void {
    const { selector } = group;
    this.#byLabels.add(group, selector);
    if (!selector.conditions.every(canHoldOnFirstBoot)) return;
    for (const { labels, index } of this.#byPxeLabels) {
      const known = selector.conditions.filter(({ key }) => labels.includes(key));
      index.add(group, known.length === selector.conditions.length ? selector : selectorOf(known));
    }
  }

  #remove(group: Group): void {
    this.#byLabels.delete(group);
    for (const { index } of this.#byPxeLabels) index.delete(group);
  }
}
