// The two files of a state folder. store.json holds every record as of one commit, and the format of both files.
// journal.jsonl holds the commits since, one a line, so that a write costs the same however many records there are.
import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode, type Fault, fault, type Location } from '../source/diagnostic.js';
import { applyCommit, type Commit, emptyState, FORMAT, type State, stateOf, writesIn, writesText } from './state.js';
import type { Stored } from './store.js';

export const SNAPSHOT_FILE = 'store.json';
export const JOURNAL_FILE = 'journal.jsonl';
const LINE_START = '{"revision":';

export function journalLine({ revision, writes }: Commit): string {
  return `${LINE_START}${revision},"changes":${writesText(writes)}}\n`;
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
const isKeyedList = (value: unknown): value is Stored[] =>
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
  const isWhole = (record: Stored) => isRevision(record.revision) && record.value !== undefined;
  if (format !== FORMAT || !isRevision(revision) || !isKeyedList(records) || !records.every(isWhole)) {
    throw damaged({ file }, 'it is not a list of records with a format and a revision');
  }
  return stateOf(revision, records);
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
    applyCommit(state, { revision, writes: writesIn(changes) });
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
  const state = snapshot === undefined ? emptyState() : parseSnapshot(snapshot, snapshotFile);
  const journal = (await readIfThere(journalFile)) ?? Buffer.alloc(0);
  if (snapshot === undefined && journal.length > 0)
    throw damaged({ file: journalFile }, `${SNAPSHOT_FILE} is missing beside it`);
  replayJournal(state, journal, journalFile);
  return state;
}
