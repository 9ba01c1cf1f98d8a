import type { SourceFile, SourceText } from './source-file.js';

/**
 * A piece of a rendered template. Templates give spans and not one string, so that the reader of the result can keep
 * a value from becoming syntax, and can point at the template's own line.
 */
export interface Span {
  text: string;
  /**
   * - `source`: the file's own text, as it stands at `offset`.
   * - `pasted`: the operator's data, written as it stands and so free to be syntax (a Go template's metadata).
   * - `value`: the operator's data, which stays text (a Mustache variable).
   * - `request`: text that a client sent, which stays text.
   */
  kind: 'source' | 'pasted' | 'value' | 'request';
  file: SourceFile;
  /** Where the text, or the tag that gave it, starts in `file`. */
  offset: number;
}

/** A file that is no template, as spans. */
export function wholeFile(file: SourceFile): Span[] {
  return [{ text: file.text, kind: 'source', file, offset: 0 }];
}

export function staysText(span: Span): boolean {
  return span.kind === 'value' || span.kind === 'request';
}

/** Joins spans, each written by `write`. An offset inside a value leads to the tag that gave it. */
export function joinSpans(spans: readonly Span[], write: (span: Span, index: number) => string): SourceText {
  const pieces = spans.map(write);
  let ends: number[] | undefined;
  return {
    text: pieces.join(''),
    locate(offset) {
      let length = 0;
      ends ??= pieces.map((piece) => {
        length += piece.length;
        return length;
      });
      const found = ends.findIndex((end) => offset < end);
      const index = found < 0 ? spans.length - 1 : found;
      const span = spans[index];
      if (!span) return { file: '' };
      return span.file.locate(span.offset + (span.kind === 'source' ? offset - (ends[index - 1] ?? 0) : 0));
    },
  };
}
