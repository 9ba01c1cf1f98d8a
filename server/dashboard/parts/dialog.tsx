import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { useAction } from '../requests.js';
import { Failure } from './diagnostics.js';
import { type Entered, submitted } from './form.js';

interface ModalProps {
  label: string;
  /** Without it, Escape does not close the dialog. */
  onClose?(): void;
  children: ComponentChildren;
}

/** The browser keeps the focus inside, and gives it back to where it was. */
export function Modal({ label, onClose, children }: ModalProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  const onCancel = (event: Event) => {
    event.preventDefault();
    onClose?.();
  };
  return (
    <dialog ref={dialog} aria-label={label} onCancel={onCancel}>
      {children}
    </dialog>
  );
}

interface Props {
  title: string;
  verb: string;
  dismissal?: string;
  isDangerous?: boolean;
  /** False while the dialog cannot yet say what would happen. */
  isReady?: boolean;
  /** If it fails, the dialog stays and says why. */
  onConfirm(entered: Entered): unknown;
  onClose(): void;
  children: ComponentChildren;
}

/** With no field to fill, the focus starts on the button that changes nothing. */
export function Dialog({
  title,
  verb,
  dismissal = 'Cancel',
  isDangerous,
  isReady = true,
  onConfirm,
  onClose,
  children,
}: Props) {
  const { run, isBusy, error } = useAction();
  const confirm = async (entered: Entered) => {
    await onConfirm(entered);
    onClose();
  };
  return (
    <Modal label={title} onClose={onClose}>
      <form class="stack" onSubmit={submitted((entered) => run(() => confirm(entered)))}>
        <h2>{title}</h2>
        {children}
        <Failure error={error} />
        <footer class="row">
          <button type="button" class="button" onClick={onClose}>
            {dismissal}
          </button>
          <button
            type="submit"
            class={`button ${isDangerous ? 'danger' : 'primary'}`}
            disabled={!isReady}
            aria-disabled={isBusy}
          >
            {verb}
          </button>
        </footer>
      </form>
    </Modal>
  );
}
