import { isDeepStrictEqual } from 'node:util';
import type { Catalog } from '../catalog/catalog.js';
import { attempt, Fault } from '../source/diagnostic.js';
import type { Change } from '../store/store.js';
import { InventoryError, refusal } from './errors.js';
import { titleOf } from './machines.js';
import { type ClaimRecord, deleteClaim, type KnownMachine, putClaim, putMachine, type Records } from './records.js';
import type { Capacity, Claim, NewClaim, Requirements } from './schemas.js';
import { groupOfClaim } from './selection.js';
import { capacityOf, isNamed, type Sources, summaryOf } from './view.js';

const GIB = 1024 ** 3;
const GB = 1000 ** 3;
/** The kernel and the firmware keep some memory, so a machine with 16 GiB reports a little less. */
const REPORTED_SHARE_OF_MEMORY = 0.95;

interface Candidate extends KnownMachine {
  capacity: Capacity;
}

/** One thing that a claim asks for. `holds` is undefined where the machine has not told. */
interface Test {
  wording: string;
  holds(machine: Candidate): boolean | undefined;
}

const rounded = (amount: number) => Number(amount.toFixed(1));

function testsOf({ labels = {}, architecture, minCpus, minMemoryBytes, minDiskBytes, virtual }: Requirements): Test[] {
  const tests: Test[] = Object.entries(labels).map(([key, value]) => ({
    wording: `the label ${key}=${value}`,
    holds: ({ given }) => given?.get(key) === value,
  }));
  const ask = <K extends keyof Capacity>(
    key: K,
    wording: string,
    fits: (has: NonNullable<Capacity[K]>, isStated: boolean) => boolean,
  ) =>
    tests.push({
      wording,
      holds: ({ record, capacity: { [key]: has } }) =>
        has === undefined ? undefined : fits(has, record.capacity?.[key] !== undefined),
    });
  if (architecture) ask('architecture', `the architecture ${architecture}`, (has) => has === architecture);
  if (minCpus) ask('cpus', `${minCpus} CPUs`, (has) => has >= minCpus);
  if (minMemoryBytes) {
    const wording = `${rounded(minMemoryBytes / GIB)} GiB of memory`;
    ask('memoryBytes', wording, (has, isStated) => has >= minMemoryBytes * (isStated ? 1 : REPORTED_SHARE_OF_MEMORY));
  }
  if (minDiskBytes) ask('diskBytes', `a disk of ${rounded(minDiskBytes / GB)} GB`, (has) => has >= minDiskBytes);
  if (virtual !== undefined) ask('virtual', `${virtual ? 'virtual' : 'physical'} hardware`, (has) => has === virtual);
  return tests;
}

/** A machine of unknown size might be the largest. Between equals, one with a blank disk comes first. */
function compareSizes(a: Candidate, b: Candidate): number {
  const by = (key: 'memoryBytes' | 'cpus' | 'diskBytes') =>
    (a.capacity[key] ?? Number.MAX_SAFE_INTEGER) - (b.capacity[key] ?? Number.MAX_SAFE_INTEGER);
  const used = ({ record }: Candidate) => Number(record.install !== undefined);
  return by('memoryBytes') || by('cpus') || by('diskBytes') || used(a) - used(b) || (a.id < b.id ? -1 : 1);
}

/** The machines that a claim may take, smallest first. */
function poolOf(sources: Sources): Candidate[] {
  const { machines, claimByMachine } = sources.records;
  if (sources.groups.couldNameAnyone) return [];
  return Array.from(machines.values())
    .filter(({ id, record }) => record.enrolled && !claimByMachine.has(id) && !isNamed(sources, record))
    .map((known) => ({ ...known, capacity: capacityOf(sources, known.record) }))
    .sort(compareSizes);
}

const inOrder = (claims: Iterable<ClaimRecord>) => Array.from(claims).sort((a, b) => a.place - b.place);

/** The claims that can be bound now, as they then are. Older ones choose first. */
function bindings(sources: Sources, claims: Iterable<ClaimRecord>): ClaimRecord[] {
  const pending = inOrder(claims).filter(({ machine }) => !machine);
  const pool = pending.length > 0 ? poolOf(sources) : [];
  return pending.flatMap((claim) => {
    const tests = testsOf(claim.requirements);
    const index = pool.findIndex((machine) => tests.every(({ holds }) => holds(machine)));
    const [machine] = index < 0 ? [] : pool.splice(index, 1);
    return machine ? { ...claim, machine: machine.id, boundAt: new Date().toISOString() } : [];
  });
}

