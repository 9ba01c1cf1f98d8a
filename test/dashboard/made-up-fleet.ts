// A data directory and state for a fleet that never was, for the dashboard's picture and its timings.
import { join } from 'node:path';
import { FORMAT, putMachine } from '../../server/inventory/records.js';
import { openFileStore } from '../../server/store/file-store.js';
import { newSshKey, writeFiles } from '../support/data.js';

const GIB = 2 ** 30;
const MINUTE = 60_000;
const RACK = 12;
const DISK = '/dev/nvme0n1';

const hex = (n, digits) => (Math.imul(n + 1, 0x9e3779b1) >>> 0).toString(16).padStart(8, '0').slice(-digits);
export const fleetMac = (n) => `52:54:00:${hex(n, 6).match(/../g).join(':')}`;

const os = { name: 'flatcar', channel: 'stable', version: '4593.2.5' };
const keys = [newSshKey('ops')];
const IMAGES = ['pxe.vmlinuz', 'pxe_image.cpio.gz', 'image.bin.bz2', 'image.bin.bz2.sig'];
const FILES = {
  ...Object.fromEntries(IMAGES.map((name) => [`assets/flatcar/${os.version}/flatcar_production_${name}`, name])),
  'profiles/flatcar-worker.json': { os, install: { disk: DISK }, ssh_authorized_keys: keys },
  'profiles/flatcar-storage.json': { os, install: { disk: DISK }, ssh_authorized_keys: keys },
  'profiles/flatcar-live.json': { os, boot: { args: ['console=ttyS0'] }, ssh_authorized_keys: keys },
  'groups/workers.json': { profile: 'flatcar-worker', selector: { role: 'worker', zone: 'hall-1' } },
  'groups/storage.json': { profile: 'flatcar-storage', selector: { role: 'storage', zone: 'hall-1' } },
  'groups/burn-in.json': { profile: 'flatcar-live', selector: { role: 'worker', rack: 'z9' } },
};

const KINDS =
  'installed installed installed installing installed failed installed armed available installed available discovered'.split(
    ' ',
  );

function stepsOf(kind, start) {
  const match = { group: 'workers', profile: 'flatcar-worker', selector: 'role=worker,zone=hall-1' };
  const steps = [
    [0, 'offer', 'ok', 'ipxe.efi'],
    [0.4, 'loader', 'ok', 'ipxe.efi'],
    [4.1, 'script', 'ok', 'flatcar stable 4593.2.5, to install it', match],
    [4.3, 'kernel', 'ok', 'flatcar/4593.2.5/flatcar_production_pxe.vmlinuz'],
    [31, 'ignition', 'ok', "the installer's config", match],
    [44, 'install', 'ok', `to ${DISK}, if that is blank`],
    kind === 'failed' ? [47, 'failed', 'failed', `${DISK} is not blank`] : [118, 'done', 'ok', `installed to ${DISK}`],
  ];
  const unmatched = [...steps.slice(0, 2), [4.1, 'script', 'absent', 'no group matches']];
  const shown = { discovered: unmatched, available: unmatched, installing: steps.slice(0, -1) }[kind] ?? steps;
  return shown.map(([seconds, step, outcome, detail, more]) => {
    const at = start + seconds * 1000;
    return { step, outcome, detail, ...more, at, lastAt: at, count: 1 };
  });
}

function changesFor(n) {
  const [mac, kind] = [fleetMac(n), KINDS[n % KINDS.length]];
  const start = Date.now() - (kind === 'installing' ? 1 : 3 + ((n * 37) % 200)) * MINUTE;
  const steps = [...(kind === 'installed' ? stepsOf('failed', start - 190 * MINUTE) : []), ...stepsOf(kind, start)];
  const at = new Date(steps.at(-1).at).toISOString();
  const serial = `SN${hex(n, 8).toUpperCase()}`;
  const uuid = `${hex(n + 7, 8)}-${hex(n, 4)}-4${hex(n + 1, 3)}-a${hex(n + 2, 3)}-${hex(n + 3, 6)}${hex(n + 4, 6)}`;
  const hardware = {
    cpus: n % 3 ? 32 : 64,
    cpuModel: 'AMD EPYC 9354',
    memoryBytes: (n % 3 ? 256 : 512) * GIB,
    virtual: false,
    product: 'RS-120',
    disks: ['nvme0n1', 'nvme1n1'].map((name, index) => ({ name, bytes: index ? 3840e9 : 960e9, rotational: false })),
    nics: [{ name: 'eno1', mac }],
  };
  const sighting = {
    format: FORMAT,
    firstSeen: steps[0].at,
    lastSeen: steps.at(-1).at,
    address: `10.20.${Math.floor(n / 200)}.${(n % 200) + 11}`,
    facts: { serial, uuid, vendor: 'Example Systems', firmware: 'uefi', architecture: 'x86_64' },
    sent: { serial, arch: 'x86_64' },
    hardware: kind === 'discovered' ? undefined : hardware,
    steps,
  };
  const seen = { key: `sightings/${mac}`, value: sighting };
  if (kind === 'discovered') return [seen];
  const rack = `r${Math.floor(n / RACK) + 1}`;
  const record = { macs: [mac], touched: true, name: `${rack}-node${(n % RACK) + 1}`, zone: 'hall-1' };
  if (kind === 'available') return [seen, putMachine({ ...record, labels: { rack }, enrolled: true })];
  const state = kind === 'armed' ? 'installed' : kind;
  const reason = kind === 'failed' ? steps.at(-1).detail : undefined;
  const install = { state, at, profile: 'flatcar-worker', disk: DISK, reason };
  const armedAt = kind === 'armed' ? at : undefined;
  return [seen, putMachine({ ...record, labels: { rack, role: 'worker' }, install, armedAt })];
}

export async function writeFleet(dataPath, count) {
  writeFiles(dataPath, FILES);
  const store = await openFileStore(join(dataPath, 'state'));
  await store.commit(Array.from({ length: count }, (_, n) => changesFor(n)).flat());
  await store.close();
}
