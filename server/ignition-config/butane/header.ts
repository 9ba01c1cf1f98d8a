// A Butane document's `variant` and `version`.
import { type Fault, fault } from '../../source/diagnostic.js';
import { didYouMean, nearest } from '../../source/suggest.js';
import { either, quote } from '../report.js';
import { DIALECTS, type Dialect } from './dialects.js';
import { textOf } from './scalars.js';
import type { YamlDocument } from './skeleton.js';
import type { YamlMap } from './yaml-tree.js';

const VARIANTS = [...new Set(DIALECTS.map(({ variant }) => variant))];
const BEGIN = 'Begin with "variant: flatcar" and "version: 1.1.0", or "variant: fcos" and "version: 1.5.0".';
const CLC_SECTIONS = [
  ...['ignition', 'storage', 'systemd', 'networkd', 'passwd'],
  ...['etcd', 'flannel', 'docker', 'update', 'locksmith'],
];
const CONVERT_CLC =
  'To convert it, begin with "variant: flatcar" and "version: 1.1.0", remove each "filesystem: root", ' +
  'write "enabled" for "enable" and "contents.source" for "contents.remote.url", and turn networkd, etcd, flannel, ' +
  'docker, update and locksmith into files and units. Or transpile it with ct, and serve the result as *.ign.';

function noVariant(root: YamlMap, { source }: YamlDocument): Fault {
  const at = source.locate(root.offset);
  const keys = [...root.entries.keys()];
  if (/^#cloud-config\b/.test(source.text)) return fault(at, 'this is a cloud-config, not Butane', BEGIN);
  const settings = root.entries.get('ignition')?.value;
  if (settings?.kind === 'map' && settings.entries.has('version')) {
    return fault(at, 'this is an Ignition config, but not in JSON', `Write it as JSON, or as Butane. ${BEGIN}`);
  }
  const misspelt = nearest('variant', keys);
  if (misspelt || keys.includes('version') || !keys.some((key) => CLC_SECTIONS.includes(key))) {
    const hint = misspelt && misspelt !== 'variant' ? `Did you mean "variant" by ${quote(misspelt)}?` : BEGIN;
    return fault(at, 'the config has no "variant"', hint);
  }
  return fault(at, 'with no "variant", this is a Container Linux Config and not Butane', CONVERT_CLC);
}

/** Throws a Fault unless the document names a known variant and version. */
export function dialectOf(document: YamlDocument): Dialect {
  const { tree, spans, source } = document;
  const { root } = tree;
  if (root.kind !== 'map') throw fault(source.locate(root.offset), 'this is neither Butane nor Ignition', BEGIN);
  const nodeOf = (key: string) => root.entries.get(key)?.value ?? root;
  const [variant = '', version = ''] = ['variant', 'version'].map(nodeOf).map((node) => {
    return node.kind === 'scalar' ? textOf(node, spans) : '';
  });
  const dialect = DIALECTS.find((known) => known.variant === variant && known.version === version);
  if (dialect) return dialect;
  if (!variant) throw noVariant(root, document);
  const versions = DIALECTS.filter((known) => known.variant === variant).map((known) => known.version);
  if (!versions.length) {
    const hint = didYouMean(variant, VARIANTS) ?? `Use ${either(VARIANTS)}.`;
    throw fault(source.locate(nodeOf('variant').offset), `firesteel does not read the variant ${quote(variant)}`, hint);
  }
  const message = version ? `${quote(version)} is not a version of ${variant}` : 'the config has no "version"';
  throw fault(source.locate(nodeOf('version').offset), message, `Write version: ${either(versions)}.`);
}
