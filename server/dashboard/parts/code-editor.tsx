import type { TargetedKeyboardEvent } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Diagnostic } from '../../source/diagnostic.js';
import { severityTone } from './diagnostics.js';

/** Colouring costs an element for each word. Past this many characters, typing would lag for it. */
const LONGEST_COLOURED = 30_000;

const TOKEN =
  /(?<key>"(?:[^"\\]|\\.)*"(?=\s*:))|(?<text>"(?:[^"\\]|\\.)*"?)|(?<comment>\/\/.*|\/\*.*?\*\/)|(?<literal>[\w.+-]+)|[^"/\w]+|./g;

function coloured(line: string) {
  return Array.from(line.matchAll(TOKEN), ({ 0: token, groups = {} }) => {
    const kind = Object.keys(groups).find((name) => groups[name]);
    return kind ? <span class={`token-${kind}`}>{token}</span> : token;
  });
}

/** Enter keeps the indent. `execCommand` is the only way to insert text that Undo knows of. */
function keepIndent(event: TargetedKeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== 'Enter' || event.isComposing) return;
  const before = event.currentTarget.value.slice(0, event.currentTarget.selectionStart);
  const line = before.slice(before.lastIndexOf('\n') + 1);
  const indent = `${/^[ \t]*/.exec(line)?.[0]}${/[[{]$/.test(line) ? '  ' : ''}`;
  if (document.execCommand('insertText', false, `\n${indent}`)) event.preventDefault();
}

export interface Caret {
  line: number;
  column: number;
}

interface Props {
  label: string;
  text: string;
  diagnostics: readonly Diagnostic[];
  /** Each new object moves the caret and takes the focus. */
  caret: Caret | undefined;
  onInput(text: string): void;
}

/** A plain text area with see-through letters, laid over the same text in colour. Tab leaves it, as in any form. */
export function CodeEditor({ label, text, diagnostics, caret, onInput }: Props) {
  const area = useRef<HTMLTextAreaElement>(null);
  const picture = useRef<HTMLOListElement>(null);

  useEffect(() => {
    if (!caret || !area.current) return;
    const above = area.current.value.split('\n').slice(0, caret.line - 1);
    const offset = above.reduce((sum, line) => sum + line.length + 1, caret.column - 1);
    area.current.focus({ preventScroll: true });
    area.current.setSelectionRange(offset, offset);
    picture.current?.children[caret.line - 1]?.scrollIntoView({ block: 'center' });
  }, [caret]);

  const lines = text.split('\n').map((line, index) => {
    const here = diagnostics.filter((diagnostic) => diagnostic.line === index + 1);
    const worst = here.find(({ severity }) => severity === 'error') ?? here[0];
    return (
      <li class={worst && `marked ${severityTone(worst)}`} data-message={worst?.message}>
        <span>{text.length > LONGEST_COLOURED ? line : coloured(line)}</span>
      </li>
    );
  });

  return (
    <div class="code-editor mono">
      <div>
        <ol ref={picture} aria-hidden="true">
          {lines}
        </ol>
        <textarea
          ref={area}
          aria-label={label}
          aria-invalid={diagnostics.some(({ severity }) => severity === 'error')}
          value={text}
          wrap="off"
          spellcheck={false}
          autocapitalize="off"
          autocomplete="off"
          onKeyDown={keepIndent}
          onInput={(event) => onInput(event.currentTarget.value)}
        />
      </div>
    </div>
  );
}
