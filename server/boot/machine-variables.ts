import { idOf } from '../inventory/records.js';
import type { Selection } from '../inventory/selection.js';
import { detailsOf, recordOf, type Sources } from '../inventory/view.js';
import { architectureOf } from '../model/machine.js';
import { RequestText, type Value, type Variables } from '../template/template.js';
import type { BootRequest } from './request.js';

const reported = (text: string | undefined) => (text ? new RequestText(text) : undefined);

/** What is not known is left out, so that a template which needs it is held and not served with a blank. */
function present(values: Record<string, Value | undefined>): Variables {
  return Object.fromEntries(Object.entries(values).filter((pair): pair is [string, Value] => pair[1] !== undefined));
}

/** `machine.*` for templates. What the machine said of itself is request text. */
export function machineVariables(
  request: BootRequest,
  inventory?: Sources,
  { known }: Partial<Selection> = {},
): Variables {
  const { labels } = request;
  const mac = labels.get('mac');
  const record = known?.record ?? (mac && inventory ? recordOf(inventory, mac) : undefined);
  const details = inventory && record && detailsOf(inventory, record);
  const hardware = details?.hardware;
  return present({
    id: record ? idOf(record) : mac,
    mac,
    macs: record?.macs ?? (mac ? [mac] : []),
    name: record?.name,
    zone: record?.zone,
    labels: { ...record?.labels },
    claim: details?.claim,
    address: request.address,
    architecture: labels.has('arch') ? architectureOf(request) : details?.architecture,
    uuid: reported(labels.get('uuid') || details?.uuid),
    serial: reported(labels.get('serial') || details?.serial),
    vendor: reported(details?.vendor),
    firmware: details?.firmware,
    cpus: details?.capacity.cpus,
    memory_bytes: details?.capacity.memoryBytes,
    virtual: details?.capacity.virtual,
    disks: hardware?.disks.map(({ name, bytes, rotational, model, link }) =>
      present({ name: reported(name), bytes, rotational, model: reported(model), link: reported(link) }),
    ),
    nics: hardware?.nics.map(({ name, mac }) => present({ name: reported(name), mac })),
  });
}
