import type { ServerResponse } from 'node:http';

/** A larger batch would leave a peer idle while it is being made. */
const BATCH = 32;

export const TEXT = 'text/plain; charset=utf-8';

export function send(response: ServerResponse, status: number, type: string, body: string | Buffer): void {
  const bytes = Buffer.byteLength(body);
  response.writeHead(status, ['Content-Type', type, 'Content-Length', String(bytes)]);
  // `end(body)` would add an empty second chunk, and so take the socket's slower path for several.
  response.cork();
  response.write(body, bytes === body.length ? 'latin1' : 'utf8');
  response.uncork();
  response.end();
}

export function sendText(response: ServerResponse, status: number, text: string): void {
  send(response, status, TEXT, `${text}\n`);
}

/**
 * Runs the jobs of one turn of the event loop back to back at its end. Under load, doing one kind of work for all
 * requests before the next kind keeps the CPU's caches warm, and lets one wake-up of a peer serve many responses.
 */
export function createBatch(): (job: () => void) => void {
  let jobs: (() => void)[] = [];
  function run(): void {
    const due = jobs;
    jobs = [];
    for (const job of due) job();
  }
  return (job) => {
    const waiting = jobs.push(job);
    if (waiting === 1) setImmediate(run);
    else if (waiting === BATCH) run();
  };
}
