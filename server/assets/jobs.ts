const MAX_PAUSE_MS = 10 * 60_000;

/** Work that runs once however many ask, and rests after a failure, so that looping machines spare the source. */
export interface Jobs {
  /** Joins the running job of that name. During a pause, fails as the last try did. */
  run(name: string, work: () => Promise<void>): Promise<void>;
  settled(): Promise<void>;
}

export function createJobs(options: { firstPauseMs: number; onFailure: (thrown: unknown) => unknown }): Jobs {
  const running = new Map<string, Promise<void>>();
  const failed = new Map<string, { reason: unknown; pauseMs: number; until: number }>();

  async function attempt(name: string, work: () => Promise<void>): Promise<void> {
    try {
      await work();
      failed.delete(name);
    } catch (thrown) {
      const reason = options.onFailure(thrown);
      const earlier = failed.get(name);
      const pauseMs = earlier ? Math.min(earlier.pauseMs * 2, MAX_PAUSE_MS) : options.firstPauseMs;
      failed.set(name, { reason, pauseMs, until: performance.now() + pauseMs });
      throw reason;
    }
  }

  return {
    run(name, work) {
      const failure = failed.get(name);
      if (failure && performance.now() < failure.until) return Promise.reject(failure.reason);
      const job = running.get(name) ?? attempt(name, work).finally(() => running.delete(name));
      running.set(name, job);
      return job;
    },
    async settled() {
      while (running.size) await Promise.allSettled(running.values());
    },
  };
}
