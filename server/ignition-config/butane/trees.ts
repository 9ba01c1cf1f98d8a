// storage.trees: a local folder becomes files, links and, where it is given owners or a mode, directories.
import { posix } from 'node:path';
import { changed, derived, generated, listOf, locate, type Picked, picks, placed } from '../origin.js';
import { quote } from '../report.js';
import { cleanPath, required } from '../rules/values.js';
import type { Directory, File, Link, Storage } from '../types.js';
import { withSource } from './embed.js';
import type { TreeEntry } from './local-files.js';
import type { Translation } from './translation.js';
import type { Tree } from './types.js';

const FILE_MODE = 0o644;
const EXECUTABLE_MODE = 0o755;
const LISTS = { file: 'files', directory: 'directories', link: 'links' } as const;

type Node = File & Directory & Link;

function ownersOf({ user, group }: Tree): Node {
  return { ...(Object.keys(user ?? {}).length && { user }), ...(Object.keys(group ?? {}).length && { group }) };
}

/** What the entry adds to the node that the config already has at its path, or to a new one. */
function fieldsOf(entry: TreeEntry, node: Node, tree: Tree, translation: Translation): Node {
  if (entry.kind === 'link') return { target: entry.target };
  if (entry.kind === 'directory') return { mode: tree.dirMode ?? EXECUTABLE_MODE };
  const source = translation.local(tree, 'local', (files) => files.dataUrl(posix.join(tree.local ?? '', entry.path)));
  const contents = withSource(node.contents ?? {}, source ?? '');
  return {
    contents: node.contents ? derived(node.contents, contents) : generated(contents, tree, 'local'),
    mode: node.mode ?? tree.fileMode ?? (entry.executable ? EXECUTABLE_MODE : FILE_MODE),
  };
}

export function addTrees(storage: Storage, trees: readonly Tree[], translation: Translation): Storage {
  const lists: Record<TreeEntry['kind'], Picked<Node>[]> = {
    file: picks(storage.files),
    directory: picks(storage.directories),
    link: picks(storage.links),
  };
  const taken = new Map<string | undefined, { kind: string; index: number }>();
  for (const [kind, list] of Object.entries(lists)) {
    for (const [index, [node]] of list.entries()) taken.set(node.path, { kind, index });
  }

  function add(entry: TreeEntry, tree: Tree): void {
    const path = cleanPath(posix.join(tree.path || '/', entry.path));
    translation.count(path);
    const list = lists[entry.kind];
    const place = taken.get(path);
    if (!place) {
      const node = { path, ...ownersOf(tree), ...fieldsOf(entry, {}, tree, translation) };
      const modeField = entry.kind === 'file' ? 'fileMode' : 'dirMode';
      taken.set(path, { kind: entry.kind, index: list.length });
      list.push([placed(node, (key) => locate(tree, key === 'mode' ? modeField : key)), tree, 'local']);
      return;
    }
    const [node, ...origin] = (place.kind === entry.kind && list[place.index]) || [];
    if (!node || entry.kind === 'directory' || node.contents?.source || node.target) {
      const hint = 'Keep one of the two. An entry with no contents or target may set the mode and owners.';
      translation.report.error(tree, 'local', `the tree writes ${quote(path)}, which the config already has`, hint);
    } else {
      list[place.index] = [changed(node, fieldsOf(entry, node, tree, translation)), ...origin] as Picked<Node>;
    }
  }

  for (const tree of trees) {
    if (!required(tree, 'local', 'a folder inside the files folder', translation.report)) continue;
    const withDirectories = tree.dirMode !== undefined || Object.keys(ownersOf(tree)).length > 0;
    for (const entry of translation.local(tree, 'local', (files) => files.tree(tree.local ?? '')) ?? []) {
      if (entry.kind !== 'directory' || withDirectories) add(entry, tree);
    }
  }
  const filled = Object.entries(LISTS).flatMap(([kind, name]) => {
    const list = lists[kind as TreeEntry['kind']];
    return list.length ? [[name, listOf(list)]] : [];
  });
  return changed(storage, Object.fromEntries(filled));
}
