import { attempt, Fault } from '../../../server/source/diagnostic.js';
import { SourceFile } from '../../../server/source/source-file.js';
import { parseGoTemplate } from '../../../server/template/go/go-template.js';
import { RequestText } from '../../../server/template/template.js';

export const parse = (template) => parseGoTemplate(new SourceFile('t', template));

export function spansOf(template, data = {}, labels = {}) {
  const query = Object.fromEntries(Object.entries(labels).map(([key, text]) => [key, new RequestText(text)]));
  return parse(template).render({ ...data, request: { query, raw_query: new RequestText('raw') } });
}

export const joined = (spans) => spans.map((span) => span.text).join('');

export const render = (template, data?, labels?) => joined(spansOf(template, data, labels));

/** `line:column: message (hint)`, or undefined if the template renders. */
export function complaint(template, data?, labels?) {
  const result = attempt(() => render(template, data, labels));
  if (!(result instanceof Fault)) return undefined;
  const [{ line, column, message, hint }] = result.diagnostics;
  return `${line}:${column}: ${message} (${hint})`;
}
