import { useMemo } from 'preact/hooks';
import type { Explanation } from '../../admin/catalog-schemas.js';
import type { MachineDetails } from '../../inventory/schemas.js';
import { call, pathOf, STATUS, send } from '../api.js';
import { useFleet } from '../live.js';
import { Ask } from '../parts/ask.js';
import { Empty, Notice } from '../parts/blocks.js';
import { Detail } from '../parts/detail.js';
import { Failure } from '../parts/diagnostics.js';
import { Icon } from '../parts/icon.js';
import { Ago } from '../parts/time.js';
import { useAction, useLoaded } from '../requests.js';
import { AssignDialog, EditDialog, ForgetDialog, ReinstallDialog } from './dialogs.js';
import { HardwareCard, IdentityCard } from './facts.js';
import { MatchCard, ServedCard } from './match.js';
import { StateBadge, titleOf } from './states.js';
import { Timeline } from './timeline.js';

/** What an operator should know of its disk before anything else. */
function InstallNotice({
  machine: { id, armedAt, install },
  disk,
}: {
  machine: MachineDetails;
  disk: string | undefined;
}) {
  const { run, error } = useAction();
  if (armedAt) {
    const disarm = () => run(() => send(pathOf('machines', id, '/reinstall'), { method: 'DELETE' }));
    return (
      <Notice tone="warn" role="status">
        <div class="row">
          <p>
            <strong>
              {disk ? `Its next network boot wipes ${disk} and installs anew.` : 'Its next install may wipe its disk.'}
            </strong>{' '}
            Armed <Ago time={armedAt} />.
          </p>
          <button type="button" class="button push" onClick={disarm}>
            Cancel reinstall
          </button>
        </div>
        <Failure error={error} />
      </Notice>
    );
  }
  if (install?.state !== 'failed') return null;
  return (
    <Notice tone="bad" role="status">
      <p>
        <strong>
          Installing {install.profile} on {install.disk} failed:
        </strong>{' '}
        {install.reason}
      </p>
      <p class="quiet">It is not tried again until you choose Reinstall.</p>
    </Notice>
  );
}

const UNASSIGNED: readonly MachineDetails['state'][] = ['discovered', 'registered', 'available'];

function Actions({ machine, installs }: { machine: MachineDetails; installs: boolean }) {
  return (
    <>
      {(!machine.group || UNASSIGNED.includes(machine.state)) && (
        <Ask key="assign" label="Assign a profile" isPrimary>
          {(close) => <AssignDialog machine={machine} onClose={close} />}
        </Ask>
      )}
      {(installs || machine.install) && !machine.armedAt && (
        <Ask
          key="reinstall"
          label={
            <>
              <Icon name="again" />
              Reinstall
            </>
          }
        >
          {(close) => <ReinstallDialog machine={machine} onClose={close} />}
        </Ask>
      )}
      <Ask key="edit" label="Edit">
        {(close) => <EditDialog machine={machine} onClose={close} />}
      </Ask>
      <Ask key="forget" label="Forget">
        {(close) => <ForgetDialog machine={machine} onClose={close} />}
      </Ask>
    </>
  );
}

export function MachinePage({ id }: { id: string }) {
  const { machines, catalogVersion } = useFleet();
  const summary = useMemo(() => machines.find(({ macs, name }) => macs.includes(id) || name === id), [machines, id]);
  const { value, error } = useLoaded(() => call<MachineDetails>(pathOf('machines', id)), [summary]);
  const machine = error?.status === STATUS.notFound ? undefined : value;
  // Explaining goes through every group, so a mere step of a boot is no cause for it.
  const basis =
    machine && JSON.stringify([machine.sent, machine.labels, machine.name, machine.zone, machine.group, machine.state]);
  const explained = useLoaded(
    async () => machine && call<Explanation>(pathOf('machines', id, '/explain')),
    [basis, catalogVersion],
  );
  const explanation = explained.value;

  if (!machine) {
    return (
      <Detail section="machines" title={summary ? titleOf(summary) : id}>
        {error?.status === STATUS.notFound ? (
          <Empty icon="machine" title="No such machine">
            <p>It was forgotten, or has never been seen. It shows here when it next asks to boot.</p>
          </Empty>
        ) : (
          <Failure error={error} />
        )}
      </Detail>
    );
  }
  return (
    <Detail
      section="machines"
      title={titleOf(machine)}
      badge={<StateBadge state={machine.state} />}
      actions={<Actions machine={machine} installs={Boolean(explanation?.disk)} />}
    >
      <InstallNotice machine={machine} disk={explanation?.disk} />
      <Timeline boots={machine.boots} />
      <div class="columns">
        <IdentityCard machine={machine} />
        <HardwareCard machine={machine} />
      </div>
      <Failure error={explained.error} />
      {explanation && <MatchCard explanation={explanation} />}
      {explanation && <ServedCard explanation={explanation} />}
    </Detail>
  );
}
