// All records of a store, the commits that change them, and the JSON in which both back ends keep the two.
import type { Stored } from './store.js';

export const FORMAT = 1;
const PIECE_LENGTH = 32 * 1024;

export interface State {
  revision: number;
  /** Values are kept as JSON text, so that no reader or writer can change one afterwards. */
  records: Map<string, { json: string; revision: number }>;
}

/** One with no `json` is a deletion. */
export interface Write {
  key: string;
  json: string | undefined;
}

export interface Commit {
  revision: number;
  writes: Write[];
}

export function stateOf(revision: number, records: readonly Stored[]): State {
  return {
    revision,
    records: new Map(records.map(({ key, value, revision }) => [key, { json: JSON.stringify(value), revision }])),
  };
}

export const emptyState = (): State => stateOf(0, []);

export function applyCommit(state: State, { revision, writes }: Commit): void {
  state.revision = revision;
  for (const { key, json } of writes) {
    if (json === undefined) state.records.delete(key);
    else state.records.set(key, { json, revision });
  }
}

/** In pieces, so that a large state is never in memory twice. It must not change meanwhile. */
export function* snapshotPieces({ revision, records }: State): Generator<string> {
  let [piece, comma] = [`{"format":${FORMAT},"revision":${revision},"records":[`, ''];
  for (const [key, record] of records) {
    piece += `${comma}\n{"key":${JSON.stringify(key)},"revision":${record.revision},"value":${record.json}}`;
    comma = ',';
    if (piece.length < PIECE_LENGTH) continue;
    yield piece;
    piece = '';
  }
  yield `${piece}\n]}\n`;
}

export function writesText(writes: readonly Write[]): string {
  const items = writes.map(({ key, json }) => `{"key":${JSON.stringify(key)}${json ? `,"value":${json}` : ''}}`);
  return `[${items.join(',')}]`;
}

/** The writes that `writesText` gave, once parsed. */
export const writesIn = (changes: readonly Omit<Stored, 'revision'>[]): Write[] =>
  changes.map(({ key, value }) => ({ key, json: JSON.stringify(value) }));
