import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { parseConfigTemplate } from '../../server/catalog/config-template.js';
import { localFiles } from '../../server/ignition-config/index.js';
import { readSourceFile, SourceFile } from '../../server/source/source-file.js';
import { parseMustache } from '../../server/template/mustache.js';
import { complaints, folderWith } from './configs.js';

const root = new URL('../../', import.meta.url);
const pages = [
  ...readdirSync(root),
  ...readdirSync(new URL('docs', root), { recursive: true }).map((name) => `docs/${name}`),
];

const METADATA = { hostname: 'node1', mode: 420, peers: [{ ip: '192.0.2.2', name: 'node2' }] };
const shipped = (name) => parseMustache(readSourceFile(fileURLToPath(new URL(`partials/${name}.mustache`, root))));
const rendered = (text) =>
  parseConfigTemplate('ignition', new SourceFile('doc.bu.mustache', text), shipped).render(METADATA);

t.test('every Butane config in the docs builds with no warning', async (t) => {
  // The local files that the examples name.
  const files = localFiles(folderWith(t, { 'files/motd': 'Hello\n', 'files/opt/bin/run.sh': '#!/bin/sh\n' }));
  let built = 0;
  for (const page of pages.filter((name) => /^(?:README|docs\/.*)\.md$/.test(name))) {
    for (const [, indent, block] of readFileSync(new URL(page, root), 'utf8').matchAll(
      /^( *)```ya?ml\n(.*?)^\1```/gms,
    )) {
      const text = block.replaceAll(new RegExp(`^${indent}`, 'gm'), '');
      if (!/^(?:#.*\n)*variant:/.test(text)) continue;
      t.strictSame(complaints(rendered(text), { files }), [], `${page}, config ${++built}`);
    }
  }
  t.ok(built > 0);
});
