import type { MachineState, MachineSummary } from '../../inventory/schemas.js';
import { number } from '../parts/amounts.js';
import { Badge, type Tone } from '../parts/blocks.js';

/** In the order in which a machine goes through them. */
const STATES: Record<MachineState, { title: string; tone: Tone; meaning: string }> = {
  discovered: { title: 'Discovered', tone: 'new', meaning: 'Only seen so far.' },
  registered: { title: 'Registered', tone: 'plain', meaning: 'Described by an operator, but not enrolled.' },
  available: { title: 'Available', tone: 'ready', meaning: 'Enrolled, and free for a claim.' },
  assigned: { title: 'Assigned', tone: 'busy', meaning: 'A group names it.' },
  claimed: { title: 'Claimed', tone: 'busy', meaning: 'A claim holds it.' },
  armed: { title: 'Armed', tone: 'warn', meaning: 'Its next install may wipe the disk.' },
  installing: { title: 'Installing', tone: 'warn', meaning: 'The installer runs.' },
  installed: { title: 'Installed', tone: 'good', meaning: 'It boots from its disk.' },
  failed: { title: 'Failed', tone: 'bad', meaning: 'Its install failed.' },
};

export const stateRank = (state: MachineState) => Object.keys(STATES).indexOf(state);

export const titleOf = ({ name, id }: MachineSummary) => name ?? id;

export function StateBadge({ state }: { state: MachineState }) {
  return <Badge tone={STATES[state].tone}>{STATES[state].title}</Badge>;
}

interface Props {
  machines: readonly MachineSummary[];
  chosen: string | undefined;
  onChoose(state: string | undefined): void;
}

/** How many machines are in each state. Each count is also a filter. */
export function Tallies({ machines, chosen, onChoose }: Props) {
  const counts = new Map<string, number>();
  for (const { state } of machines) counts.set(state, (counts.get(state) ?? 0) + 1);
  return (
    <fieldset class="tallies" aria-label="Filter by state">
      <button type="button" class="tally" aria-pressed={!chosen} onClick={() => onChoose(undefined)}>
        <span>All</span> <strong>{number(machines.length)}</strong>
      </button>
      {Object.entries(STATES).map(([state, { title, tone, meaning }]) => (
        <button
          type="button"
          class={`tally ${tone} ${counts.has(state) ? '' : 'none'}`}
          title={meaning}
          aria-pressed={state === chosen}
          onClick={() => onChoose(state === chosen ? undefined : state)}
        >
          <span>
            <span class="dot" />
            {title}
          </span>{' '}
          <strong>{number(counts.get(state) ?? 0)}</strong>
        </button>
      ))}
    </fieldset>
  );
}
