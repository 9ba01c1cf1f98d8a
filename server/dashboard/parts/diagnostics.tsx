import type { ComponentChildren } from 'preact';
import type { Diagnostic } from '../../source/diagnostic.js';
import type { ApiError } from '../api.js';
import { editorFor } from '../route.js';
import type { Tone } from './blocks.js';
import { Icon } from './icon.js';

export const severityTone = ({ severity }: Diagnostic): Tone => (severity === 'error' ? 'bad' : 'warn');

/** `file:line:column`, as a link if the editor can open that file. */
export function Place({ diagnostic: { file = '', line, column } }: { diagnostic: Diagnostic }) {
  const text = [file, line, column].filter(Boolean).join(':');
  const address = editorFor(file, { line, column });
  return <code>{address ? <a href={address}>{text}</a> : text}</code>;
}

/** A hint puts a command between backticks. */
const withCode = (hint: string) =>
  hint.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code>{part}</code> : part));

interface Props {
  of: readonly Diagnostic[];
  place?(diagnostic: Diagnostic): ComponentChildren;
}

export function Diagnostics({ of, place = (diagnostic) => <Place diagnostic={diagnostic} /> }: Props) {
  return (
    <ul class="diagnostics">
      {of.map((diagnostic) => (
        <li class={severityTone(diagnostic)}>
          <Icon name={diagnostic.severity} />
          <div>
            <span class="unseen">{diagnostic.severity}: </span>
            <p>
              {diagnostic.file && <>{place(diagnostic)} </>}
              {diagnostic.message}
            </p>
            {diagnostic.hint && <p class="quiet">{withCode(diagnostic.hint)}</p>}
          </div>
        </li>
      ))}
    </ul>
  );
}

/** Why a request failed, if it did. */
export function Failure({ error }: { error: ApiError | undefined }) {
  return error ? (
    <div class="notice bad" role="alert">
      <Diagnostics of={error.diagnostics} />
    </div>
  ) : null;
}
