import type { Sighting } from './sightings.js';
import { type Entry, MAX_STEPS } from './timeline.js';

/** What two replicas have seen of one MAC. A boot may take each of its steps at another. */
export function mergeSightings(own: Sighting, other: Sighting): Sighting {
  const [older, newer] = other.lastSeen > own.lastSeen ? [own, other] : [other, own];
  const steps = new Map<string, Entry>();
  for (const entry of [...own.steps, ...other.steps]) {
    const key = `${entry.at} ${entry.step} ${entry.outcome} ${entry.detail}`;
    if (entry.count > (steps.get(key)?.count ?? 0)) steps.set(key, entry);
  }
  return {
    firstSeen: Math.min(own.firstSeen, other.firstSeen),
    lastSeen: newer.lastSeen,
    address: newer.address || older.address,
    facts: { ...older.facts, ...newer.facts },
    sent: newer.sent ?? older.sent,
    hardware: newer.hardware ?? older.hardware,
    steps: Array.from(steps.values())
      .sort((a, b) => a.at - b.at)
      .slice(-MAX_STEPS),
  };
}
