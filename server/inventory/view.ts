// Records and sightings, put together as machines.
import type { Groups } from '../catalog/groups.js';
import { parseMac } from '../model/mac.js';
import { refusal } from './errors.js';
import { idOf, type MachineRecord, type Records } from './records.js';
import type { Capacity, Hardware, MachineDetails, MachineState, MachineSummary } from './schemas.js';
import { select } from './selection.js';
import type { Facts, Sighting, Sightings } from './sightings.js';
import { bootsOf, stepOf, timeText } from './timeline.js';

/** What the inventory's parts share. */
export interface Sources {
  groups: Groups;
  records: Records;
  sightings: Sightings;
}

interface Seen {
  /** Oldest first. */
  all: Sighting[];
  facts: Facts;
  sent: Record<string, string>;
  hardware: Hardware | undefined;
}

function seenOf({ sightings }: Sources, { macs }: MachineRecord): Seen {
  const all = macs.flatMap((mac) => sightings.get(mac) ?? []).sort((a, b) => a.lastSeen - b.lastSeen);
  return {
    all,
    facts: Object.assign({}, ...all.map(({ facts }) => facts)),
    sent: all.findLast(({ sent }) => sent)?.sent ?? {},
    hardware: all.findLast(({ hardware }) => hardware)?.hardware,
  };
}

/** The stored record of a MAC's machine, or the empty one of a machine that was only seen. */
export function recordOf({ records, sightings }: Sources, mac: string): MachineRecord | undefined {
  return records.byMac.get(mac)?.record ?? (sightings.get(mac) && { macs: [mac], touched: false });
}

/** By id, name or MAC. Throws an InventoryError. */
export function findRecord(sources: Sources, machine: string): MachineRecord {
  const mac = parseMac(machine);
  const record = mac ? recordOf(sources, mac) : sources.records.byName.get(machine.trim().toLowerCase())?.record;
  if (record) return record;
  const hint = 'Give its name or one of its MACs, as `firesteel machines list` shows them.';
  throw refusal('absent', `there is no machine "${machine.slice(0, 80)}"`, hint);
}

export function allRecords(sources: Sources): MachineRecord[] {
  const { machines, byMac } = sources.records;
  const strangers = Array.from(sources.sightings.macs()).filter((mac) => !byMac.has(mac));
  return [...machines.keys(), ...strangers].sort().flatMap((id) => recordOf(sources, id) ?? []);
}

/** Whether some group is about this very machine, whatever else that group asks of it. */
export function isNamed(sources: Sources, record: MachineRecord, { facts, sent } = seenOf(sources, record)): boolean {
  const { groups } = sources;
  const names = {
    uuid: facts.uuid,
    serial: facts.serial,
    hostname: record.labels?.hostname ?? sent.hostname,
    name: record.name,
    'machine.name': record.name,
  };
  return (
    record.macs.some((mac) => groups.names('mac', mac)) ||
    Object.entries(names).some(([key, value]) => value && groups.names(key, value))
  );
}

export function capacityOf(sources: Sources, record: MachineRecord, seen = seenOf(sources, record)): Capacity {
  const { cpus, memoryBytes, virtual, disks } = seen.hardware ?? {};
  const diskBytes = disks && Math.max(0, ...disks.map(({ bytes }) => bytes));
  return { architecture: seen.facts.architecture, cpus, memoryBytes, diskBytes, virtual, ...record.capacity };
}

function stateOf(sources: Sources, record: MachineRecord, seen: Seen): MachineState {
  if (record.armedAt) return 'armed';
  if (record.install) return record.install.state;
  if (sources.records.claimByMachine.has(idOf(record))) return 'claimed';
  if (isNamed(sources, record, seen)) return 'assigned';
  if (record.enrolled) return 'available';
  return record.touched ? 'registered' : 'discovered';
}

export function summaryOf(sources: Sources, record: MachineRecord, seen = seenOf(sources, record)): MachineSummary {
  const { macs, name, zone, labels = {}, enrolled = false, localBoot = 'auto', armedAt, install } = record;
  const id = idOf(record);
  const latest = seen.all.at(-1);
  const lastStep = latest?.steps.at(-1);
  const address = seen.all.findLast(({ address }) => address)?.address;
  const asking = { labels: new Map(Object.entries(seen.sent)).set('mac', id), address: address ?? '' };
  const { group } = select(sources.groups, sources.records, asking);
  const capacity = capacityOf(sources, record, seen);
  return {
    id,
    state: stateOf(sources, record, seen),
    macs,
    name,
    zone,
    labels,
    enrolled,
    localBoot,
    armedAt,
    install: install && {
      state: install.state,
      at: install.at,
      profile: install.profile,
      disk: install.disk,
      reason: install.reason,
    },
    claim: sources.records.claimByMachine.get(id)?.name,
    group: group?.id,
    profile: group?.profile,
    ...seen.facts,
    architecture: capacity.architecture,
    address,
    capacity,
    firstSeen: latest && timeText(Math.min(...seen.all.map(({ firstSeen }) => firstSeen))),
    lastSeen: latest && timeText(latest.lastSeen),
    lastStep: lastStep && stepOf(lastStep),
  };
}

export function detailsOf(sources: Sources, record: MachineRecord): MachineDetails {
  const seen = seenOf(sources, record);
  const steps = seen.all.flatMap(({ steps }) => steps).sort((a, b) => a.at - b.at);
  return { ...summaryOf(sources, record, seen), sent: seen.sent, hardware: seen.hardware, boots: bootsOf(steps) };
}
