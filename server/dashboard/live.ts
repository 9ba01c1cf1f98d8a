import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { AdminEvent, ClaimList, MachineList } from '../admin/machine-schemas.js';
import type { Claim, MachineSummary } from '../inventory/schemas.js';
import { type ApiError, asApiError, call, STATUS, send } from './api.js';

/** However fast events come, the page is drawn anew no more often than this. */
const REDRAW_MS = 200;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 4000;
/** The server's heartbeat comes every 15 s. */
const LONGEST_SILENCE_MS = 40_000;

export interface Fleet {
  machines: readonly MachineSummary[];
  claims: readonly Claim[];
  /** Goes up whenever the catalog may have changed. */
  catalogVersion: number;
}

export const Live = createContext<Fleet>({ machines: [], claims: [], catalogVersion: 0 });
export const useFleet = () => useContext(Live);

/** EventSource cannot send a token in a header, so the stream is read here. A heartbeat gives an empty batch. */
async function* eventBatches(signal: AbortSignal): AsyncGenerator<AdminEvent[]> {
  const { body } = await send('/events', { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = `${rest}${chunk.value}`.split('\n');
    rest = lines.pop() ?? '';
    yield lines.filter((line) => line.startsWith('data:')).map((line) => JSON.parse(line.slice('data:'.length)));
  }
}

interface Listeners {
  onFleet(fleet: Fleet): void;
  onLost(cause: ApiError): void;
}

/** Keeps a copy of the server's machines and claims, through lost connections, until the result is called. */
export function followFleet({ onFleet, onLost }: Listeners): () => void {
  let machines = new Map<string, MachineSummary>();
  let claims = new Map<string, Claim>();
  let catalogVersion = 0;
  let attempt = new AbortController();
  let retryMs = FIRST_RETRY_MS;
  let cancelRedraw: (() => void) | undefined;

  /** A timer that ends with the present connection. */
  function after(milliseconds: number, work: () => void): () => void {
    const { signal } = attempt;
    const timer = setTimeout(() => signal.aborted || work(), milliseconds);
    return () => clearTimeout(timer);
  }

  function publish(): void {
    cancelRedraw?.();
    cancelRedraw = undefined;
    onFleet({ machines: [...machines.values()], claims: [...claims.values()], catalogVersion });
  }

  /** Events wait in the stream meanwhile, so none is lost between the lists and the next event. */
  async function readAll(signal: AbortSignal): Promise<void> {
    const lists = await Promise.all([
      call<MachineList>('/machines', { signal }),
      call<ClaimList>('/claims', { signal }),
    ]);
    machines = new Map(lists[0].machines.map((machine) => [machine.id, machine]));
    claims = new Map(lists[1].claims.map((claim) => [claim.name, claim]));
    catalogVersion = Date.now();
    retryMs = FIRST_RETRY_MS;
    publish();
  }

  function apply(event: AdminEvent): void {
    if (event.type === 'machine') machines.set(event.machine.id, event.machine);
    else if (event.type === 'machine-removed') machines.delete(event.id);
    else if (event.type === 'claim') claims.set(event.claim.name, event.claim);
    else if (event.type === 'claim-removed') claims.delete(event.name);
    else catalogVersion += 1;
    cancelRedraw ??= after(REDRAW_MS, publish);
  }

  function disconnect(): void {
    attempt.abort();
    attempt = new AbortController();
  }

  function lose(thrown?: unknown): void {
    disconnect();
    const cause = asApiError(thrown);
    onLost(cause);
    if (cause.status !== STATUS.unauthorized) after(retryMs, connect);
    retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS);
  }

  async function connect(): Promise<void> {
    disconnect();
    // A browser has six connections to a host for all its tabs, so one that is out of sight gives its own up.
    if (document.hidden) return;
    const { signal } = attempt;
    let cancelWatchdog = after(LONGEST_SILENCE_MS, lose);
    try {
      for await (const events of eventBatches(signal)) {
        cancelWatchdog();
        cancelWatchdog = after(LONGEST_SILENCE_MS, lose);
        for (const event of events) {
          if (event.type === 'reset') await readAll(signal);
          else apply(event);
        }
      }
      lose();
    } catch (thrown) {
      if (!signal.aborted) lose(thrown);
    }
  }

  document.addEventListener('visibilitychange', connect);
  connect();
  return () => {
    document.removeEventListener('visibilitychange', connect);
    disconnect();
  };
}
