import { compareGroups, type Group } from '../model/group.js';
import type { Machine } from '../model/machine.js';
import { acceptedChoice, type Choice, matches, namesMachines } from '../model/selector.js';
import { type Diagnostic, warning } from '../source/diagnostic.js';
import type { Groups } from './groups.js';

/** One choice of each condition, by the condition's key. */
type Picks = Map<string, Choice>;

function firstPicks({ selector }: Group): Picks {
  return new Map(selector.conditions.flatMap(({ key, choices: [first] }) => (first ? [[key, first]] : [])));
}

/** Every value of every list at least once, without the product of the lists. */
function allPicks(group: Group): Picks[] {
  const first = firstPicks(group);
  const others = group.selector.conditions.flatMap(({ key, choices }) =>
    choices.slice(1).map((choice) => new Map(first).set(key, choice)),
  );
  return [first, ...others];
}

function machineOf(picks: Picks): Machine {
  const labels = new Map(Array.from(picks, ([key, { example }]) => [key, example]));
  labels.delete('cidr');
  return { labels, given: labels, address: picks.get('cidr')?.example ?? '' };
}

/** Some machine that the group matches, with only the labels that it selects on. */
export function exampleMachine(group: Group): Machine {
  return machineOf(firstPicks(group));
}

/** Whether `winner` takes every machine that the picks stand for, and not just the example of a prefix or network. */
function covers(winner: Group, picks: Picks): boolean {
  const machine = machineOf(picks);
  return winner.selector.conditions.every((condition) => {
    const [own, theirs] = [picks.get(condition.key), acceptedChoice(condition, machine)];
    return own && theirs && (own.exact || (!theirs.exact && own.value.startsWith(theirs.value)));
  });
}

const rankOf = ({ selector }: Group) => `${selector.conditions.length}/${selector.exactConditions}`;
const keysOf = ({ selector }: Group) => selector.conditions.map(({ key }) => key).sort();

function overlapOf(group: Group, groups: Groups): Diagnostic[] {
  const picks = allPicks(group);
  const losses = picks.flatMap((pick) => {
    const winner = groups.best(machineOf(pick));
    return winner && winner !== group && covers(winner, pick) ? { winner, pick } : [];
  });
  const [loss] = losses;
  if (!loss) return [];
  const at = group.locate(['selector']);
  const shared = Array.from(loss.pick, ([key, { text }]) => `${key}=${text}`).join(' ') || 'every machine';
  const tie = rankOf(loss.winner) === rankOf(group) ? `ties with ${loss.winner.file} for ${shared}, and ` : '';
  if (losses.length === picks.length) {
    const hint = 'Change its selector, or remove one of the two.';
    return [warning(at, `this group ${tie}is shadowed: ${loss.winner.file} takes all its machines`, hint)];
  }
  return tie ? [warning(at, `this group ${tie}loses`, 'Select that machine in only one of them.')] : [];
}

/** Groups of equal rank that select on different labels are told apart only by the alphabet. */
function alphabeticalTies(all: readonly Group[]): Diagnostic[] {
  const shapes = [...new Map(all.map((group) => [`${rankOf(group)} ${keysOf(group)}`, group])).values()];
  const isPerMachine = (group: Group) => namesMachines(group.selector) || keysOf(group).includes('hostname');
  const general = shapes.filter((group) => !isPerMachine(group));
  return shapes.filter(isPerMachine).flatMap((loser) => {
    const both = (winner: Group) => machineOf(new Map([...firstPicks(winner), ...firstPicks(loser)]));
    const winner = general.find(
      (other) =>
        rankOf(other) === rankOf(loser) && compareGroups(other, loser) < 0 && matches(other.selector, both(other)),
    );
    if (!winner) return [];
    const message = `this group ties with ${winner.file}, and loses a machine that also has ${winner.selector.text}`;
    return warning(loser.locate(['selector']), message, 'Add that label to this selector, so that it has more.');
  });
}

/** Ties, and groups that no machine can get. */
export function overlaps(all: readonly Group[], groups: Groups): Diagnostic[] {
  return [...all.flatMap((group) => overlapOf(group, groups)), ...alphabeticalTies(all)];
}
