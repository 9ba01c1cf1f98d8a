import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import type { MachineSummary, Step } from '../../inventory/schemas.js';
import { useFleet } from '../live.js';
import { counted } from '../parts/amounts.js';
import { Empty, Title } from '../parts/blocks.js';
import { labelTexts } from '../parts/form.js';
import { matcher, Search, searchable } from '../parts/search.js';
import { type Column, naturally, Table } from '../parts/table.js';
import { Ago } from '../parts/time.js';
import { href, type Route } from '../route.js';
import { capacityWords } from './facts.js';
import { MachinePage } from './machine.js';
import { StateBadge, stateRank, Tallies, titleOf } from './states.js';
import { STATIONS, stationOf, stepTone, stepWords } from './steps.js';

const link = ({ id }: MachineSummary) => href('machines', id);

function Progress({ step }: { step: Step }) {
  const reached = STATIONS.indexOf(step.outcome === 'local' ? 'done' : stationOf(step));
  return (
    <>
      <div class={`progress ${stepTone(step)}`}>
        {STATIONS.map((_, index) => (
          <span class={index <= reached ? 'reached' : undefined} />
        ))}
      </div>
      <div class="quiet">{stepWords(step)}</div>
    </>
  );
}

const twoLines = (first: string | undefined, second: string | undefined) => (
  <>
    <div class={first ? undefined : 'quiet'}>{first || '–'}</div>
    {second && <div class="quiet">{second}</div>}
  </>
);

/** Sorts after any text. */
const LAST = '\uffff';

const COLUMNS: Column<MachineSummary>[] = [
  {
    title: 'Machine',
    layout: 'broad',
    order: ({ name, id }) => (name ? naturally(name) : `${LAST}${id}`),
    cell: (machine) => (
      <>
        <a href={link(machine)} tabIndex={-1}>
          {titleOf(machine)}
        </a>
        <div class="quiet mono">{machine.name ? machine.id : machine.serial}</div>
      </>
    ),
  },
  {
    title: 'State',
    layout: 'fixed',
    order: ({ state }) => stateRank(state),
    cell: ({ state }) => <StateBadge state={state} />,
  },
  {
    title: 'Last boot',
    layout: 'from-medium',
    order: ({ lastStep }) => (lastStep ? stepWords(lastStep) : LAST),
    cell: ({ lastStep }) => (lastStep ? <Progress step={lastStep} /> : <span class="quiet">–</span>),
  },
  {
    title: 'Profile',
    layout: 'from-medium',
    order: ({ profile }) => naturally(profile ?? LAST),
    cell: ({ profile, group }) => twoLines(profile, group),
  },
  {
    title: 'Address',
    layout: 'from-wide',
    order: ({ address }) => naturally(address ?? LAST),
    cell: ({ address, zone }) => twoLines(address, zone),
  },
  {
    title: 'Hardware',
    layout: 'broad from-wide',
    order: ({ capacity }) => capacity.memoryBytes ?? 0,
    cell: ({ capacity, vendor }) => twoLines(capacityWords(capacity).join(' · '), vendor),
  },
  {
    title: 'Last seen',
    layout: 'fixed from-medium',
    order: ({ lastSeen }) => (lastSeen ? -Date.parse(lastSeen) : Infinity),
    cell: ({ lastSeen }) => <span class="quiet">{lastSeen ? <Ago time={lastSeen} /> : 'never'}</span>,
  },
];

const texts = new WeakMap<MachineSummary, string>();

function textOf(machine: MachineSummary): string {
  const known = texts.get(machine);
  if (known) return known;
  const { name, zone, group, profile, claim, state, serial, uuid, vendor, address, architecture, labels, macs } =
    machine;
  const fields = Object.entries({ name, zone, group, profile, claim, state }).map(
    ([key, value]) => value && `${key}=${value}`,
  );
  const spellings = macs.flatMap((mac) => [mac, mac.replaceAll(':', '-'), mac.replaceAll(':', '')]);
  const text = searchable([
    ...fields,
    ...labelTexts(labels),
    ...spellings,
    serial,
    uuid,
    vendor,
    address,
    architecture,
  ]);
  texts.set(machine, text);
  return text;
}

export function Machines({ route }: { route: Route }) {
  const { machines } = useFleet();
  const asked = route.query.get('search');
  const [search, setSearch] = useState(asked ?? '');
  const [state, setState] = useState<string>();
  useLayoutEffect(() => {
    if (asked !== null) setSearch(asked);
  }, [asked]);

  const isFound = useMemo(() => {
    const matches = matcher(search);
    return (machine: MachineSummary) => !search || matches(textOf(machine));
  }, [search]);
  const shows = useMemo(
    () => (machine: MachineSummary) => (!state || machine.state === state) && isFound(machine),
    [isFound, state],
  );
  const found = useMemo(() => machines.filter(isFound), [machines, isFound]);
  const showAll = () => {
    setSearch('');
    setState(undefined);
  };

  return (
    <div class={`split ${route.id ? 'open' : ''}`}>
      <section class="index" aria-label="Machines">
        <header class="row">
          {!route.id && <Title>Machines</Title>}
          <Search
            label="Search machines"
            placeholder="Name, MAC, serial, label=value"
            value={search}
            onInput={setSearch}
          />
          <span class="unseen" role="status">
            {search && `${counted(found.length, 'machine')} found`}
          </span>
        </header>
        <Tallies machines={found} chosen={state} onChoose={setState} />
        <Table
          label="Machines"
          items={machines}
          shows={shows}
          columns={COLUMNS}
          link={link}
          chosen={route.id && href('machines', route.id)}
        >
          {machines.length === 0 ? (
            <Empty icon="machine" title="No machines yet">
              <p>Boot a machine from the network, and it shows here as soon as it asks. Or bring in a spreadsheet:</p>
              <pre class="command">firesteel machines import rack.csv</pre>
            </Empty>
          ) : (
            <Empty icon="search" title="No machine matches">
              <p>A search looks at names, MACs, serial numbers, addresses, groups, profiles and labels.</p>
              <button type="button" class="button" onClick={showAll}>
                Show all machines
              </button>
            </Empty>
          )}
        </Table>
      </section>
      {route.id && <MachinePage key={route.id} id={route.id} />}
    </div>
  );
}
