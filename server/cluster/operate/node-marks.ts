import type { ClusterNode, Taint } from '../cluster.js';
import type { LiveNode } from './live-objects.js';

/** The labels and taints that came from the spec, so that those it drops can be told from those that others set. */
const APPLIED = 'firesteel/applied';

const taintId = ({ key, effect }: Taint) => `${key}:${effect}`;

function lastApplied(live: LiveNode): { labels: string[]; taints: string[] } {
  const words = live.metadata.annotations?.[APPLIED]?.split(' ') ?? [];
  // A taint's name has a colon, which a label's cannot have.
  return {
    labels: words.filter((word) => word && !word.includes(':')),
    taints: words.filter((word) => word.includes(':')),
  };
}

/** The merge patch that gives a node the spec's labels and taints, or undefined if it has them. */
export function marksPatch({ labels, taints }: Pick<ClusterNode, 'labels' | 'taints'>, live: LiveNode) {
  const before = lastApplied(live);
  const has = { labels: new Map(Object.entries(live.metadata.labels ?? {})), taints: live.spec?.taints ?? [] };
  const labelChanges = [
    ...before.labels.filter((key) => !Object.hasOwn(labels, key) && has.labels.has(key)).map((key) => [key, null]),
    ...Object.entries(labels).filter(([key, value]) => has.labels.get(key) !== value),
  ];
  const isSame = (a: Taint, b: Taint) => taintId(a) === taintId(b) && (a.value ?? '') === (b.value ?? '');
  const ours = new Set([...before.taints, ...taints.map(taintId)]);
  const kept = has.taints.filter((taint) => !ours.has(taintId(taint)) || taints.some((each) => isSame(each, taint)));
  const added = taints.filter((taint) => !kept.some((each) => isSame(each, taint)));
  const applied = [...Object.keys(labels), ...taints.map(taintId)].toSorted().join(' ');

  const changes = labelChanges.length > 0 || added.length > 0 || kept.length < has.taints.length;
  if (!changes && applied === (live.metadata.annotations?.[APPLIED] ?? '')) return undefined;
  const metadata = {
    // The list of taints is replaced whole, so it must not have changed since it was read.
    resourceVersion: live.metadata.resourceVersion,
    labels: Object.fromEntries(labelChanges),
    annotations: { [APPLIED]: applied },
  };
  return { changes, patch: { metadata, spec: { taints: [...kept, ...added] } } };
}
