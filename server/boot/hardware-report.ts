// How a system that runs from RAM tells what it runs on.
import { type Hardware, MAX_DEVICES, MAX_FACT_LENGTH } from '../inventory/schemas.js';
import type { Facts } from '../inventory/sightings.js';
import { clipped } from '../inventory/timeline.js';
import { parseMac } from '../model/mac.js';
import { HARDWARE_FUNCTION } from './hardware-function.js';

const SCRIPT_PATH = '/etc/firesteel/report.sh';
const SCRIPT_MODE = 0o755;
const KIB = 1024;
/** The unit of a size in /sys/block, whatever the disk's own. */
const SECTOR_BYTES = 512;
/** Stands for what each request fills in. It passes unchanged through JSON and percent-encoding. */
const MARK = 'FIRESTEEL-REPORT-7c1d52e0';

const SCRIPT = `#!/bin/sh
# Tells firesteel what this machine is made of.
url='${MARK}'

${HARDWARE_FUNCTION}

for pause in 1 2 4 8 15 30 60 60 60 60; do
  status=$(curl -sg -m 20 -o /dev/null -w '%{http_code}' --data-urlencode "hardware=$(hardware)" "$url")
  case $status in [234]*) exit 0 ;; esac
  sleep "$pause"
done
`;

const [BEFORE_URL, AFTER_URL] = encodeURIComponent(SCRIPT)
  .split(MARK)
  .map((piece) => Buffer.from(piece)) as [Buffer, Buffer];

/** Ordered after nothing that waits for the network, so that it holds up no target. Its failure is not the system's. */
const UNIT = `[Unit]
Description=Report this machine's hardware to firesteel

[Service]
ExecStart=-/bin/sh ${SCRIPT_PATH}

[Install]
WantedBy=multi-user.target
`;

/** A config with a gap for the script that reports, which is left out since it is nearly the same for all. */
export interface Reporting {
  body: Buffer;
  gap?: number | undefined;
}

/** This Ignition config with the unit that reports. */
export function withReport(json: string): Reporting {
  const config = JSON.parse(json);
  const isSpec2 = config.ignition.version.startsWith('2.');
  const file = {
    ...(isSpec2 ? { filesystem: 'root' } : { overwrite: true }),
    path: SCRIPT_PATH,
    mode: SCRIPT_MODE,
    contents: { source: `data:,${MARK}` },
  };
  const enabled = config.ignition.version === '2.0.0' ? 'enable' : 'enabled';
  const unit = { name: 'firesteel-report.service', [enabled]: true, contents: UNIT };
  const [files, units]: [{ path: string }[], { name: string }[]] = [
    config.storage?.files ?? [],
    config.systemd?.units ?? [],
  ];
  // A config that has either already, as to mask the unit, keeps its own.
  if (files.some(({ path }) => path === file.path) || units.some(({ name }) => name === unit.name))
    return { body: Buffer.from(json) };
  config.storage = { ...config.storage, files: [...files, file] };
  config.systemd = { ...config.systemd, units: [...units, unit] };
  const whole = JSON.stringify(config);
  // A label could hold the mark, but not with quotes around it.
  const mark = whole.indexOf(MARK, whole.indexOf(JSON.stringify(file)));
  const before = whole.slice(0, mark);
  return { body: Buffer.from(before + whole.slice(mark + MARK.length)), gap: Buffer.byteLength(before) };
}

/** The URL must hold no quote. */
export function reportingTo(url: string, { body, gap }: Reporting): Buffer {
  if (gap === undefined) return body;
  const script = [BEFORE_URL, Buffer.from(encodeURIComponent(url)), AFTER_URL];
  return Buffer.concat([body.subarray(0, gap), ...script, body.subarray(gap)]);
}

export interface HardwareReport {
  hardware: Hardware;
  facts: Facts;
  /** Of the NICs that are surely its own. */
  macs: string[];
}

const textOf = (field = '') => clipped(field.trim(), MAX_FACT_LENGTH) || undefined;
const amountOf = (field = '', unit = 1) =>
  /^\d+$/.test(field) && Number.isSafeInteger(Number(field) * unit) ? Number(field) * unit : 0;

/** Reads what `hardware` printed. Undefined if it does not even tell of a CPU. */
export function parseReport(text: string): HardwareReport | undefined {
  const lines = text.split('\n').map((line) => line.split('\t'));
  const all = (kind: string) => lines.filter(([first]) => first === kind).slice(0, MAX_DEVICES);
  const first = (kind: string) => all(kind)[0]?.slice(1) ?? [];
  const [[cpus, cpuModel], [vendor, product], [virtual], [firmware]] = [
    first('cpus'),
    first('system'),
    first('virtual'),
    first('firmware'),
  ];
  if (amountOf(cpus) === 0) return undefined;
  const nics = all('nic').flatMap(([, name, written = '', bus]) => {
    const mac = parseMac(written);
    return mac && /[^0:]/.test(mac) ? { name: textOf(name) ?? '', mac: clipped(mac, mac.length), bus } : [];
  });
  const disks = all('disk').map(([, name, sectors, rotational, model, link]) => ({
    name: textOf(name) ?? '',
    bytes: amountOf(sectors, SECTOR_BYTES),
    rotational: rotational === '1',
    model: textOf(model),
    link: textOf(link),
  }));
  return {
    hardware: {
      cpus: amountOf(cpus),
      cpuModel: textOf(cpuModel),
      memoryBytes: amountOf(first('memory')[0], KIB),
      virtual: virtual === undefined ? undefined : virtual === 'yes',
      product: textOf(product),
      disks: disks.filter(({ bytes }) => bytes > 0),
      nics: nics.map(({ name, mac }) => ({ name, mac })),
    },
    facts: { vendor: textOf(vendor), firmware: firmware === 'uefi' || firmware === 'bios' ? firmware : undefined },
    macs: nics.filter(({ bus }) => bus !== 'usb').map(({ mac }) => mac),
  };
}
