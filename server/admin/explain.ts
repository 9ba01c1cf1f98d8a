import type { BootService } from '../boot/boot-service.js';
import { rivalsOf } from '../boot/explanation.js';
import { diskFor } from '../boot/installer.js';
import type { Resource } from '../boot/renderer.js';
import { type BootRequest, queryOf } from '../boot/request.js';
import type { Catalog } from '../catalog/catalog.js';
import { isClaimsGroup } from '../inventory/selection.js';
import { INVENTORY_PREFIX } from '../model/machine.js';
import { attempt, Fault } from '../source/diagnostic.js';
import type { Explanation } from './catalog-schemas.js';

const RESOURCES: Resource[] = ['ipxe', 'ignition', 'generic', 'cloud'];

/** The request of a machine that sends these labels to the boot port at `origin`. */
export function madeUpRequest(labels: BootRequest['labels'], address: string, origin: string): BootRequest {
  return { labels, address, rawQuery: queryOf(labels), origin: () => origin };
}

/** Which group a machine gets, why the nearest others lose, and what it would be served. */
export function explanationOf(catalog: Catalog, boot: BootService, request: BootRequest): Explanation {
  const decision = boot.decide(request);
  const { group, profile, selection, localBoot } = decision;
  const fileOf = (resource: Resource): Explanation['files'][string] => {
    const answer = boot.answer(resource, request);
    return answer.outcome === 'served'
      ? { outcome: answer.outcome, body: String(answer.body) }
      : { outcome: answer.outcome, diagnostics: [...answer.diagnostics] };
  };
  const resources: Resource[] = group?.loader === 'grub' ? ['grub', ...RESOURCES] : RESOURCES;
  const rivals = rivalsOf(catalog, selection.selected, selection.group);
  const given = Array.from(selection.selected.given ?? []).filter(([key]) => !key.startsWith(INVENTORY_PREFIX));
  const disk = group && profile?.install && attempt(() => diskFor(group, profile, request));
  return {
    labels: Object.fromEntries(request.labels),
    outcome: decision.outcome,
    operatorLabels: given.length > 0 ? Object.fromEntries(given) : undefined,
    localBoot,
    group: group?.id ?? null,
    groupFile: group && !isClaimsGroup(group) ? group.file : undefined,
    selector: group?.selector.text ?? null,
    profile: profile?.id ?? null,
    profileFile: profile?.file,
    disk: disk instanceof Fault ? undefined : disk,
    diagnostics: decision.outcome === 'matched' ? [] : [...decision.diagnostics],
    rivals: rivals.map(({ group, reason }) => ({ group: group.id, reason })),
    files: Object.fromEntries(profile || localBoot ? resources.map((resource) => [resource, fileOf(resource)]) : []),
  };
}
