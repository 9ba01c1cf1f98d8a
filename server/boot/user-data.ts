import { parseDocument } from 'yaml';
import { fault } from '../source/diagnostic.js';
import type { SourceText } from '../source/source-file.js';

/** coreos-cloudinit runs a script or applies a cloud-config, and ignores anything else. Throws a Fault. */
export function checkUserData(source: SourceText): void {
  if (source.text.startsWith('#!')) return;
  if (!/^#cloud-config[ \t]*(?:\r?\n|$)/.test(source.text)) {
    throw fault(source.locate(0), 'this is neither a cloud-config nor a script', 'Start it with #cloud-config or #!.');
  }
  const [mistake] = parseDocument(source.text, { uniqueKeys: false, prettyErrors: false }).errors;
  if (mistake)
    throw fault(source.locate(mistake.pos[0]), 'this is not valid YAML', 'Check the indentation and quotes.');
}
