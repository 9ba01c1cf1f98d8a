// Machines, as people read them.
import type { Boot, Hardware, MachineDetails, MachineSummary, Step } from '../inventory/schemas.js';
import { roundedSize } from './machines-sizes.js';
import { alignedLines } from './table.js';

const AGES = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

export function ageOf(time: string | undefined): string | undefined {
  if (!time) return undefined;
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, length] = AGES.find(([, length]) => seconds >= length) ?? [];
  return length ? `${Math.floor(seconds / length)}${unit} ago` : 'now';
}

export const clockOf = (time: string) => new Date(time).toTimeString().slice(0, 'hh:mm:ss'.length);
const whenOf = (time: string | undefined) => time && `${time.replace(/\.\d+/, '')} (${ageOf(time)})`;
const listOf = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(', ');

export const titleOf = ({ id, name }: Pick<MachineSummary, 'id' | 'name'>) => (name ? `${name} (${id})` : id);
export const pairsOf = (labels: Record<string, string>) =>
  Object.entries(labels).map(([key, value]) => `${key}=${value}`);

export function stepText({ detail, group, profile, count }: Step): string {
  return listOf(detail, group && `group ${group}`, profile && `profile ${profile}`, count > 1 && `${count} times`);
}

function bootLines({ startedAt, outcome, steps }: Boot): string[] {
  const rows = steps.map((step) => ['', clockOf(step.at), step.step, step.outcome, stepText(step)]);
  return ['', `boot at ${whenOf(startedAt)}: ${outcome}`, ...alignedLines(rows)];
}

function deviceRows({ disks, nics }: Hardware): string[][] {
  return [
    ...disks.map(({ name, bytes, rotational, model, link }) => [
      'disk',
      listOf(name, roundedSize(bytes, 'disk'), rotational && 'rotational', model, link),
    ]),
    ...nics.map(({ name, mac }) => ['nic', `${name}, ${mac}`]),
  ];
}

export function machineText(machine: MachineDetails): string {
  const { capacity, hardware, install, armedAt } = machine;
  const facts = {
    name: machine.name,
    mac: machine.macs.join(' '),
    state: machine.state,
    enrolled: machine.enrolled ? 'yes' : 'no',
    zone: machine.zone,
    labels: pairsOf(machine.labels).join(' '),
    claim: machine.claim,
    group: machine.group,
    profile: machine.profile,
    install:
      install && listOf(install.state, `${install.profile} on ${install.disk}`, whenOf(install.at), install.reason),
    armed: armedAt && `its next install wipes the disk, since ${whenOf(armedAt)}`,
    'local boot': machine.localBoot,
    address: machine.address,
    vendor: listOf(machine.vendor, hardware?.product),
    serial: machine.serial,
    uuid: machine.uuid,
    platform: listOf(
      capacity.architecture ?? machine.architecture,
      machine.firmware,
      capacity.virtual !== undefined && (capacity.virtual ? 'virtual' : 'physical'),
    ),
    cpus: listOf(capacity.cpus?.toString(), hardware?.cpuModel),
    memory: capacity.memoryBytes && roundedSize(capacity.memoryBytes, 'memory'),
    'disk size': capacity.diskBytes && roundedSize(capacity.diskBytes, 'disk'),
    'first seen': whenOf(machine.firstSeen),
    'last seen': whenOf(machine.lastSeen) ?? 'never',
  };
  const rows = Object.entries(facts).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return [
    ...alignedLines([...rows, ...(hardware ? deviceRows(hardware) : [])]),
    ...machine.boots.flatMap(bootLines),
  ].join('\n');
}
