import type { ComponentChildren, TargetedSubmitEvent } from 'preact';
import { useId } from 'preact/hooks';

/** What a form's field holds, trimmed. */
export type Entered = (name: string) => string;

export function submitted(handle: (entered: Entered) => void) {
  return (event: TargetedSubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    handle((name) => String(data.get(name) ?? '').trim());
  };
}

interface Props {
  label: string;
  hint?: ComponentChildren;
  /** Draws the control, with the attributes that tie it to its label and hint. */
  children(control: { id: string; 'aria-describedby': string | undefined }): ComponentChildren;
}

export function Field({ label, hint, children }: Props) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export const labelTexts = (labels: Record<string, string> = {}) =>
  Object.entries(labels).map(([key, value]) => `${key}=${value}`);

/** One `key=value` a line. A line without a value gives an empty one, which the server refuses by its name. */
export function labelsIn(text: string): Record<string, string> {
  const lines = text.split('\n').filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => line.split('=')).map(([key = '', ...value]) => [key.trim(), value.join('=').trim()]),
  );
}

export function LabelsField({ hint, labels }: { hint: string; labels?: Record<string, string> }) {
  return (
    <Field label="Labels" hint={`One key=value a line. ${hint}`}>
      {(control) => (
        <textarea
          {...control}
          class="mono"
          name="labels"
          rows={3}
          spellcheck={false}
          defaultValue={labelTexts(labels).join('\n')}
        />
      )}
    </Field>
  );
}
