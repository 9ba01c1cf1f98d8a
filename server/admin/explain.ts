import type { BootService } from '../boot/boot-service.js';
import { rivalsOf } from '../boot/explanation.js';
import type { Resource } from '../boot/renderer.js';
import type { BootRequest } from '../boot/request.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Explanation } from './catalog-schemas.js';

const RESOURCES: Resource[] = ['ipxe', 'ignition', 'generic', 'cloud'];

/** Which group a machine gets, why the nearest others lose, and what it would be served. */
export function explanationOf(catalog: Catalog, boot: BootService, request: BootRequest): Explanation {
  const decision = boot.decide(request);
  const { group, profile } = decision;
  const fileOf = (resource: Resource): Explanation['files'][string] => {
    const answer = boot.answer(resource, request);
    return answer.outcome === 'served'
      ? { outcome: answer.outcome, body: String(answer.body) }
      : { outcome: answer.outcome, diagnostics: [...answer.diagnostics] };
  };
  const rivals = rivalsOf(catalog, request, catalog.groups.best(request));
  return {
    labels: Object.fromEntries(request.labels),
    outcome: decision.outcome,
    group: group?.id ?? null,
    selector: group?.selector.text ?? null,
    profile: profile?.id ?? null,
    diagnostics: decision.outcome === 'matched' ? [] : [...decision.diagnostics],
    rivals: rivals.map(({ group, reason }) => ({ group: group.id, reason })),
    files: Object.fromEntries(profile ? RESOURCES.map((resource) => [resource, fileOf(resource)]) : []),
  };
}
