import type { Span } from '../../source/spans.js';

/** Backslash escapes, all of them JSON's, that `%q` or `js` put in the place of a client's characters. */
export interface EscapeSpan extends Span {
  escapesRequest?: true;
}

export function holdsRequestText({ kind, escapesRequest }: EscapeSpan): boolean {
  return kind === 'request' || escapesRequest === true;
}

/**
 * A rendering as it reads once its quotes are undone: each of a client's texts whole, in one `request` span, and the
 * operator's text between them in one. Whatever judges a client's text must judge this, since `\n` may be a line break.
 */
export function asSent(spans: readonly EscapeSpan[]): Span[] {
  const joined: Span[] = [];
  for (const { escapesRequest, ...span } of spans) {
    const next: Span = escapesRequest ? { ...span, kind: 'request', text: JSON.parse(`"${span.text}"`) } : span;
    const last = joined.at(-1);
    if (last && (last.kind === 'request') === (next.kind === 'request')) last.text += next.text;
    else joined.push(next);
  }
  return joined;
}
