// Ignition's merge: https://coreos.github.io/ignition/operator-notes/#config-merging
import { listOf, locate, type Picked, picks, placed } from './origin.js';
import type { Fields, ListShape, RecordShape } from './shape.js';

type List = readonly unknown[];

/** The child's fields win, records are merged, and lists are merged by their items' identities or else appended. */
export function mergeRecords(parent: Fields, child: Fields, shape: RecordShape): Fields {
  const result: Record<string, unknown> = { ...parent, ...child };
  for (const name in parent) {
    const field = shape.fields.get(name);
    if (field?.kind === 'record' && name in child) {
      result[name] = mergeRecords(parent[name] as Fields, child[name] as Fields, field);
    } else if (field?.kind === 'list' && (field.pool || name in child)) {
      const staying = withoutRivals(picks(parent[name] as List), name, child, shape);
      const merged = mergeLists(name, staying, picks(child[name] as List | undefined), field);
      if (merged.length) result[name] = listOf(merged);
      else delete result[name];
    }
  }
  return placed(result, (key, line) =>
    locate(key === undefined || !(key in parent) || key in child ? child : parent, key, line),
  );
}

/** A child's link displaces the parent's file of that path, and so on through each pool. */
function withoutRivals(items: Picked<unknown>[], name: string, child: Fields, shape: RecordShape): Picked<unknown>[] {
  const { pool, identify } = shape.fields.get(name) as ListShape;
  if (!pool || !identify) return items;
  const rivals = new Set<string>();
  for (const other in child) {
    const field = shape.fields.get(other);
    if (other === name || field?.kind !== 'list' || field.pool !== pool) continue;
    for (const item of child[other] as List) rivals.add(identify(item));
  }
  return rivals.size ? items.filter(([item]) => !rivals.has(identify(item))) : items;
}

function mergeLists(
  name: string,
  parents: Picked<unknown>[],
  children: Picked<unknown>[],
  { identify, of }: ListShape,
) {
  if (!identify || !children.length) return [...parents, ...children];
  const counterparts = new Map(children.map((pick) => [identify(pick[0]), pick]));
  const joined = new Set<string>();
  const merged: Picked<unknown>[] = [];
  for (const pick of parents) {
    const identity = identify(pick[0]);
    const counterpart = counterparts.get(identity);
    if (counterpart) joined.add(identity);
    if (!counterpart || of.kind !== 'record') {
      merged.push(pick);
      continue;
    }
    const [item, list, index] = counterpart as Picked<Fields>;
    const removesHeader = name === 'httpHeaders' && item.value === undefined;
    if (!removesHeader) merged.push([mergeRecords(pick[0] as Fields, item, of), list, index]);
  }
  return merged.concat(children.filter(([item]) => !joined.has(identify(item))));
}
