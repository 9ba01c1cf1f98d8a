import type { NewClaim, Requirements } from '../../inventory/schemas.js';
import { send } from '../api.js';
import { ProfileField } from '../catalog/profile-field.js';
import { GB, GIB } from '../parts/amounts.js';
import { Dialog } from '../parts/dialog.js';
import { type Entered, Field, LabelsField, labelsIn } from '../parts/form.js';

function claimOf(entered: Entered): NewClaim {
  const least = (name: string, unit: number) => (entered(name) ? Math.round(Number(entered(name)) * unit) : undefined);
  return {
    name: entered('name'),
    profile: entered('profile'),
    requirements: {
      labels: entered('labels') ? labelsIn(entered('labels')) : undefined,
      architecture: (entered('architecture') || undefined) as Requirements['architecture'],
      virtual: entered('kind') ? entered('kind') === 'virtual' : undefined,
      minCpus: least('cpus', 1),
      minMemoryBytes: least('memory', GIB),
      minDiskBytes: least('disk', GB),
    },
  };
}

const amount = (label: string, name: string, step: 1 | 'any') => (
  <Field label={label}>
    {(control) => <input {...control} name={name} type="number" min={0} step={step} placeholder="any" />}
  </Field>
);

const choice = (label: string, name: string, values: string[]) => (
  <Field label={label}>
    {(control) => (
      <select {...control} name={name}>
        <option value="">any</option>
        {values.map((value) => (
          <option>{value}</option>
        ))}
      </select>
    )}
  </Field>
);

export function NewClaimDialog({ onClose }: { onClose(): void }) {
  const create = (entered: Entered) => send('/claims', { method: 'POST', body: claimOf(entered) });
  return (
    <Dialog title="New claim" verb="Claim a machine" onConfirm={create} onClose={onClose}>
      <Field label="Name">
        {(control) => <input {...control} name="name" required autocomplete="off" spellcheck={false} />}
      </Field>
      <ProfileField />
      <div class="fields">
        {amount('Least CPUs', 'cpus', 1)}
        {amount('Least memory, GiB', 'memory', 'any')}
        {amount('Least disk, GB', 'disk', 'any')}
      </div>
      <div class="fields">
        {choice('Architecture', 'architecture', ['x86_64', 'arm64'])}
        {choice('Kind', 'kind', ['physical', 'virtual'])}
      </div>
      <LabelsField hint="The machine must have them all." />
    </Dialog>
  );
}
