import type { TargetedKeyboardEvent } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { Icon } from './icon.js';

/** What a search looks through: lower case, each part between line breaks. */
export const searchable = (parts: readonly (string | undefined)[]) => `\n${parts.join('\n')}\n`.toLowerCase();

/** Every word must be found. `key=value` must be found whole, so that rack=1 leaves out rack=12. */
export function matcher(search: string): (text: string) => boolean {
  const words = (search.toLowerCase().match(/(?:"[^"]*"?|[^\s"])+/g) ?? []).map((word) => {
    const bare = word.replaceAll('"', '');
    return /.=./.test(bare) ? `\n${bare}\n` : bare;
  });
  return (text) => words.every((word) => text.includes(word));
}

interface Props {
  label: string;
  placeholder: string;
  value: string;
  onInput(value: string): void;
}

/** `/` comes here from anywhere but a field, and the down arrow goes on to the table of the same list. */
export function Search({ label, placeholder, value, onInput }: Props) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const jump = (event: KeyboardEvent) => {
      if (event.key !== '/' || document.activeElement?.closest('input, textarea, select, dialog')) return;
      event.preventDefault();
      input.current?.focus();
      input.current?.select();
    };
    addEventListener('keydown', jump);
    return () => removeEventListener('keydown', jump);
  }, []);
  const onKeyDown = (event: TargetedKeyboardEvent<HTMLInputElement>) => {
    if (event.key !== 'ArrowDown' && event.key !== 'Enter') return;
    event.preventDefault();
    event.currentTarget.closest('.index')?.querySelector('table')?.focus({ preventScroll: true });
  };
  return (
    <search class="search push">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={placeholder}
        value={value}
        spellcheck={false}
        autocomplete="off"
        onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <kbd>/</kbd>
    </search>
  );
}
