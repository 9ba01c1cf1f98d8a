// Finds each snippet, and builds each node's config as the server will, so that no mistake waits for a boot to show.
import { existsSync } from 'node:fs';
import { basename, dirname, join, posix, relative } from 'node:path';
import { type ConfigTemplate, parseConfigTemplate } from '../../catalog/config-template.js';
import {
  type BuiltConfig,
  buildConfig,
  localFiles,
  mergeConfigs,
  serializeConfig,
} from '../../ignition-config/index.js';
import { attempt, Fault, fault, headline } from '../../source/diagnostic.js';
import { readSourceFile, SourceFile } from '../../source/source-file.js';
import type { Variables } from '../../template/template.js';
import type { ClusterNode } from '../cluster.js';
import { ignitionTemplate, nodeVariables } from '../node/ignition.js';
import { checksum } from '../objects.js';
import { pathFrom, type Spec } from '../spec/parse.js';
import type { Place } from '../spec/place.js';
import { partialsIn } from '../templates/resources.js';
import type { Snippets } from './data-files.js';
import { holdsPrivateKey, isSecret } from './leaks.js';

const NAME_DIGITS = 8;
const VARIANTS = { flatcar: 'flatcar', 'fedora-coreos': 'fcos', 'container-linux': undefined };
/** What only a machine's own request or record can give. */
const NEEDS_MACHINE = /\{\{[^}]*\b(?:request|machine)\b/;

interface Snippet {
  name: string;
  copy?: string;
  /** Undefined if only the server can build it. */
  build(node: ClusterNode): BuiltConfig | undefined;
}

function leak({ name }: SourceFile): Fault {
  const message = 'this snippet holds a private key, which anyone on the LAN could fetch';
  return fault({ file: name }, message, 'Deliver it another way, such as by SSH.');
}

/** Adds what is wrong to the spec's findings. */
export function readSnippets(spec: Spec, dataPath: string): Snippets {
  const { cluster, fields, nodePlaces, place } = spec;
  const home = join(dataPath, 'ignition');
  const partials = partialsIn(dataPath);
  const variablesFor = (node: ClusterNode): Variables => ({ ...nodeVariables(cluster, node), mac: node.macs[0] ?? '' });

  function build(template: ConfigTemplate, file: SourceFile, variables: Variables, folder: string): BuiltConfig {
    const format = template.format === 'ignition' ? 'ignition' : 'butane';
    const config = buildConfig(template.render(variables), { format, files: localFiles(folder) });
    if (holdsPrivateKey(config)) throw leak(file);
    const variant = VARIANTS[cluster.os.name];
    if (config.variant && config.variant !== variant) {
      throw fault(
        { file: file.name },
        `this is Butane for ${config.variant}, and the OS is ${cluster.os.name}`,
        `Write "variant: ${variant}".`,
      );
    }
    place.findings.push(...config.warnings);
    return config;
  }

  function open(written: string, here: Place): Snippet {
    const candidates = [pathFrom(cluster.specFolder, written), join(home, written)];
    const path = candidates.find((each) => existsSync(each));
    if (!path)
      throw fault(here.location(), `there is no snippet "${written}"`, `Put it beside the spec, or in ${home}.`);
    const file = readSourceFile(path);
    // One that only the server can build is not looked into later.
    if (NEEDS_MACHINE.test(file.text) && isSecret(file.text)) throw leak(file);
    const template = parseConfigTemplate('ignition', file, partials);
    const isServed = !relative(home, path).startsWith('../');
    // Two snippets may have one file name.
    const own = posix.join(`${cluster.name}-snippets`, `${checksum(written).slice(0, NAME_DIGITS)}-${basename(path)}`);
    const name = isServed ? relative(home, path) : own;
    if (file.text.includes('{{') && !/\.ign(?:ition)?$/i.test(path)) {
      const forNode = (node: ClusterNode) =>
        NEEDS_MACHINE.test(file.text) ? undefined : build(template, file, variablesFor(node), home);
      return { name, ...(!isServed && { copy: file.text }), build: forNode };
    }
    const config = build(template, file, {}, isServed ? home : dirname(path));
    // As Ignition, the copy brings along the local files that lie beside it.
    return isServed
      ? { name, build: () => config }
      : { name: `${own}.ign`, copy: `${serializeConfig(config)}\n`, build: () => config };
  }

  const reported = new Set<string>();
  function report<T>(work: () => T): T | undefined {
    const result = attempt(work);
    if (!(result instanceof Fault)) return result;
    place.findings.push(...result.diagnostics.filter((each) => !reported.has(headline(each))));
    for (const each of result.diagnostics) reported.add(headline(each));
    return undefined;
  }

  const snippets = new Map<string, Snippet | undefined>();
  const merged = new Set<string>();
  const shared = fields.snippets?.length ?? 0;
  const baseFile = new SourceFile(`${cluster.name}-node.ign.mustache`, ignitionTemplate(cluster));
  const base = parseConfigTemplate('ignition', baseFile, partials);
  for (const [index, node] of cluster.nodes.entries()) {
    for (const [nth, written] of node.snippets.entries()) {
      const here = nth < shared ? place.at('snippets', nth) : (nodePlaces[index] ?? place).at('snippets', nth - shared);
      if (!snippets.has(written))
        snippets.set(
          written,
          report(() => open(written, here)),
        );
    }
    // Nodes with the same snippets and the same variables set are alike in what could be wrong.
    const kind = JSON.stringify([node.snippets, node.role, Object.keys(variablesFor(node))]);
    if (node.snippets.length === 0 || merged.has(kind)) continue;
    merged.add(kind);
    report(() => {
      const parts = node.snippets.flatMap((written) => snippets.get(written)?.build(node) ?? []);
      return parts.reduce((sum, part) => mergeConfigs(sum, part), build(base, baseFile, variablesFor(node), home));
    });
  }
  return new Map([...snippets].flatMap(([written, snippet]) => (snippet ? [[written, snippet] as const] : [])));
}
