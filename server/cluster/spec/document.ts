// From a spec's text to fields of the right types.
import type { z } from 'zod';
import { conform, respell, type UnknownField } from '../../model/document.js';
import { attempt, type Diagnostic, error, Fault } from '../../source/diagnostic.js';
import { isJsonObject, type Json, type JsonPath, type Locator, parseJson } from '../../source/json.js';
import type { SourceFile } from '../../source/source-file.js';
import { didYouMean } from '../../source/suggest.js';
import { IMAGE_NAMES } from '../images.js';
import { type ClusterFields, clusterSchema, nodeSchema } from './schema.js';

/** What people bring from Typhoon's variables and from Kubernetes' own words. */
const OTHER_NAMES: Record<string, string> = {
  matchbox_http_endpoint: '"http_endpoint"',
  ssh_authorized_key: '"ssh_authorized_keys"',
  os_channel: '"os": { "channel": … }',
  os_stream: '"os": { "channel": … }',
  os_version: '"os": { "version": … }',
  node_labels: '"labels"',
  node_taints: '"taints"',
  worker_node_labels: '"labels" in each worker',
  worker_node_taints: '"taints" in each worker',
  container_images: '"images"',
};

function unknownField({ path, name, known }: UnknownField, locate: Locator): Diagnostic {
  const other = Object.hasOwn(OTHER_NAMES, name) ? `Write ${OTHER_NAMES[name]}.` : undefined;
  const hint = other ?? didYouMean(name, known) ?? `The fields here are ${known.join(', ')}.`;
  return error(locate(path, 'key'), `unknown field "${name}"`, hint);
}

/** A field that is ignored could install on the wrong disk or fix the wrong range, so each is an error. Throws a Fault. */
export function readFields(source: SourceFile, locate: Locator): ClusterFields {
  const unknown: UnknownField[] = [];

  function respelt(schema: z.ZodType, value: Json, path: JsonPath): Json {
    const fields = respell(schema, value, locate, unknown, path);
    if (!isJsonObject(value) || !isJsonObject(fields)) return fields;
    // Here null says "no disk", and elsewhere it is the same as leaving the field out.
    const hasNoDisk = Object.keys(value).some((key) => value[key] === null && key.toLowerCase() === 'install_disk');
    return hasNoDisk ? { ...fields, install_disk: null } : fields;
  }

  const document = respelt(clusterSchema, parseJson(source), []);
  if (isJsonObject(document)) {
    for (const role of ['controllers', 'workers']) {
      const nodes = document[role];
      if (Array.isArray(nodes)) document[role] = nodes.map((node, index) => respelt(nodeSchema, node, [role, index]));
    }
    const images = isJsonObject(document.images) ? document.images : {};
    for (const name of Object.keys(images).filter((each) => !IMAGE_NAMES.some((known) => known === each))) {
      unknown.push({ path: ['images', name], name, value: null, known: IMAGE_NAMES });
      delete images[name];
    }
  }
  const fields = attempt(() => conform(clusterSchema, document, locate));
  const errors = unknown.map((field) => unknownField(field, locate));
  if (fields instanceof Fault) throw new Fault([...errors, ...fields.diagnostics]);
  if (errors.length > 0) throw new Fault(errors);
  return fields;
}
