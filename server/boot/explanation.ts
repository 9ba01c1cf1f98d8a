import type { Catalog } from '../catalog/catalog.js';
import { isClaimsGroup } from '../inventory/selection.js';
import { compareGroups, type Group } from '../model/group.js';
import { INVENTORY_PREFIX, labelOf, type Machine } from '../model/machine.js';
import { acceptedChoice, type Condition, conditionText } from '../model/selector.js';
import { editDistance } from '../source/suggest.js';

/** A group that a machine does not get, and why. */
export interface Rival {
  group: Group;
  reason: string;
}

const MOST_RIVALS = 5;
const LONGEST_COMPARED = 64;

const sentFor = ({ key }: Condition, machine: Machine) => (key === 'cidr' ? machine.address : labelOf(machine, key));

/** From 0 for a value that is a slip away from the machine's, to 1 for one that has nothing to do with it. */
function remoteness(condition: Condition, machine: Machine): number {
  const sent = sentFor(condition, machine).slice(0, LONGEST_COMPARED);
  return condition.choices.reduce((least, { text }) => {
    const wanted = text.slice(0, LONGEST_COMPARED);
    return Math.min(least, editDistance(sent, wanted) / Math.max(sent.length, wanted.length));
  }, 1);
}

function unmetReason(condition: Condition, machine: Machine): string {
  const sent = sentFor(condition, machine);
  const wanted = conditionText(condition).replace(/(?<=.{100}).+/s, '…');
  if (condition.key === 'cidr') return `wants ${wanted}, and the address is ${sent}`;
  if (machine.given?.has(condition.key)) return `wants ${wanted}, and an operator set ${sent}`;
  if (condition.key.startsWith(INVENTORY_PREFIX)) return `wants ${wanted}, and no operator has set that`;
  return `wants ${wanted}, and ${sent === '' ? `no ${condition.key} was sent` : `the machine sent ${sent}`}`;
}

function outrankedReason(loser: Group, winner: Group): string {
  if (isClaimsGroup(winner)) return 'matches too, but a claim holds the machine';
  const [own, theirs] = [loser.selector, winner.selector];
  if (own.conditions.length < theirs.conditions.length) return 'matches too, but has fewer selectors';
  if (own.exactConditions < theirs.exactConditions) return 'matches too, but has fewer exact selectors';
  if (own.text !== theirs.text) return `ties, and "${theirs.text}" sorts after "${own.text}"`;
  return `has the same selector, and ${winner.file} comes first`;
}

/** The groups that came nearest to taking a machine from `winner`. */
export function rivalsOf(catalog: Catalog, machine: Machine, winner: Group | undefined): Rival[] {
  return catalog
    .allGroups()
    .filter((group) => group !== winner)
    .map((group) => {
      const unmet = group.selector.conditions.filter((condition) => !acceptedChoice(condition, machine));
      const met = group.selector.conditions.length - unmet.length;
      return { group, unmet, met, distance: unmet.reduce((sum, condition) => sum + remoteness(condition, machine), 0) };
    })
    .sort(
      (a, b) =>
        a.unmet.length - b.unmet.length || b.met - a.met || a.distance - b.distance || compareGroups(a.group, b.group),
    )
    .slice(0, MOST_RIVALS)
    .map(({ group, unmet }) => ({
      group,
      reason:
        unmet.length === 0 && winner
          ? outrankedReason(group, winner)
          : unmet.map((condition) => unmetReason(condition, machine)).join('; '),
    }));
}
