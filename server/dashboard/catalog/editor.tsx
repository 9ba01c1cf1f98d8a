import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { Diagnostic } from '../../source/diagnostic.js';
import { STATUS, send } from '../api.js';
import { Ask } from '../parts/ask.js';
import { Badge, Empty, Notice } from '../parts/blocks.js';
import { type Caret, CodeEditor } from '../parts/code-editor.js';
import { Detail } from '../parts/detail.js';
import { Diagnostics, Failure, Place } from '../parts/diagnostics.js';
import { Dialog } from '../parts/dialog.js';
import { Icon } from '../parts/icon.js';
import { Listing } from '../parts/listing.js';
import { useAction } from '../requests.js';
import { go, href, useUnsaved } from '../route.js';
import { type Kind, shownText, useCheck, useDraft, type Version } from './draft.js';

interface ConflictProps {
  rival: Version;
  mine: string;
  wasRefused: boolean;
  onAdopt(): void;
  onReplace(): Promise<void>;
}

/** Their version is replaced only by someone who has it before their eyes, and only if it is still the newest. */
function Conflict({ rival, mine, wasRefused, onAdopt, onReplace }: ConflictProps) {
  const own = new Set(mine.split('\n'));
  const theirs = shownText(rival)?.trimEnd().split('\n');
  return (
    <Notice tone={wasRefused ? 'bad' : 'warn'} role="alert">
      <p>
        <strong>
          {wasRefused && 'Not saved. '}Someone else has {rival ? 'saved' : 'removed'} this file since you opened it.
        </strong>{' '}
        {theirs && 'Theirs is below, with the lines marked that yours lacks.'}
      </p>
      {theirs && <Listing>{theirs.map((line) => (own.has(line) ? `${line}\n` : <mark>{`${line}\n`}</mark>))}</Listing>}
      <div class="row">
        <Ask label="Drop my changes">
          {(close) => (
            <Dialog title="Drop your changes?" verb="Drop them" isDangerous onConfirm={onAdopt} onClose={close}>
              <p>The text in the editor is not saved, and will be lost.</p>
            </Dialog>
          )}
        </Ask>
        <Ask label={rival ? 'Replace theirs with mine' : 'Save mine anew'}>
          {(close) => <ReplaceDialog onReplace={onReplace} onClose={close} />}
        </Ask>
      </div>
    </Notice>
  );
}

/** Keeps the action that it opened with, so that a version saved behind the dialog is not replaced unseen. */
function ReplaceDialog({ onReplace, onClose }: { onReplace(): Promise<void>; onClose(): void }) {
  const [replace] = useState(() => onReplace);
  return (
    <Dialog title="Undo their change?" verb="Save mine" isDangerous onConfirm={replace} onClose={onClose}>
      <p>The file will hold your text, and nothing else of theirs.</p>
    </Dialog>
  );
}

export function Editor({ kind, id, query }: { kind: Kind; id: string; query: URLSearchParams }) {
  const section = `${kind}s`;
  const { path, draft, error, isChanged, rival, edit, adopt, save } = useDraft(kind, id);
  const isAbsent = draft?.base === null && !isChanged && !query.has('new');
  const check = useCheck(path, isAbsent ? undefined : draft?.text);
  const saving = useAction();
  const unsaved = useUnsaved(isChanged);
  const [caret, setCaret] = useState<Caret>();
  const moveTo = ({ line = 1, column = 1 }: Partial<Caret>) => setCaret({ line, column });

  useLayoutEffect(() => {
    if (query.has('line') || query.has('new'))
      moveTo({ line: Number(query.get('line')) || 1, column: Number(query.get('column')) || 1 });
  }, [query]);

  const isRefusedText = check.value?.text === draft?.text && check.value?.savable === false;
  const canSave = draft !== undefined && (isChanged || !draft.base) && !isAbsent && !isRefusedText;
  const saveOwn = () => canSave && saving.run(() => save(draft.base));
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.key !== 's' || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      if (!document.querySelector('dialog')) saveOwn();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  });
  useEffect(saving.forget, [draft]);

  if (!draft || isAbsent) {
    return (
      <Detail section={section} title={id}>
        <Failure error={error} />
        {isAbsent && (
          <Empty icon="file" title={`No such ${kind}`}>
            <a class="button" href={href(section, id, { new: 1 })}>
              Make it
            </a>
          </Empty>
        )}
      </Detail>
    );
  }

  const { base, text } = draft;
  const { diagnostics = [], file = base?.file } = check.value ?? {};
  const remove = async () => {
    await send(path, { method: 'DELETE', headers: { 'If-Match': base?.etag ?? '' } });
    unsaved.current = false;
    go(href(section));
  };
  const place = (diagnostic: Diagnostic) =>
    diagnostic.file === file ? (
      <button type="button" class="link" onClick={() => moveTo(diagnostic)}>
        Line {diagnostic.line ?? 1}:
      </button>
    ) : (
      <Place diagnostic={diagnostic} />
    );
  const wasRefused = saving.error?.status === STATUS.preconditionFailed;
  const actions = (
    <>
      {base && (
        <>
          <a
            class="button"
            href={href('machines', undefined, { search: `${kind}=${id.includes(' ') ? `"${id}"` : id}` })}
          >
            Its machines
          </a>
          <Ask label="Delete">
            {(close) => (
              <Dialog title={`Delete ${base.file}?`} verb="Delete" isDangerous onConfirm={remove} onClose={close}>
                <p>
                  {kind === 'group'
                    ? 'Its machines go to the next group that matches them, if there is one.'
                    : 'The machines of any group or claim that names it wait until it is back.'}
                </p>
              </Dialog>
            )}
          </Ask>
        </>
      )}
      <button
        type="button"
        class="button primary"
        aria-disabled={!canSave}
        aria-keyshortcuts="Control+S Meta+S"
        onClick={saveOwn}
      >
        Save
      </button>
    </>
  );
  const badge = (
    <span role="status">
      {isChanged || !base ? <Badge tone="warn">Unsaved</Badge> : <Badge tone="plain">Saved</Badge>}
    </span>
  );

  return (
    <Detail section={section} title={id} badge={badge} actions={actions}>
      {rival === undefined ? (
        <Failure error={saving.error} />
      ) : (
        <Conflict
          rival={rival}
          mine={text}
          wasRefused={wasRefused}
          onAdopt={() => adopt(rival)}
          onReplace={() => save(rival)}
        />
      )}
      <CodeEditor
        label={`Text of the ${kind}`}
        text={text}
        diagnostics={diagnostics.filter((diagnostic) => diagnostic.file === file)}
        caret={caret}
        onInput={edit}
      />
      <section class="card verdict" aria-label="Problems in this file" aria-live="polite">
        {check.error ? (
          <Diagnostics of={check.error.diagnostics} />
        ) : diagnostics.length > 0 ? (
          <Diagnostics of={diagnostics} place={place} />
        ) : (
          check.value && (
            <p class="row good toned">
              <Icon name="check" /> No problems
            </p>
          )
        )}
      </section>
    </Detail>
  );
}
