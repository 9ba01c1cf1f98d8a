/** npm passes Ctrl-C on, so one press may arrive twice. */
const SAME_PRESS_MS = 500;

/** Resolves at the first SIGINT or SIGTERM. A later one ends the process at once. */
export function stopSignal(): Promise<void> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    // The listeners stay: a library that finds itself the only listener raises the signal again.
    for (const signal of ['SIGINT', 'SIGTERM']) {
      process.on(signal, () => {
        firstAt ??= performance.now();
        if (performance.now() - firstAt > SAME_PRESS_MS) process.exit(0);
        resolve();
      });
    }
  });
}
