import type { Claim, Requirements } from '../../inventory/schemas.js';
import { pathOf, send } from '../api.js';
import { useFleet } from '../live.js';
import { counted, diskSize, memorySize } from '../parts/amounts.js';
import { Ask } from '../parts/ask.js';
import { Badge, Card, Chips, Empty, Facts, Notice } from '../parts/blocks.js';
import { Detail } from '../parts/detail.js';
import { Dialog } from '../parts/dialog.js';
import { labelTexts } from '../parts/form.js';
import { Index } from '../parts/index-page.js';
import { type Column, naturally } from '../parts/table.js';
import { Ago } from '../parts/time.js';
import { go, href, type Route } from '../route.js';
import { NewClaimDialog } from './new-claim.js';

function requirementWords({
  labels,
  architecture,
  minCpus,
  minMemoryBytes,
  minDiskBytes,
  virtual,
}: Requirements): string[] {
  return [
    architecture,
    minCpus && `≥ ${counted(minCpus, 'CPU')}`,
    minMemoryBytes && `≥ ${memorySize(minMemoryBytes)} memory`,
    minDiskBytes && `≥ ${diskSize(minDiskBytes)} disk`,
    virtual !== undefined && (virtual ? 'virtual' : 'physical'),
    ...labelTexts(labels),
  ].filter((words) => typeof words === 'string');
}

const badgeOf = ({ state }: Claim) =>
  state === 'bound' ? <Badge tone="good">Bound</Badge> : <Badge tone="warn">Pending</Badge>;
const machineOf = ({ machine, machineName }: Claim) => machineName ?? machine;

const COLUMNS: Column<Claim>[] = [
  {
    title: 'Claim',
    order: ({ name }) => naturally(name),
    cell: ({ name, profile }) => (
      <>
        <a href={href('claims', name)} tabIndex={-1}>
          {name}
        </a>
        <div class="quiet">{profile}</div>
      </>
    ),
  },
  { title: 'State', layout: 'fixed', order: ({ state }) => state, cell: badgeOf },
  {
    title: 'Machine',
    layout: 'broad from-medium',
    order: (claim) => naturally(machineOf(claim) ?? ''),
    cell: (claim) => (
      <>
        {claim.machine && <div>{machineOf(claim)}</div>}
        <div class="quiet">{claim.reason}</div>
      </>
    ),
  },
  {
    title: 'Requires',
    layout: 'broad from-wide',
    order: ({ requirements }) => requirementWords(requirements).join(),
    cell: ({ requirements }) => requirementWords(requirements).join(' · ') || <span class="quiet">any machine</span>,
  },
  {
    title: 'Made',
    layout: 'fixed from-medium',
    order: ({ createdAt }) => -Date.parse(createdAt),
    cell: ({ createdAt }) => (
      <span class="quiet">
        <Ago time={createdAt} />
      </span>
    ),
  },
];

function ClaimPage({ name, claim }: { name: string; claim: Claim | undefined }) {
  if (!claim) {
    return (
      <Detail section="claims" title={name}>
        <Empty icon="claim" title="No such claim">
          <p>It may have been released.</p>
        </Empty>
      </Detail>
    );
  }
  const { machine, profile, reason, requirements, createdAt, boundAt } = claim;
  const required = requirementWords(requirements);
  const release = async () => {
    await send(pathOf('claims', name), { method: 'DELETE' });
    go(href('claims'));
  };
  const actions = (
    <Ask label="Release">
      {(close) => (
        <Dialog title={`Release ${name}?`} verb="Release" isDangerous onConfirm={release} onClose={close}>
          <p>
            {machine
              ? `${machineOf(claim)} goes back to the pool, where another claim may take it.`
              : 'It stops waiting for a machine.'}
          </p>
        </Dialog>
      )}
    </Ask>
  );
  return (
    <Detail section="claims" title={name} badge={badgeOf(claim)} actions={actions}>
      {reason && (
        <Notice tone="warn" role="status">
          {reason}
        </Notice>
      )}
      <Card title="Claim">
        <Facts
          of={{
            Machine: machine && <a href={href('machines', machine)}>{machineOf(claim)}</a>,
            Profile: <a href={href('profiles', profile)}>{profile}</a>,
            Requires: required.length > 0 ? <Chips of={required} /> : 'any machine',
            Made: <Ago time={createdAt} />,
            Bound: boundAt && <Ago time={boundAt} />,
          }}
        />
      </Card>
    </Detail>
  );
}

export function Claims({ route: { id } }: { route: Route }) {
  const { claims } = useFleet();
  return (
    <Index
      section="claims"
      title="Claims"
      chosen={id}
      items={claims}
      columns={COLUMNS}
      idOf={({ name }) => name}
      wordsOf={(claim) => [
        claim.name,
        claim.state,
        claim.profile,
        claim.machine,
        claim.machineName,
        ...labelTexts(claim.requirements.labels),
      ]}
      action={
        <Ask label="New claim" isPrimary={!id}>
          {(close) => <NewClaimDialog onClose={close} />}
        </Ask>
      }
      empty={
        <Empty icon="claim" title="No claims yet">
          <p>
            A claim asks for a machine by what it must have. It takes the smallest enrolled one that fits, or waits
            until there is one.
          </p>
        </Empty>
      }
    >
      {id && <ClaimPage key={id} name={id} claim={claims.find(({ name }) => name === id)} />}
    </Index>
  );
}
