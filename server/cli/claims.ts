import { connectAdmin } from '../app/admin-client.js';
import type { Claim, Requirements } from '../inventory/schemas.js';
import { printable } from '../source/diagnostic.js';
import type { CapacityFlags, ClientFlags } from './admin-flags.js';
import { roundedSize } from './machines-sizes.js';
import { ageOf, pairsOf, titleOf } from './machines-text.js';
import { printJson } from './output.js';
import { printTable } from './table.js';

type CreateFlags = ClientFlags &
  CapacityFlags & {
    profile: string;
    label?: Record<string, string>;
    minCpus?: number;
    minMemory?: number;
    minDisk?: number;
  };

function needsOf({ labels = {}, architecture, minCpus, minMemoryBytes, minDiskBytes, virtual }: Requirements): string {
  const needs = [
    ...pairsOf(labels),
    architecture,
    minCpus && `${minCpus} CPUs`,
    minMemoryBytes && `${roundedSize(minMemoryBytes, 'memory')} memory`,
    minDiskBytes && `${roundedSize(minDiskBytes, 'disk')} disk`,
    virtual !== undefined && (virtual ? 'virtual' : 'physical'),
  ];
  return needs.filter(Boolean).join(', ');
}

const machineOf = ({ machine, machineName }: Claim) => machine && titleOf({ id: machine, name: machineName });

export async function createClaim(name: string, flags: CreateFlags): Promise<void> {
  const requirements: Requirements = {
    labels: flags.label,
    architecture: flags.arch,
    minCpus: flags.minCpus,
    minMemoryBytes: flags.minMemory,
    minDiskBytes: flags.minDisk,
    virtual: flags.virtual ?? (flags.physical && false),
  };
  const claim = await connectAdmin(flags).claims.create({ name, profile: flags.profile, requirements });
  if (flags.json) return printJson(claim);
  const state = claim.machine ? `bound to ${machineOf(claim)}` : claim.state;
  console.log(printable(`${claim.name} is ${state}${claim.reason ? `: ${claim.reason}` : '.'}`));
}

export async function listClaims(flags: ClientFlags): Promise<void> {
  const claims = await connectAdmin(flags).claims.list();
  if (flags.json) return printJson(claims);
  if (claims.length === 0) return console.error('No claims yet.');
  printTable(claims, {
    NAME: ({ name }) => name,
    STATE: ({ state }) => state,
    PROFILE: ({ profile }) => profile,
    MACHINE: machineOf,
    NEEDS: ({ requirements }) => needsOf(requirements),
    CREATED: ({ createdAt }) => ageOf(createdAt),
    REASON: ({ reason }) => reason,
  });
}

export async function releaseClaim(name: string, flags: ClientFlags): Promise<void> {
  const { claims } = connectAdmin(flags);
  const claim = await claims.get(name);
  await claims.release(name);
  if (flags.json) return printJson(claim);
  console.log(
    printable(`${claim.name} is released${claim.machine ? `, and no longer holds ${machineOf(claim)}` : ''}.`),
  );
}
