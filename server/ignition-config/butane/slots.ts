// A slot stands in for a template's value while the YAML is parsed, so that the value cannot be syntax.
import { randomBytes } from 'node:crypto';

/** Plain in every YAML context, no escape after a backslash, and in nobody's text by chance or by design. */
const MARK = `Z${randomBytes(8).toString('hex')}_`;
const SLOT = new RegExp(`${MARK}(\\d+)_`);

/** Text, or the index of the span that goes in its place. */
export type Part = string | number;

export function slot(index: number): string {
  return `${MARK}${index}_`;
}

export function hasSlot(text: string): boolean {
  return text.includes(MARK);
}

export function splitSlots(text: string): Part[] | undefined {
  if (!hasSlot(text)) return undefined;
  return text.split(SLOT).map((piece, index) => (index % 2 ? Number(piece) : piece));
}