export const bindPending = (sources: Sources): Change[] =>
  bindings(sources, sources.records.claims.values()).map(putClaim);

export function create(sources: Sources, catalog: Catalog, { name, profile, requirements = {} }: NewClaim): Change[] {
  const { claims, revision } = sources.records;
  const asked = { profile, requirements: JSON.parse(JSON.stringify(requirements)) };
  const present = claims.get(name);
  if (present) {
    if (isDeepStrictEqual(asked, { profile: present.profile, requirements: present.requirements })) return [];
    throw refusal('conflict', `there is another claim called ${name}`, 'Release it, or choose another name.');
  }
  const claim = { name, ...asked, createdAt: new Date().toISOString(), place: revision };
  const found = attempt(() => catalog.profiles.of(groupOfClaim(claim)));
  if (found instanceof Fault) throw new InventoryError('invalid', found.diagnostics);
  const bound = bindings(sources, [...claims.values(), claim]);
  return [...bound, ...(bound.some((each) => each.name === name) ? [] : [claim])].map(putClaim);
}

/** Throws an InventoryError. */
export function findClaim({ claims }: Records, name: string): ClaimRecord {
  const claim = claims.get(name);
  if (claim) return claim;
  throw refusal('absent', `there is no claim "${name.slice(0, 80)}"`, '`firesteel claims list` shows them.');
}

/** Leave to wipe the disk was given for this claim's profile, and does not pass to the next. */
export function release(records: Records, name: string): Change[] {
  const { record } = records.machines.get(findClaim(records, name).machine ?? '') ?? {};
  return [deleteClaim(name), ...(record?.armedAt ? [putMachine({ ...record, armedAt: undefined })] : [])];
}

function whyNoPool({ groups, records }: Sources): string {
  if (groups.couldNameAnyone) return 'a group file is broken, and it could name any machine';
  const enrolled = Array.from(records.machines.values()).filter(({ record }) => record.enrolled);
  if (enrolled.length === 0) return 'no machine is enrolled';
  const claimed = enrolled.filter(({ id }) => records.claimByMachine.has(id)).length;
  return `no machine is available: of ${enrolled.length} enrolled, ${claimed} claimed and ${enrolled.length - claimed} named by a group`;
}

function whyNoFit(requirements: Requirements, pool: readonly Candidate[]): string {
  const shortfalls = testsOf(requirements).flatMap(({ wording, holds }) => {
    const results = pool.map(holds);
    const [lacking, silent] = [false, undefined].map((result) => results.filter((each) => each === result).length);
    return [
      ...(lacking ? [`${lacking} without ${wording}`] : []),
      ...(silent ? [`${silent} not yet known to have ${wording}`] : []),
    ];
  });
  return `no available machine fits: of ${pool.length}, ${shortfalls.join(', ') || 'one is about to be bound'}`;
}

function whyNotBooting(sources: Sources, claim: ClaimRecord, { record }: KnownMachine): string | undefined {
  const { group, state } = summaryOf(sources, record);
  if (group !== groupOfClaim(claim).id) return `the group ${group} names this machine, and comes first`;
  const remedy = `To wipe it and boot this profile, run: firesteel machines reinstall ${titleOf(record)}`;
  if (state === 'failed') return `its install failed. ${remedy}`;
  const isOlder = state === 'installed' && (record.install?.at ?? '') < (claim.boundAt ?? '');
  return isOlder ? `it boots a system that was installed earlier. ${remedy}` : undefined;
}

export function describeClaims(sources: Sources, claims: Iterable<ClaimRecord>): Claim[] {
  let pool: Candidate[] | undefined;
  return inOrder(claims).map((claim) => {
    const { name, profile, requirements, createdAt, machine, boundAt } = claim;
    const fields = { name, profile, requirements, createdAt };
    const known = sources.records.machines.get(machine ?? '');
    if (known) {
      const reason = whyNotBooting(sources, claim, known);
      return { ...fields, state: 'bound', machine, machineName: known.record.name, boundAt, reason };
    }
    pool ??= poolOf(sources);
    return { ...fields, state: 'pending', reason: pool.length > 0 ? whyNoFit(requirements, pool) : whyNoPool(sources) };
  });
}
