import type { Explanation } from '../admin/catalog-schemas.js';
import { explanationOf, madeUpRequest } from '../admin/explain.js';
import { type CatalogFlags, checkHasGroups, inspect } from '../app/inspection.js';
import { readInventory } from '../app/state.js';
import { statePathOf } from '../app/state-path.js';
import { createBootService } from '../boot/boot-service.js';
import { labelsOf } from '../boot/request.js';
import { formatDiagnostic, printable } from '../source/diagnostic.js';
import { pairsOf } from './machines-text.js';
import { printJson } from './output.js';

function describe(resource: string, answer: Explanation['files'][string]): string {
  if (answer.outcome !== 'served') return answer.diagnostics.map(formatDiagnostic).join('\n');
  return resource === 'ignition' ? JSON.stringify(JSON.parse(answer.body), null, 2) : answer.body.trimEnd();
}

function describeGroup({ group, groupFile, selector }: Explanation): string {
  if (group === null) return 'none';
  if (!groupFile) return `${group}, the claim that holds this machine`;
  return `${group} (${groupFile}), which selects ${selector || 'every machine'}`;
}

export function explain(
  sent: [string, string][],
  flags: CatalogFlags & { from: string; json?: boolean },
): Promise<void> {
  const request = madeUpRequest(labelsOf(sent), flags.from, 'http://127.0.0.1:8080');
  return inspect(flags, async (options) => {
    for (const doubt of checkHasGroups(flags, options.catalog)) console.error(formatDiagnostic(doubt));
    const inventory = await readInventory(statePathOf(flags), options.catalog);
    const explanation = explanationOf(options.catalog, createBootService({ ...options, inventory }), request);
    const { labels, operatorLabels, localBoot, profile, profileFile, outcome, diagnostics, rivals } = explanation;
    const answers = Object.entries(explanation.files);
    if (answers.length === 0 || answers.some(([, { outcome }]) => outcome === 'held' || outcome === 'refused'))
      process.exitCode = 1;
    if (flags.json) return printJson(explanation);
    const summary = [
      `machine  ${pairsOf(labels).join(' ')}`,
      ...(operatorLabels ? [`labels   ${pairsOf(operatorLabels).join(' ')}`] : []),
      ...(localBoot ? [`boots    its own disk: ${localBoot.reason}`] : []),
      `group    ${describeGroup(explanation)}`,
      ...(profile ? [`profile  ${profile} (${profileFile})`] : []),
      ...rivals.map(({ group, reason }) => `not      ${group}: ${reason}`),
    ];
    const files = answers.filter(([, { outcome }]) => outcome !== 'absent');
    console.log(
      [
        summary.map(printable).join('\n'),
        ...(outcome === 'held' ? diagnostics.map(formatDiagnostic) : []),
        ...files.map(([resource, answer]) => `--- /${resource}\n${describe(resource, answer)}`),
      ].join('\n\n'),
    );
  });
}
