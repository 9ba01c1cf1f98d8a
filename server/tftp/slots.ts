import { descriptorLimit } from './descriptors.js';

const DEFAULT_MAX_TRANSFERS = 4096;
/** A socket and a file, and one more left to the rest of the process. */
const DESCRIPTORS_PER_TRANSFER = 3;
/** An address may hold this many slots for each that is still free: three quarters of all, when it is alone. */
const HELD_PER_FREE = 3;

/** The cap on open transfers, lowered where Linux says that the process may not open enough files. */
export async function defaultMaxTransfers(): Promise<number> {
  return Math.min(DEFAULT_MAX_TRANSFERS, Math.floor((await descriptorLimit()) / DESCRIPTORS_PER_TRANSFER));
}

export interface Slots {
  /** False if the address may have no more. */
  take(address: string): boolean;
  release(address: string): void;
}

/** A fixed cap for each address would be too low for a NAT, or no protection. This one shrinks as the slots run out. */
export function createSlots(total: number): Slots {
  const held = new Map<string, number>();
  let free = total;
  return {
    take(address) {
      const count = held.get(address) ?? 0;
      if (count >= free * HELD_PER_FREE) return false;
      held.set(address, count + 1);
      free--;
      return true;
    },
    release(address) {
      const count = held.get(address) ?? 0;
      if (count > 1) held.set(address, count - 1);
      else held.delete(address);
      free++;
    },
  };
}
