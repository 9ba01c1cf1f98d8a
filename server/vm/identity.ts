import { randomUUID } from 'node:crypto';
import type { Catalog } from '../catalog/catalog.js';
import { compareGroups, type Group } from '../model/group.js';
import { IDENTITY_LABELS, type Machine } from '../model/machine.js';
import type { Architecture } from '../model/os.js';
import { acceptedChoice, matches } from '../model/selector.js';

/** What the user says of the machine. */
export interface IdentityFlags {
  mac?: string | undefined;
  uuid?: string | undefined;
  serial?: string | undefined;
  /** The address that `cidr` selectors are to see. */
  from?: string | undefined;
}

/** QEMU's own defaults. */
const USUAL_MAC = '52:54:00:12:34:56';
const USUAL_ADDRESS = '10.0.2.15';

/**
 * The machine as the first script will describe it. Where a group names it by what the user gave, it takes on whatever
 * else that group selects on, as the real machine must.
 */
export function identify(catalog: Catalog, flags: IdentityFlags, arch: Architecture): Machine {
  const usual = { mac: USUAL_MAC, uuid: randomUUID(), hostname: '', domain: '', serial: '', cidr: USUAL_ADDRESS };
  const given = Object.fromEntries(
    Object.entries({ mac: flags.mac, uuid: flags.uuid, serial: flags.serial, cidr: flags.from, arch }).filter(
      (entry): entry is [string, string] => entry[1] !== undefined,
    ),
  );
  const machineWith = (taken: Record<string, string>): Machine => {
    const { cidr, ...labels } = { ...usual, ...taken, ...given };
    return { labels: new Map(Object.entries(labels)), address: cidr };
  };
  const plain = machineWith({});
  const namesIt = ({ selector }: Group) =>
    selector.conditions.some(
      (condition) =>
        IDENTITY_LABELS.includes(condition.key) && condition.key in given && acceptedChoice(condition, plain)?.exact,
    );
  for (const { selector } of catalog.allGroups().filter(namesIt).sort(compareGroups)) {
    const settable = selector.conditions.filter(({ key }) => Object.hasOwn(usual, key));
    const machine = machineWith(
      Object.fromEntries(settable.map(({ key, choices }) => [key, choices[0]?.example ?? ''])),
    );
    if (matches(selector, machine)) return machine;
  }
  return plain;
}

/** Whether some request of this machine could match, such as a later one that adds `os=installed`. */
export function couldSelect({ selector }: Group, machine: Machine): boolean {
  return selector.conditions.every(
    (condition) =>
      ![...IDENTITY_LABELS, 'cidr'].includes(condition.key) ||
      acceptedChoice(condition, machine) ||
      condition.choices.some(({ value }) => value === ''),
  );
}
