import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, type Diagnostic, error, Fault, headline } from '../../source/diagnostic.js';
import { readSourceFile } from '../../source/source-file.js';
import { type Span, wholeFile } from '../../source/spans.js';
import { parseGoTemplate } from '../../template/go/go-template.js';
import { type MustacheTemplate, type Partials, parseMustache, renderMustache } from '../../template/mustache.js';
import type { Variables } from '../../template/template.js';
import type { Cluster } from '../cluster.js';
import type { Discovery } from '../discovery.js';
import { inApplyOrder, type KubeObject } from '../objects.js';
import { type PlacedObject, readObjects } from './read-objects.js';
import { variablesOf } from './variables.js';

const UNSET_HINT = 'Set it under "values" in the spec. A node\'s address and hardware are known once it has booted.';

/** The partials under partials/ in a folder. */
export function partialsIn(folder: string): Partials {
  const known = new Map<string, MustacheTemplate>();
  return (name) => {
    const file = join(folder, 'partials', `${name}.mustache`);
    if (!known.has(name) && existsSync(file)) known.set(name, parseMustache(readSourceFile(file)));
    return known.get(name);
  };
}

function render(path: string, variables: Variables, partials: Partials): Span[] {
  const file = readSourceFile(path);
  if (!file.text.includes('{{')) return wholeFile(file);
  return /\.mustache$/i.test(path)
    ? renderMustache(parseMustache(file), variables, partials, { isYaml: true })
    : parseGoTemplate(file).render(variables);
}

/** The engines' own remedy speaks of groups and profiles. */
const forClusters = (each: Diagnostic): Diagnostic =>
  /in the metadata|^Give it a value/.test(each.hint ?? '') ? { ...each, hint: UNSET_HINT } : each;

function repeats(objects: readonly PlacedObject[]): Diagnostic[] {
  const seen = new Map<string, PlacedObject>();
  return objects.flatMap((placed) => {
    const { apiVersion, kind, metadata } = placed.object;
    const id = [apiVersion.replace(/\/?v\d\w*$/, ''), kind, metadata.namespace ?? 'default', metadata.name].join('/');
    const first = seen.get(id);
    if (!first) seen.set(id, placed);
    const hint = first && headline(error(first.at, 'It is here too, and one would replace the other.'));
    return first ? error(placed.at, `the ${kind} "${metadata.name}" is given twice`, hint) : [];
  });
}

/** The objects of all the files, in the order to apply them. Throws a Fault with each file's error. */
export function renderTemplates(paths: readonly string[], cluster: Cluster, discovery: Discovery): KubeObject[] {
  if (paths.length === 0) return [];
  const variables = variablesOf(cluster, discovery);
  const partials = partialsIn(cluster.specFolder);
  const results = paths.map((path) => attempt(() => readObjects(render(path, variables, partials))));
  const objects = results.flatMap((result) => (result instanceof Fault ? [] : result));
  const errors = [
    ...results.flatMap((result) => (result instanceof Fault ? result.diagnostics : [])),
    ...repeats(objects),
  ];
  if (errors.length > 0) throw new Fault(errors.map(forClusters));
  return inApplyOrder(objects.map(({ object }) => object));
}

export function renderResources(cluster: Cluster, discovery: Discovery): KubeObject[] {
  return renderTemplates(cluster.resources, cluster, discovery);
}
