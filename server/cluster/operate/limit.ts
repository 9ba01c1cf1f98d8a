/** Runs at most `most` jobs at once, the rest in the order in which they came, or first if urgent. */
export function createLimit(most: number): <T>(job: () => Promise<T>, urgent?: boolean) => Promise<T> {
  const waiting: (() => void)[] = [];
  let running = 0;
  return async (job, urgent) => {
    if (running < most) running++;
    else await new Promise<void>((start) => (urgent ? waiting.unshift(start) : waiting.push(start)));
    try {
      return await job();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else running--;
    }
  };
}
