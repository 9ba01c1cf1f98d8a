// A template's renderings differ in their values and seldom in their skeleton, so that is parsed once.
import { LRUCache } from 'lru-cache';
import { attempt, Fault } from '../../source/diagnostic.js';
import type { SourceText } from '../../source/source-file.js';
import { joinSpans, type Span, staysText } from '../../source/spans.js';
import { MIB } from '../limits.js';
import { slot } from './slots.js';
import { parseYaml, type YamlTree } from './yaml-tree.js';

/** One rendering: the shared tree, the spans that fill its slots, and the way from its offsets to the template. */
export interface YamlDocument {
  tree: YamlTree;
  spans: readonly Span[];
  source: SourceText;
}

const MAX_SKELETONS = 500;
const MAX_SKELETON_TEXT = 4 * MIB;

/** A tree depends on nothing but its text, so all callers can share it. False marks a text that does not parse. */
const trees = new LRUCache<string, YamlTree | false>({
  max: MAX_SKELETONS,
  maxSize: MAX_SKELETON_TEXT,
  sizeCalculation: (_, text) => text.length + 1,
});

/**
 * Names, addresses, URLs and SSH keys: inside any scalar they read as themselves, but for a comma within [ ] or { }.
 * Anywhere else a slot is a syntax error, and then the text is pasted after all.
 */
function isInert(text: string): boolean {
  return /^[\w/$][\w./+=@:,$%?& -]*$/.test(text) && !/: |[: ]$/.test(text);
}

function treeOf(source: SourceText): YamlTree | false {
  let tree = trees.get(source.text);
  if (tree === undefined) {
    const parsed = attempt(() => parseYaml(source));
    tree = parsed instanceof Fault ? false : parsed;
    trees.set(source.text, tree);
  }
  return tree;
}

function skeleton(spans: readonly Span[], pastedInSlot: (text: string) => boolean): SourceText {
  return joinSpans(spans, (span, index) => {
    return staysText(span) || (span.kind === 'pasted' && pastedInSlot(span.text)) ? slot(index) : span.text;
  });
}

/** Throws a Fault if the spans are not YAML. */
export function readYaml(spans: readonly Span[]): YamlDocument {
  if (spans.some((span) => span.kind === 'pasted')) {
    const source = skeleton(spans, isInert);
    const tree = treeOf(source);
    const splits = (index: number) => spans[index]?.kind === 'pasted' && spans[index].text.includes(',');
    if (tree && ![...tree.flowSlots].some(splits)) return { tree, spans, source };
  }
  const source = skeleton(spans, () => false);
  const tree = trees.get(source.text) || parseYaml(source);
  trees.set(source.text, tree);
  return { tree, spans, source };
}
