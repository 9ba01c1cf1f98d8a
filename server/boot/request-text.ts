import type { Span } from '../source/spans.js';
import { asSent, holdsRequestText } from '../template/go/as-sent.js';
import { BadRequest, type BootRequest, inertQuery } from './request.js';

/** Words and punctuation that host names, serial numbers and addresses hold, and no shell, YAML, JSON or CSV acts on. */
const INERT = /^(?![=@+-])(?:[\p{L}\p{N}\p{M}_.,/@+=% -]|:(?! |$))*$/u;

export function isInert(text: string, { rawQuery }: BootRequest): boolean {
  return INERT.test(text) || text === inertQuery(rawQuery);
}

/** Whether the span is all of a JSON or YAML field's value, and not a word in some longer text. */
function fillsField(spans: readonly Span[], index: number): boolean {
  const [before, after] = [spans[index - 1]?.text ?? '', spans[index + 1]?.text ?? ''];
  const quote = /(?:\n[ \t]*(?:- +)*(?:-|\w+:) +|"\w+"\s*:\s*)(["']?)$/.exec(before.slice(-200))?.[1];
  return (
    quote !== undefined && after.startsWith(quote) && /^(?:[ \t]*(?:[\r\n]|$)|\s*[,}])/.test(after.slice(quote.length))
  );
}

/**
 * A config's reader keeps a client's text from becoming JSON or YAML. But the text may also land in a script, a unit
 * or an env file, whose syntax firesteel cannot know, so there it refuses any that could be syntax. Throws a BadRequest.
 */
export function refuseActiveText(rendered: readonly Span[], request: BootRequest, structured: boolean): void {
  if (!rendered.some(holdsRequestText)) return;
  const spans = asSent(rendered);
  for (const [index, { kind, text, file, offset }] of spans.entries()) {
    if (kind !== 'request' || isInert(text, request)) continue;
    if (structured && !/[\p{Cc}\u2028\u2029]/u.test(text) && fillsField(spans, index)) continue;
    const hint = 'Here a label may hold only letters, digits, spaces and _ . , : / @ + = % -';
    throw new BadRequest('a label holds characters that could be read as syntax', hint, file.locate(offset));
  }
}
