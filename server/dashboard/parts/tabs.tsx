import type { ComponentChildren, TargetedKeyboardEvent } from 'preact';

interface Props {
  label: string;
  /** The id of the element that shows what is chosen. */
  panel: string;
  tabs: readonly { key: string; title: ComponentChildren }[];
  chosen: string;
  onChoose(key: string): void;
}

const MOVES = new Map([
  ['ArrowLeft', -1],
  ['ArrowRight', 1],
]);

export function Tabs({ label, panel, tabs, chosen, onChoose }: Props) {
  const onKeyDown = (event: TargetedKeyboardEvent<HTMLDivElement>) => {
    const move = MOVES.get(event.key);
    if (!move) return;
    const index = (tabs.findIndex(({ key }) => key === chosen) + move + tabs.length) % tabs.length;
    const tab = event.currentTarget.querySelectorAll('button')[index];
    tab?.focus();
    tab?.click();
  };
  return (
    <div class="tabs push" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
      {tabs.map(({ key, title }) => (
        <button
          key={key}
          type="button"
          role="tab"
          aria-selected={key === chosen}
          aria-controls={panel}
          tabIndex={key === chosen ? 0 : -1}
          onClick={() => onChoose(key)}
        >
          {title}
        </button>
      ))}
    </div>
  );
}
