import { readdirSync, readFileSync } from 'node:fs';
import t from 'tap';
import { localFiles } from '../../server/ignition-config/index.js';
import { complaints, folderWith } from './configs.js';

const root = new URL('../../', import.meta.url);
const pages = [
  ...readdirSync(root),
  ...readdirSync(new URL('docs', root), { recursive: true }).map((name) => `docs/${name}`),
];

t.test('every Butane config in the docs builds with no warning', async (t) => {
  // The local files that the examples name.
  const files = localFiles(folderWith(t, { 'files/motd': 'Hello\n', 'files/opt/bin/run.sh': '#!/bin/sh\n' }));
  let built = 0;
  for (const page of pages.filter((name) => /^(?:README|docs\/.*)\.md$/.test(name))) {
    for (const [, indent, block] of readFileSync(new URL(page, root), 'utf8').matchAll(
      /^( *)```ya?ml\n(.*?)^\1```/gms,
    )) {
      const text = block.replaceAll(new RegExp(`^${indent}`, 'gm'), '');
      if (!/^(?:#.*\n)*variant:/.test(text) || text.includes('{{')) continue;
      t.strictSame(complaints(text, { files }), [], `${page}, config ${++built}`);
    }
  }
  t.ok(built > 0);
});
