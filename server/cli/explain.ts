import { isIP } from 'node:net';
import type { Command } from 'commander';
import { type DataFlags, statePathOf } from '../app/data-directory.js';
import { inspect } from '../app/inspection.js';
import { readInventory } from '../app/state.js';
import { type Answer, createBootService } from '../boot/boot-service.js';
import { rivalsOf } from '../boot/explanation.js';
import type { Resource } from '../boot/renderer.js';
import { type BootRequest, labelsOf, queryOf } from '../boot/request.js';
import { isClaimsGroup } from '../inventory/selection.js';
import type { Group } from '../model/group.js';
import { INVENTORY_PREFIX } from '../model/machine.js';
import { attempt, Fault, formatDiagnostic, printable } from '../source/diagnostic.js';
import { printJson } from './output.js';

const RESOURCES: Resource[] = ['ipxe', 'ignition', 'generic', 'cloud'];

function requestFrom(mac: string, words: string[], address: string, command: Command): BootRequest {
  const pairs = words.map((word): [string, string] => {
    const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    return key ? [key, value] : command.error(`error: "${word}" is not a label. Write key=value.`);
  });
  if (!isIP(address)) command.error(`error: "${address}" is not an IP address`);
  const labels = attempt(() => labelsOf([['mac', mac], ...pairs]));
  if (labels instanceof Fault) command.error(`error: ${labels.diagnostics.map(formatDiagnostic).join('\n')}`);
  return { labels, address, rawQuery: queryOf(labels), origin: () => 'http://127.0.0.1:8080' };
}

function describe(resource: Resource, answer: Answer): string {
  if (answer.outcome !== 'served') return answer.diagnostics.map(formatDiagnostic).join('\n');
  return resource === 'ignition'
    ? JSON.stringify(JSON.parse(String(answer.body)), null, 2)
    : String(answer.body).trimEnd();
}

const pairsText = (pairs: Iterable<[string, string]>) => Array.from(pairs, (pair) => pair.join('=')).join(' ');

function describeGroup(group: Group): string {
  if (isClaimsGroup(group)) return `${group.id}, the claim that holds this machine`;
  return `${group.id} (${group.file}), which selects ${group.selector.text || 'every machine'}`;
}

export function explain(
  mac: string,
  words: string[],
  flags: DataFlags & { from: string; json?: boolean },
  command: Command,
): Promise<void> {
  const request = requestFrom(mac, words, flags.from, command);
  return inspect(flags, async (options) => {
    const inventory = await readInventory(statePathOf(flags), options.catalog);
    const boot = createBootService({ ...options, inventory });
    const decision = boot.decide(request);
    const { group, profile, selection, localBoot } = decision;
    const rivals = rivalsOf(options.catalog, selection.selected, selection.group);
    const given = Array.from(selection.selected.given ?? []).filter(([key]) => !key.startsWith(INVENTORY_PREFIX));
    const answers =
      profile || localBoot ? RESOURCES.map((resource) => [resource, boot.answer(resource, request)] as const) : [];
    const diagnostics = decision.outcome === 'matched' ? [] : decision.diagnostics;
    if (!(profile || localBoot) || answers.some(([, { outcome }]) => outcome === 'held' || outcome === 'refused'))
      process.exitCode = 1;
    if (flags.json) {
      return printJson({
        labels: Object.fromEntries(request.labels),
        outcome: decision.outcome,
        ...(given.length > 0 && { operatorLabels: Object.fromEntries(given) }),
        localBoot,
        group: group?.id ?? null,
        profile: profile?.id ?? null,
        diagnostics,
        rivals: rivals.map(({ group, reason }) => ({ group: group.id, reason })),
        files: Object.fromEntries(
          answers.map(([resource, { group, profile, ...answer }]) => [
            resource,
            'body' in answer ? { ...answer, body: String(answer.body) } : answer,
          ]),
        ),
      });
    }
    const summary = [
      `machine  ${pairsText(request.labels)}`,
      ...(given.length > 0 ? [`labels   ${pairsText(given)}`] : []),
      ...(localBoot ? [`boots    its own disk: ${localBoot.reason}`] : []),
      `group    ${group ? describeGroup(group) : 'none'}`,
      ...(profile ? [`profile  ${profile.id} (${profile.file})`] : []),
      ...rivals.map(({ group, reason }) => `not      ${group.id}: ${reason}`),
    ];
    const files = answers.filter(([, { outcome }]) => outcome !== 'absent');
    console.log(
      [
        summary.map(printable).join('\n'),
        ...(decision.outcome === 'held' ? diagnostics.map(formatDiagnostic) : []),
        ...files.map(([resource, answer]) => `--- /${resource}\n${describe(resource, answer)}`),
      ].join('\n\n'),
    );
  });
}
