import type { Capacity, Hardware, MachineDetails } from '../../inventory/schemas.js';
import { counted, diskSize, memorySize } from '../parts/amounts.js';
import { Card, Chips, Facts } from '../parts/blocks.js';
import { labelTexts } from '../parts/form.js';
import { Ago } from '../parts/time.js';
import { href } from '../route.js';

export function capacityWords({ cpus, memoryBytes, diskBytes }: Capacity): string[] {
  return [
    cpus && counted(cpus, 'CPU'),
    memoryBytes && memorySize(memoryBytes),
    diskBytes && diskSize(diskBytes),
  ].filter((words) => typeof words === 'string');
}

export const diskWords = ({ bytes, rotational, model }: Hardware['disks'][number]) =>
  `${diskSize(bytes)} ${rotational ? 'HDD' : 'SSD'}${model ? `, ${model}` : ''}`;

const code = (text: string | undefined) => text && <code>{text}</code>;

export function IdentityCard({ machine }: { machine: MachineDetails }) {
  const { macs, address, serial, uuid, zone, claim, enrolled, localBoot, install, firstSeen, lastSeen } = machine;
  const labels = labelTexts(machine.labels);
  return (
    <Card title="Identity">
      <Facts
        of={{
          [macs.length > 1 ? 'MACs' : 'MAC']: macs.map((mac) => <div>{code(mac)}</div>),
          Address: code(address),
          Serial: code(serial),
          UUID: code(uuid),
          Zone: zone,
          Labels: labels.length > 0 ? <Chips of={labels} /> : <span class="quiet">none</span>,
          Claim: claim ? <a href={href('claims', claim)}>{claim}</a> : enrolled && 'none, but enrolled',
          Installed: install?.state === 'installed' && (
            <>
              {install.profile} on {code(install.disk)}, <Ago time={install.at} />
            </>
          ),
          'Local boot': localBoot !== 'auto' && localBoot,
          Seen: firstSeen && lastSeen && (
            <>
              <Ago time={lastSeen} />
              <span class="quiet">
                , first <Ago time={firstSeen} />
              </span>
            </>
          ),
        }}
      />
    </Card>
  );
}

export function HardwareCard({
  machine: { hardware, capacity, vendor, architecture, firmware },
}: {
  machine: MachineDetails;
}) {
  const { cpus, memoryBytes, diskBytes, virtual } = capacity;
  const joined = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(', ');
  const disks = hardware?.disks.map((disk) => (
    <div>
      {code(disk.name)} {diskWords(disk)}
      {disk.link && <div class="quiet mono">{disk.link}</div>}
    </div>
  ));
  const nics = hardware?.nics.map(({ name, mac }) => (
    <div>
      {code(name)} <code class="quiet">{mac}</code>
    </div>
  ));
  return (
    <Card title="Hardware">
      <Facts
        of={{
          Model: [vendor, hardware?.product].filter(Boolean).join(' '),
          Platform: joined(
            architecture,
            firmware?.toUpperCase(),
            virtual !== undefined && (virtual ? 'virtual' : 'physical'),
          ),
          CPUs: cpus && `${cpus}${hardware?.cpuModel ? ` (${hardware.cpuModel})` : ''}`,
          Memory: memoryBytes && memorySize(memoryBytes),
          Disks: disks?.length ? disks : diskBytes && diskSize(diskBytes),
          NICs: nics?.length && nics,
        }}
      />
      {!hardware && (
        <p class="quiet">
          It reports its CPUs, memory, disks and NICs once it has booted a profile that has <code>os</code>.
        </p>
      )}
    </Card>
  );
}
