import { useId, useState } from 'preact/hooks';
import type { Boot, Step } from '../../inventory/schemas.js';
import { number } from '../parts/amounts.js';
import { Card } from '../parts/blocks.js';
import { Icon, type IconName } from '../parts/icon.js';
import { Tabs } from '../parts/tabs.js';
import { Ago, clockTime, duration, fullTime } from '../parts/time.js';
import { href } from '../route.js';
import { GroupLink } from './match.js';
import { STATIONS, STEP_TITLES, stationOf, stepTone, stepWords } from './steps.js';

const between = (from: string, to: string) => Date.parse(to) - Date.parse(from);

const NODE_ICONS: Partial<Record<Step['outcome'], IconName>> = { ok: 'check', local: 'check', absent: 'pause' };

/** The steps that were seen, and those still to come. Not every boot has them all: another server may do the DHCP. */
function stationsOf({ steps, outcome }: Boot): { title: string; step: Step | undefined }[] {
  const stations = STATIONS.map((station) => ({
    station,
    title: STEP_TITLES[station],
    step: steps.findLast((step) => stationOf(step) === station),
  }));
  const seen = stations.filter(({ step }) => step);
  if (outcome === 'local') return [...seen, { title: 'Own disk', step: steps.at(-1) }];
  const ahead = stations.slice(stations.findLastIndex(({ step }) => step) + 1);
  return [...seen, ...ahead.filter(({ station }) => station !== 'install')];
}

/** How far a boot came, at a glance. */
function Track({ boot }: { boot: Boot }) {
  const stations = stationsOf(boot);
  const said = stations.flatMap(({ title, step }) => (step ? `${title}: ${step.outcome}` : []));
  return (
    <div class="track" role="img" aria-label={said.join(', ')}>
      {stations.map(({ title, step }) => (
        <div class={step ? stepTone(step) : 'unreached'}>
          <span class="node">{step && <Icon name={NODE_ICONS[step.outcome] ?? 'cross'} />}</span>
          {title}
          {step && <small>{duration(between(boot.startedAt, step.at))}</small>}
        </div>
      ))}
    </div>
  );
}

/** Each step with what was served, and a bar that lasts until the next. */
function Steps({ boot: { steps, startedAt } }: { boot: Boot }) {
  const total = Math.max(1, between(startedAt, steps.at(-1)?.lastAt ?? startedAt));
  const share = (from: string, to: string) => `${(100 * between(from, to)) / total}%`;
  return (
    <ol class="steps" aria-label="Steps">
      {steps.map((step, index) => {
        const end = steps[index + 1]?.at ?? step.lastAt;
        return (
          <li class={stepTone(step)}>
            <span>{STEP_TITLES[step.step]}</span>
            <span class={stepTone(step) === 'good' ? 'quiet' : 'toned'}>
              {step.outcome === 'local' && 'sent to its disk: '}
              {step.detail ?? (step.outcome !== 'ok' && stepWords(step))}
              {step.count > 1 && ` (${number(step.count)} times)`}
            </span>
            <span class="span" title={duration(between(step.at, end))}>
              <span style={{ left: `min(${share(startedAt, step.at)}, 100% - 4px)`, width: share(step.at, end) }} />
            </span>
            <time dateTime={step.at} title={fullTime(step.at)}>
              {clockTime(step.at)}
            </time>
          </li>
        );
      })}
    </ol>
  );
}

/** The catalog may have changed since, so this comes from the boot's own record. */
function MatchThen({ boot }: { boot: Boot }) {
  const { group, profile, selector } = boot.steps.findLast(({ group }) => group) ?? {};
  if (!group) return null;
  return (
    <p class="quiet">
      This boot matched <GroupLink group={group} />
      {selector ? (
        <>
          {' '}
          by <code>{selector}</code>
        </>
      ) : (
        selector === '' && ', which selects every machine,'
      )}
      {profile && (
        <>
          {' '}
          and got <a href={href('profiles', profile)}>{profile}</a>
        </>
      )}
      .
    </p>
  );
}

export function Timeline({ boots }: { boots: readonly Boot[] }) {
  const panel = useId();
  // With none chosen, the picture follows the newest boot.
  const [chosen, setChosen] = useState<string>();
  const boot = boots.find(({ startedAt }) => startedAt === chosen) ?? boots[0];
  if (!boot) {
    return (
      <Card title="Boot timeline">
        <p class="quiet">It has not booted yet. Start it from the network, and each step shows here as it happens.</p>
      </Card>
    );
  }
  const tabs = boots.map(({ startedAt, steps }) => ({
    key: startedAt,
    title: steps.slice(-1).map((last) => (
      <>
        <span class={`dot ${stepTone(last)}`} />
        <Ago time={startedAt} />
        <span class="unseen">: {stepWords(last)}</span>
      </>
    )),
  }));
  const choose = (key: string) => setChosen(key === boots[0]?.startedAt ? undefined : key);
  return (
    <Card
      title="Boot timeline"
      aside={<Tabs label="Boots" panel={panel} tabs={tabs} chosen={boot.startedAt} onChoose={choose} />}
    >
      <div id={panel} class="stack" role="tabpanel" aria-label={`The boot of ${fullTime(boot.startedAt)}`}>
        <Track boot={boot} />
        <Steps boot={boot} />
        <MatchThen boot={boot} />
      </div>
    </Card>
  );
}
