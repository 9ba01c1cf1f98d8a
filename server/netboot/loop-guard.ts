import { LRUCache } from 'lru-cache';
import type { BootFile } from './boot-file.js';

const MAX_REPLACEMENTS = 5;
const FORGET_AFTER_MS = 60_000;
const MAX_MACHINES = 10_000;

/**
 * Notices a machine that is given a full iPXE over and over, and each time comes back as a cut-down one: the file
 * that should be the full build is not. Retries share a transaction id, and count once.
 */
export function createLoopGuard() {
  const transactions = new LRUCache<string, Set<number>>({ max: MAX_MACHINES, ttl: FORGET_AFTER_MS });
  return {
    isLooping: (mac: string): boolean => (transactions.get(mac)?.size ?? 0) > MAX_REPLACEMENTS,
    answered(mac: string, xid: number, file: BootFile): void {
      if (file.kind === 'replacement') transactions.set(mac, (transactions.get(mac) ?? new Set<number>()).add(xid));
      else transactions.delete(mac);
    },
  };
}
