import { useState } from 'preact/hooks';
import { Failure } from '../parts/diagnostics.js';
import { Field } from '../parts/form.js';
import { useCatalog } from '../requests.js';
import { href } from '../route.js';

/** A form's choice of profile. It says whether the one that is chosen writes to a disk. */
export function ProfileField() {
  const { value, error } = useCatalog('profiles');
  const [id, setId] = useState('');
  const chosen = value?.profiles.find((profile) => profile.id === id);
  const effect = chosen?.installs ? 'Installs on a disk that is blank, and refuses any other.' : 'Installs nothing.';
  const hint =
    value?.profiles.length === 0 ? (
      <>
        There are none yet. <a href={href('profiles')}>Make a profile</a> first.
      </>
    ) : (
      chosen && `${chosen.os ? `${chosen.os}. ` : ''}${effect}`
    );
  return (
    <>
      <Field label="Profile" hint={hint}>
        {(control) => (
          <select {...control} name="profile" required value={id} onInput={(event) => setId(event.currentTarget.value)}>
            <option value="">Choose…</option>
            {value?.profiles.map(({ id, broken }) => (
              <option key={id} value={id} disabled={broken}>
                {broken ? `${id} (broken)` : id}
              </option>
            ))}
          </select>
        )}
      </Field>
      <Failure error={error} />
    </>
  );
}
