import type { BootRequest } from '../boot/request.js';
import { jsonText } from '../catalog/editor-json.js';
import type { MachineDetails } from '../inventory/schemas.js';
import { compareGroups, parseGroup } from '../model/group.js';
import { NAMING_LABELS, namesMachines } from '../model/selector.js';
import { attempt, Fault } from '../source/diagnostic.js';
import type { EntryDocument } from './catalog-schemas.js';
import { documentOf } from './entry-routes.js';
import { refuse, STATUS } from './errors.js';
import { madeUpRequest } from './explain.js';
import type { Assignment } from './machine-schemas.js';
import type { AdminServices } from './services.js';

/** The request that a machine last made for its script, or that it would make. */
export function requestOf({ id, sent, address = '', architecture }: MachineDetails, origin: string): BootRequest {
  const labels = new Map(Object.entries({ mac: id, ...(architecture && { arch: architecture }), ...sent }));
  return madeUpRequest(labels, address, origin);
}

/** Makes a group for a machine's MACs, unless the machine would not get it. Throws a Fault. */
export async function assign(
  { catalog, editor, boot, bootOrigin }: AdminServices,
  machine: MachineDetails,
  { profile, group: id = machine.name ?? machine.id.replaceAll(':', '-') }: Assignment,
): Promise<EntryDocument> {
  if (machine.claim)
    throw refuse(STATUS.conflict, `the claim "${machine.claim}" holds this machine`, 'Release the claim first.');
  const mac = machine.macs.length === 1 ? machine.id : machine.macs;
  const source = editor.groups.draft(id, jsonText({ profile, selector: { mac } }));
  const group = parseGroup(source);
  const found = attempt(() => catalog.profiles.of(group));
  if (found instanceof Fault) {
    const { message = '', hint } = found.diagnostics[0] ?? {};
    throw refuse(STATUS.badRequest, message, hint);
  }
  await editor.groups.put(
    id,
    () => source.text,
    (present) => {
      const rival = boot.decide(requestOf(machine, bootOrigin)).selection.group;
      if (rival && namesMachines(rival.selector, NAMING_LABELS))
        throw refuse(STATUS.conflict, `${rival.file} names this machine already`, 'Change the profile in that group.');
      if (rival && compareGroups(rival, group) < 0) {
        const hint = `Write a group that selects ${rival.selector.text} and the MAC too.`;
        throw refuse(STATUS.conflict, `${rival.file} would still win this machine from a group for its MAC`, hint);
      }
      if (present) throw refuse(STATUS.conflict, `${source.name} exists already`, 'Choose another id for the group.');
    },
  );
  return documentOf({ id, source });
}
