// A user's app: a folder with app.json and templates of YAML files.
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { conform, respell, type UnknownField } from '../../model/document.js';
import { unknownFieldWarning } from '../../model/entry.js';
import { Fault, fault } from '../../source/diagnostic.js';
import { type JsonObject, jsonLocator, parseJson } from '../../source/json.js';
import { readSourceFile } from '../../source/source-file.js';
import { patched } from '../objects.js';
import type { App } from './app.js';

export const APP_FILE = 'app.json';
/** Editors' and hidden files do not match. */
const TEMPLATE = /^[^.#].*\.(?:(?:ya?ml|json)(?:\.(?:tmpl|tpl))?|mustache)$/i;
const word = z
  .string()
  .regex(/^[a-z0-9](?:[a-z0-9-]{0,38}[a-z0-9])?$/, 'must be up to 40 lower-case letters, digits and hyphens');

const appSchema = z.strictObject({
  name: word,
  type: z.string().trim().toLowerCase().pipe(word),
  description: z.string().optional(),
  values: z.record(z.string(), z.unknown()).optional(),
});

/** Throws a Fault. */
export function readAppFolder(folder: string): App {
  const file = join(folder, APP_FILE);
  if (!existsSync(file)) {
    throw fault(
      { file: folder },
      `this is no folder with an ${APP_FILE}`,
      `Write one, such as { "name": "${basename(folder)}", "type": "addon" }.`,
    );
  }
  const source = readSourceFile(file);
  const locate = jsonLocator(source);
  const unknown: UnknownField[] = [];
  const document = respell(appSchema, parseJson(source), locate, unknown);
  if (unknown.length > 0)
    throw new Fault(unknown.map((field) => ({ ...unknownFieldWarning(field, locate), severity: 'error' })));
  const { name, type, description = '', values = {} } = conform(appSchema, document, locate);
  return {
    name,
    type,
    description,
    source: folder,
    async render(cluster, discovery) {
      const names = readdirSync(folder).filter((each) => each !== APP_FILE && TEMPLATE.test(each));
      if (names.length === 0)
        throw fault({ file: folder }, `the app "${name}" has no templates`, 'Add *.yaml or *.yaml.mustache files.');
      const withDefaults = { ...cluster, values: patched(values as JsonObject, cluster.values) };
      const { renderTemplates } = await import('../templates/resources.js');
      return renderTemplates(
        names.sort().map((each) => join(folder, each)),
        withDefaults,
        discovery,
      );
    },
  };
}
