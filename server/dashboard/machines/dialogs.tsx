import { useState } from 'preact/hooks';
import type { Explanation } from '../../admin/catalog-schemas.js';
import type { Assignment } from '../../admin/machine-schemas.js';
import type { MachineDetails, MachinePatch } from '../../inventory/schemas.js';
import type { LocalBootMethod } from '../../model/machine.js';
import { call, pathOf, send } from '../api.js';
import { ProfileField } from '../catalog/profile-field.js';
import { useFleet } from '../live.js';
import { Facts, Notice } from '../parts/blocks.js';
import { Diagnostics, Failure } from '../parts/diagnostics.js';
import { Dialog } from '../parts/dialog.js';
import { type Entered, Field, LabelsField, labelsIn } from '../parts/form.js';
import { useLoaded } from '../requests.js';
import { go, href } from '../route.js';
import { diskWords } from './facts.js';
import { titleOf } from './states.js';

interface Props {
  machine: MachineDetails;
  onClose(): void;
}

export function AssignDialog({ machine, onClose }: Props) {
  const assign = (entered: Entered) => {
    const body: Assignment = { profile: entered('profile'), group: entered('group') || undefined };
    return send(pathOf('machines', machine.id, '/assign'), { method: 'POST', body });
  };
  return (
    <Dialog title={`Assign a profile to ${titleOf(machine)}`} verb="Assign" onConfirm={assign} onClose={onClose}>
      <p>This saves a group that selects the machine by its MAC. It boots the profile when it next asks.</p>
      <ProfileField />
      <Field label="Name of the new group" hint="Leave it empty to name the group after the machine.">
        {(control) => <input {...control} name="group" autocomplete="off" spellcheck={false} />}
      </Field>
    </Dialog>
  );
}

/** The disk is asked for anew, since the next install need not go where the last one did. */
export function ReinstallDialog({ machine, onClose }: Props) {
  const { id, serial, hardware } = machine;
  const { value, error } = useLoaded(
    () => call<Explanation>(pathOf('machines', id, '/explain')),
    [useFleet().catalogVersion, machine.group],
  );
  const { disk, profile } = value ?? {};
  const reported = hardware?.disks.find(({ name, link }) =>
    [name, link].some((known) => known && disk?.endsWith(`/${known.split('/').at(-1)}`)),
  );
  const arm = () => send(pathOf('machines', id, '/reinstall'), { method: 'POST' });
  return (
    <Dialog
      title={`Reinstall ${titleOf(machine)}?`}
      verb="Wipe and reinstall"
      isDangerous
      isReady={Boolean(disk)}
      onConfirm={arm}
      onClose={onClose}
    >
      <Failure error={error} />
      {disk ? (
        <>
          <Notice tone="bad" role="alert">
            <p>
              At its next network boot,{' '}
              <strong>
                everything on <code>{disk}</code> is erased
              </strong>{' '}
              and {profile} is installed there.
            </p>
          </Notice>
          <Facts
            of={{
              Disk: reported && diskWords(reported),
              MAC: <code>{id}</code>,
              Serial: serial && <code>{serial}</code>,
            }}
          />
          <p class="quiet">
            This holds for one install, and can be cancelled until that begins. You restart the machine yourself.
          </p>
        </>
      ) : (
        value && (
          <Notice tone="warn" role="alert">
            <p>
              It cannot be reinstalled:{' '}
              {profile ? `its profile, ${profile}, installs on no disk` : 'it gets no profile'}.
            </p>
            {value.diagnostics.length > 0 && <Diagnostics of={value.diagnostics} />}
          </Notice>
        )
      )}
    </Dialog>
  );
}

const LOCAL_BOOTS: Record<LocalBootMethod, string> = {
  auto: 'As suits its firmware',
  sanboot: 'Start the disk directly (sanboot)',
  exit: 'Go on in the boot order (exit)',
};

/** Only what was changed here is sent, so that what others change meanwhile stays. */
function patchOf(before: MachineDetails, entered: Entered): MachinePatch {
  const changed = <T,>(now: T, was: T) => (now === was ? undefined : now);
  const labels = labelsIn(entered('labels'));
  const keys = Object.keys({ ...before.labels, ...labels }).filter((key) => labels[key] !== before.labels[key]);
  return {
    name: changed(entered('name') || null, before.name ?? null),
    zone: changed(entered('zone') || null, before.zone ?? null),
    localBoot: changed(entered('localBoot') as LocalBootMethod, before.localBoot),
    enrolled: changed(entered('enrolled') !== '', before.enrolled),
    labels: Object.fromEntries(keys.map((key) => [key, Object.hasOwn(labels, key) ? (labels[key] ?? null) : null])),
  };
}

export function EditDialog({ machine, onClose }: Props) {
  const [before] = useState(machine);
  const [method, setMethod] = useState<string>(before.localBoot);
  const save = (entered: Entered) =>
    send(pathOf('machines', before.id), { method: 'PATCH', body: patchOf(before, entered) });
  return (
    <Dialog title={`Edit ${titleOf(before)}`} verb="Save" onConfirm={save} onClose={onClose}>
      <div class="fields">
        <Field label="Name">
          {(control) => <input {...control} name="name" autocomplete="off" defaultValue={before.name} />}
        </Field>
        <Field label="Zone">
          {(control) => <input {...control} name="zone" autocomplete="off" defaultValue={before.zone} />}
        </Field>
      </div>
      <LabelsField hint="Groups and claims can select on them." labels={before.labels} />
      <Field label="Booting from its disk">
        {(control) => (
          <select
            {...control}
            name="localBoot"
            value={method}
            onInput={(event) => setMethod(event.currentTarget.value)}
          >
            {Object.entries(LOCAL_BOOTS).map(([value, words]) => (
              <option value={value}>{words}</option>
            ))}
          </select>
        )}
      </Field>
      <label class="row">
        <input type="checkbox" name="enrolled" defaultChecked={before.enrolled} />
        Enrolled: a claim may take it
      </label>
    </Dialog>
  );
}

export function ForgetDialog({ machine, onClose }: Props) {
  const forget = async () => {
    await send(pathOf('machines', machine.id), { method: 'DELETE' });
    go(href('machines'));
  };
  return (
    <Dialog title={`Forget ${titleOf(machine)}?`} verb="Forget" isDangerous onConfirm={forget} onClose={onClose}>
      <p>Its name, labels, boots and install record are removed. Its disk and its group are left as they are.</p>
      {machine.install && (
        <Notice tone="warn">
          Its next network boot starts the installer in place of its own system, and the installer refuses the used
          disk.
        </Notice>
      )}
    </Dialog>
  );
}
