import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';

interface Props {
  label: ComponentChildren;
  isPrimary?: boolean;
  children(close: () => void): ComponentChildren;
}

/** A button that opens a dialog. */
export function Ask({ label, isPrimary, children }: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button
        type="button"
        class={`button ${isPrimary ? 'primary' : ''}`}
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
      >
        {label}
      </button>
      {isOpen && children(() => setOpen(false))}
    </>
  );
}
