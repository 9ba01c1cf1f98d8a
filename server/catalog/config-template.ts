import { checkSyntax } from '../ignition-config/build.js';
import type { ConfigFolder } from '../model/profile.js';
import type { SourceFile } from '../source/source-file.js';
import { type Span, wholeFile } from '../source/spans.js';
import { parseGoTemplate } from '../template/go/go-template.js';
import { type Partials, parseMustache, renderMustache } from '../template/mustache.js';
import type { Variables } from '../template/template.js';

/** A file under ignition/, generic/ or cloud/, parsed. */
export interface ConfigTemplate {
  /** What rendering it gives. */
  format: 'ignition' | 'butane' | 'text';
  render(variables: Variables): Span[];
}

/** The file's name says what it is. Throws a Fault. */
export function parseConfigTemplate(folder: ConfigFolder, file: SourceFile, partials: Partials): ConfigTemplate {
  const [, ignition, mustache] = /(\.ign|\.ignition)?(\.mustache)?$/i.exec(file.name) ?? [];
  const format = folder !== 'ignition' ? 'text' : ignition ? 'ignition' : 'butane';
  if ((ignition && !mustache) || !file.text.includes('{{')) {
    if (format !== 'text') checkSyntax(file, format);
    return { format, render: () => wholeFile(file) };
  }
  if (!mustache) return { format, render: parseGoTemplate(file).render };
  const template = parseMustache(file);
  return {
    format,
    render: (variables) => renderMustache(template, variables, partials, { isYaml: format === 'butane' }),
  };
}
