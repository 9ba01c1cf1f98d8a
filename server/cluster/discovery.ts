import type { Claim, MachineDetails } from '../inventory/schemas.js';

export type KnownMachine = Pick<
  MachineDetails,
  'id' | 'macs' | 'name' | 'zone' | 'labels' | 'address' | 'architecture' | 'hardware'
>;

/** What the inventory knows, as plain data. */
export interface Discovery {
  machines: readonly KnownMachine[];
  claims: readonly Claim[];
}

export const NOTHING_DISCOVERED: Discovery = { machines: [], claims: [] };

export function machinesByMac({ machines }: Discovery): Map<string, KnownMachine> {
  return new Map(machines.flatMap((machine) => machine.macs.map((mac) => [mac, machine] as const)));
}
