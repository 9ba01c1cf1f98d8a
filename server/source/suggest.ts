/** Edits from one word to another, a swap of neighbours counting as one (optimal string alignment). */
export function editDistance(fromWord: string, toWord: string): number {
  let shared = 0;
  while (shared < fromWord.length && fromWord[shared] === toWord[shared]) shared++;
  const [from, to] = [fromWord.slice(shared), toWord.slice(shared)];
  const width = to.length + 1;
  const edits = new Array<number>((from.length + 1) * width);
  for (let column = 0; column < width; column++) edits[column] = column;
  for (let row = 1, at = width; row <= from.length; row++) {
    edits[at++] = row;
    for (let column = 1; column < width; column++, at++) {
      const isSame = from.charCodeAt(row - 1) === to.charCodeAt(column - 1);
      const isSwap = row > 1 && column > 1 && from[row - 1] === to[column - 2] && from[row - 2] === to[column - 1];
      const inserted = Math.min(edits[at - width] ?? 0, edits[at - 1] ?? 0) + 1;
      const least = Math.min(inserted, (edits[at - width - 1] ?? 0) + (isSame ? 0 : 1));
      edits[at] = isSwap ? Math.min(least, (edits[at - 2 * width - 2] ?? 0) + 1) : least;
    }
  }
  return edits.at(-1) ?? 0;
}

const bare = (word: string) => word.toLowerCase().replace(/[-_ ]/g, '');

/** The known word that `word` is likely a misspelling of. Letter case, hyphens and underscores do not count. */
export function nearest(word: string, known: Iterable<string>): string | undefined {
  const typed = bare(word);
  let best: string | undefined;
  let least = Math.min(3, Math.max(1, Math.floor(typed.length / 3))) + 1;
  for (const candidate of known) {
    const meant = bare(candidate);
    if (Math.abs(meant.length - typed.length) >= least) continue;
    const distance = editDistance(typed, meant);
    if (distance < least) [best, least] = [candidate, distance];
  }
  return best;
}

export function didYouMean(word: string, known: Iterable<string>): string | undefined {
  const meant = nearest(word, known);
  return meant === undefined ? undefined : `Did you mean "${meant}"?`;
}
