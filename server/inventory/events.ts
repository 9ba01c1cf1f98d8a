import { describeClaims } from './claims.js';
import { idOf } from './records.js';
import type { InventoryEvent } from './schemas.js';
import { allRecords, recordOf, type Sources, summaryOf } from './view.js';

const GATHER_MS = 100;

/** Gathers changes and tells subscribers of them. With no subscriber it does no work. */
export function createEvents(sources: () => Sources) {
  const listeners = new Set<(event: InventoryEvent) => void>();
  const [macs, claims] = [new Set<string>(), new Set<string>()];
  let isEveryMachine = false;
  let timer: NodeJS.Timeout | undefined;

  function gathered(from: Sources): InventoryEvent[] {
    const events: InventoryEvent[] = [];
    if (isEveryMachine) for (const record of allRecords(from)) macs.add(idOf(record));
    for (const mac of macs) {
      const record = recordOf(from, mac);
      // The loop comes to an id that is added here.
      if (record && idOf(record) !== mac) macs.add(idOf(record));
      if (!record || idOf(record) !== mac) events.push({ type: 'machine-removed', id: mac });
      else events.push({ type: 'machine', machine: summaryOf(from, record) });
      const claim = from.records.claimByMachine.get(mac);
      if (claim) claims.add(claim.name);
    }
    for (const name of claims) if (!from.records.claims.has(name)) events.push({ type: 'claim-removed', name });
    const present = Array.from(claims).flatMap((name) => from.records.claims.get(name) ?? []);
    return [...events, ...describeClaims(from, present).map((claim) => ({ type: 'claim' as const, claim }))];
  }

  function tell(): void {
    const events = gathered(sources());
    timer = undefined;
    isEveryMachine = false;
    macs.clear();
    claims.clear();
    for (const event of events) for (const listener of listeners) listener(event);
  }

  function tellSoon(): void {
    if (!timer) timer = setTimeout(tell, GATHER_MS).unref();
  }

  const noteIn = (changed: Set<string>) => (key: string) => {
    if (listeners.size === 0) return;
    changed.add(key);
    tellSoon();
  };

  return {
    machine: noteIn(macs),
    claim: noteIn(claims),
    everyMachine(): void {
      if (listeners.size === 0) return;
      isEveryMachine = true;
      tellSoon();
    },
    subscribe(listener: (event: InventoryEvent) => void): () => void {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
  };
}
