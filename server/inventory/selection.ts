import type { Groups } from '../catalog/groups.js';
import { compareGroups, type Group, parseGroup } from '../model/group.js';
import type { Machine } from '../model/machine.js';
import { NAMING_LABELS, namesMachines } from '../model/selector.js';
import { SourceFile } from '../source/source-file.js';
import type { ClaimRecord, KnownMachine, Records } from './records.js';

/** Which group a machine is in, with what the inventory knows of it. */
export interface Selection {
  group: Group | undefined;
  /** The machine as the selectors saw it. */
  selected: Machine;
  known?: KnownMachine | undefined;
}

const CLAIM_FILE = 'claim ';
const claimGroups = new WeakMap<ClaimRecord, Group>();

export const isClaimsGroup = ({ file }: Group): boolean => file.startsWith(CLAIM_FILE);

/** A claim acts as a group of one machine. */
export function groupOfClaim(claim: ClaimRecord): Group {
  const text = JSON.stringify({ id: `claim/${claim.name}`, profile: claim.profile });
  const file = CLAIM_FILE + claim.name;
  const group = claimGroups.get(claim) ?? { ...parseGroup(new SourceFile(file, text)), locate: () => ({ file }) };
  claimGroups.set(claim, group);
  return group;
}

/**
 * A machine's labels from operators come before those that it sends, and a group for any of its MACs counts. A claim
 * comes before every group but one that names the machine.
 */
export function select(groups: Groups, records: Records, machine: Machine): Selection {
  const mac = machine.labels.get('mac');
  const known = mac === undefined ? undefined : records.byMac.get(mac);
  if (!known) return { group: groups.best(machine), selected: machine };
  let selected: Machine = { labels: machine.labels, address: machine.address, given: known.given };
  let group = groups.best(selected);
  for (const other of known.record.macs) {
    if (other === mac) continue;
    const alias = { ...selected, labels: new Map(machine.labels).set('mac', other) };
    const rival = groups.best(alias);
    if (rival && (!group || compareGroups(rival, group) < 0)) [group, selected] = [rival, alias];
  }
  const claim = records.claimByMachine.get(known.id);
  if (!claim || (group && namesMachines(group.selector, NAMING_LABELS))) return { group, selected, known };
  return { group: groupOfClaim(claim), selected, known };
}
