import type { Writable } from 'node:stream';
import type { OpenAsset } from './folder.js';
import type { Pacer } from './pacer.js';

/** Large reads are what makes a transfer fast; there are few such buffers, so that slow clients cannot fill memory. */
const LARGE_BYTES = 1024 * 1024;
const LARGE_BUFFERS = 48;
const SMALL_BYTES = 64 * 1024;

export type SendOutcome = 'sent' | 'abandoned' | 'stalled' | 'truncated' | 'rewritten';

export type FileSender = (
  asset: OpenAsset,
  range: { start: number; length: number },
  destination: Writable,
) => Promise<{ outcome: SendOutcome; bytes: number }>;

/** Copies files to clients through buffers that are used again. A transfer holds one buffer at a time. */
export function createFileSender(options: { stallMs: number; pace?: Pacer['pace'] }): FileSender {
  const { stallMs, pace = (send) => send() } = options;
  const spare: Buffer[] = [];
  let made = 0;

  function borrow(): Buffer | undefined {
    if (spare.length || made === LARGE_BUFFERS) return spare.pop();
    made++;
    return Buffer.allocUnsafeSlow(LARGE_BYTES);
  }

  return async ({ handle, wasRewritten }, { start, length }, destination) => {
    let bytes = 0;
    let small: Buffer | undefined;
    let ending: SendOutcome | undefined;
    let wake = (): void => {};
    const stop = (outcome: SendOutcome): void => {
      ending ??= outcome;
      destination.destroy();
      wake();
    };
    const onClose = () => stop('abandoned');
    const stall = setTimeout(stop, stallMs, 'stalled');
    destination.once('close', onClose);
    if (destination.destroyed) onClose();

    try {
      while (bytes < length && !ending) {
        const large = borrow();
        if (!large) small ??= Buffer.allocUnsafeSlow(SMALL_BYTES);
        const buffer = (large ?? small) as Buffer;
        try {
          const { bytesRead } = await handle.read(buffer, 0, Math.min(buffer.length, length - bytes), start + bytes);
          if (!bytesRead) stop('truncated');
          // Without its last bytes, no client takes a mix of two versions for a whole file.
          else if (bytes + bytesRead === length && (await wasRewritten())) stop('rewritten');
          if (ending) break;
          await new Promise<void>((resolve) => {
            wake = resolve;
            pace(() => {
              if (ending) return;
              // A response that is not corked puts its write off to the next tick, where the pacer could not time it.
              destination.cork();
              destination.write(buffer.subarray(0, bytesRead), (failure) => (failure ? onClose() : resolve()));
              destination.uncork();
            });
          });
          if (!ending) bytes += bytesRead;
          stall.refresh();
        } finally {
          if (large) spare.push(large);
        }
      }
      return { outcome: bytes === length ? 'sent' : (ending ?? 'abandoned'), bytes };
    } finally {
      clearTimeout(stall);
      destination.off('close', onClose);
    }
  };
}
