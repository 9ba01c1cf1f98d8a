// The two files of a state folder. store.json holds every record as of one commit, and the format of both files.
// journal.jsonl holds the commits since, one a line, so that a write costs the same however many records there are.
import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode, type Fault, fault, type Location } from '../source/diagnostic.js';

export const SNAPSHOT_FILE = 'store.json';
export const JOURNAL_FILE = 'journal.jsonl';
const FORMAT = 1;

export interface State {
  revision: number;
  /** Values are kept as JSON text, so that no reader or writer can change one afterwards. */
  records: Map<string, { json: string; revision: number }>;
}

export interface Commit {
  revision: number;
  /** One with no `json` is a deletion. */
  writes: { key: string; json: string | undefined }[];
}

interface Fields {
  key: string;
  value?: unknown;
  revision: number;
}

export function applyCommit(state: State, { revision, writes }: Commit): void {
  state.revision = revision;
  for (const { key, json } of writes) {
    if (json === undefined) state.records.delete(key);
    else state.records.set(key, { json, revision });
  }
}

const PIECE_LENGTH = 32 * 1024;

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

export const snapshotText = (state: State): string => Array.from(snapshotPieces(state)).join('');

const LINE_START = '{"revision":';

export function journalLine({ revision, writes }: Commit): string {
  const items = writes.map(({ key, json }) => `{"key":${JSON.stringify(key)}${json ? `,"value":${json}` : ''}}`);
  return `${LINE_START}${revision},"changes":[${items.join(',')}]}\n`;
}

function damaged(at: Location, cause: string): Fault {
  const hint = `Nothing was changed. Mend it or restore the folder from a backup; to start with no state, move ${SNAPSHOT_FILE} and ${JOURNAL_FILE} away.`;
  return fault(at, `this state file is damaged: ${cause}`, hint);
}

function textOf(bytes: Buffer, file: string): string {
  if (!isUtf8(bytes)) throw damaged({ file }, 'it is not UTF-8');
  return new TextDecoder().decode(bytes);
}

function parse(text: string, at: Location): Record<string, unknown> {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    // The parser's own message quotes the text, which may be secret.
    throw damaged(at, 'it is not JSON');
  }
}

const isRevision = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) >= 0;
const isKeyedList = (value: unknown): value is Fields[] =>
  Array.isArray(value) && value.every((item) => typeof item?.key === 'string');

function parseSnapshot(bytes: Buffer, file: string): State {
  const { format, revision, records } = parse(textOf(bytes, file), { file });
  if (typeof format === 'number' && format > FORMAT) {
    throw fault(
      { file },
      `a newer firesteel wrote this state, in format ${format}; this one reads format ${FORMAT}`,
      'Nothing was changed. Upgrade firesteel, or choose another --state-path.',
    );
  }
  const isWhole = (record: Fields) => isRevision(record.revision) && record.value !== undefined;
  if (format !== FORMAT || !isRevision(revision) || !isKeyedList(records) || !records.every(isWhole)) {
    throw damaged({ file }, 'it is not a list of records with a format and a revision');
  }
  return {
    revision,
    records: new Map(records.map(({ key, value, revision }) => [key, { json: JSON.stringify(value), revision }])),
  };
}

function replayJournal(state: State, bytes: Buffer, file: string): void {
  const end = bytes.lastIndexOf('\n') + 1;
  const lines = textOf(bytes.subarray(0, end), file).split('\n').slice(0, -1);
  // A crash may cut the last line short, or leave zeros in its place. That write was never acknowledged.
  const [torn = ''] = bytes.toString('latin1', end).split('\0');
  for (const [index, line] of lines.entries()) {
    const at = { file, line: index + 1 };
    const { revision, changes } = parse(line, at);
    if (!isRevision(revision) || !isKeyedList(changes)) throw damaged(at, 'this line is not a commit');
    if (revision > state.revision + 1) throw damaged(at, `commit ${state.revision + 1} is missing`);
    // A crash after a new snapshot leaves the lines that went into it.
    if (revision <= state.revision) continue;
    applyCommit(state, { revision, writes: changes.map(({ key, value }) => ({ key, json: JSON.stringify(value) })) });
  }
  if (!LINE_START.startsWith(torn.slice(0, LINE_START.length))) {
    throw damaged({ file, line: lines.length + 1 }, 'this line is not a commit');
  }
}

async function readIfThere(file: string): Promise<Buffer | undefined> {
  try {
    return await readFile(file);
  } catch (thrown) {
    if (errorCode(thrown) === 'ENOENT') return undefined;
    throw thrown;
  }
}

/** Changes nothing on disk. Throws a Fault if a file is damaged, or of a newer format. */
export async function readState(folder: string): Promise<State> {
  const [snapshotFile, journalFile] = [join(folder, SNAPSHOT_FILE), join(folder, JOURNAL_FILE)];
  const snapshot = await readIfThere(snapshotFile);
  const state = snapshot === undefined ? { revision: 0, records: new Map() } : parseSnapshot(snapshot, snapshotFile);
  const journal = (await readIfThere(journalFile)) ?? Buffer.alloc(0);
  if (snapshot === undefined && journal.length > 0)
    throw damaged({ file: journalFile }, `${SNAPSHOT_FILE} is missing beside it`);
  replayJournal(state, journal, journalFile);
  return state;
}
