/** Edits from one word to another, a swap of neighbours counting as one (optimal string alignment). */
export function editDistance(from: string, to: string): number {
  let older: number[] = [];
  let previous = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let row = 1; row <= from.length; row++) {
    const current = [row];
    for (let column = 1; column <= to.length; column++) {
      const swapped = from[row - 1] === to[column - 2] && from[row - 2] === to[column - 1];
      current[column] = Math.min(
        (previous[column] ?? 0) + 1,
        (current[column - 1] ?? 0) + 1,
        (previous[column - 1] ?? 0) + (from[row - 1] === to[column - 1] ? 0 : 1),
        swapped ? (older[column - 2] ?? 0) + 1 : Infinity,
      );
    }
    [older, previous] = [previous, current];
  }
  return previous[to.length] ?? 0;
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
