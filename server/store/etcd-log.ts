// A store in etcd is a log of entries, and a snapshot that spares readers most of them. An entry is one small key, so
// it is made whole or not at all however many records it holds: a long body is staged in parts first.
//
//   head                    the id of the last entry
//   log/NUMBER              an entry
//   parts/NUMBER/ID/PART    a long body, staged when the log had NUMBER entries
//   snapshot                where the records as of one entry are
//   snapshots/NUMBER/ID/PART
import { randomUUID } from 'node:crypto';
import { error } from '../source/diagnostic.js';
import { type EtcdClient, EtcdFailure, type Pair } from './etcd-client.js';
import { ABSENT, StoreFailure } from './store.js';

const FORMAT = 1;
export const HEAD = 'head';
const SNAPSHOT = 'snapshot';
const INLINE_LENGTH = 64 * 1024;
/** Well under the 1.5 MiB that etcd takes in a request. */
const PART_BYTES = 512 * 1024;
const PAGE_ENTRIES = 128;
/** Entries that stay behind a snapshot, for replicas that lag and writers that must learn what became of theirs. */
const KEPT_ENTRIES = 1000;
const NUMBER_DIGITS = 16;

/** A place in the log. Ids are random, so they tell one history from another, as after etcd was restored. */
export interface Position {
  number: number;
  id: string;
  /** The length of all entries so far. */
  length: number;
}

export const START: Position = { number: 0, id: '', length: 0 };

/** Text, or where it is. */
export type Body = string | { folder: string; parts: number; stagedAt: number };

export interface Entry extends Position {
  after: string;
  body: Body;
}

interface Snapshot extends Position {
  body: Body;
  size: number;
}

const numbered = (folder: string, number: number) => `${folder}/${String(number).padStart(NUMBER_DIGITS, '0')}`;

export function damaged(cause: string): StoreFailure {
  const hint = 'Restore etcd, or push a backup to a new prefix with `firesteel store push`.';
  return new StoreFailure(error(undefined, `the store in etcd is damaged: ${cause}`, hint));
}

export function parseStored<T>(text: string, name: string): T {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    // The parser's own message quotes the text, which may be secret.
    throw damaged(`${name} is not JSON`);
  }
}

function decode<T>({ key, value }: Pair): T {
  const fields = parseStored<T & { format: unknown }>(value.toString(), key);
  if (fields.format === FORMAT) return fields;
  if (typeof fields.format !== 'number') throw damaged(`${key} has no format`);
  const message = `etcd holds a store in format ${fields.format}; this firesteel reads format ${FORMAT}`;
  throw new StoreFailure(error(undefined, message, 'Upgrade firesteel, or choose another prefix.'));
}

const encode = (fields: Entry | Snapshot) => JSON.stringify({ format: FORMAT, ...fields });

/** Each method throws a Fault. */
export function createLog(etcd: EtcdClient, keptEntries = KEPT_ENTRIES) {
  async function stage(under: string, stagedAt: number, text: string): Promise<Body> {
    if (text.length <= INLINE_LENGTH) return text;
    const [bytes, folder] = [Buffer.from(text), `${numbered(under, stagedAt)}/${randomUUID()}`];
    const parts = Math.ceil(bytes.length / PART_BYTES);
    for (let part = 0; part < parts; part++) {
      const value = bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES);
      await etcd.transact([], [{ key: `${folder}/${part}`, value }]);
    }
    return { folder, parts, stagedAt };
  }

  async function snapshot(): Promise<(Snapshot & { revision: number }) | undefined> {
    const pair = await etcd.get(SNAPSHOT);
    return pair && { ...decode<Snapshot>(pair), revision: pair.revision };
  }

  return {
    snapshot,
    head: async () => (await etcd.get(HEAD))?.value.toString() ?? START.id,

    /** Some of the entries after one, in order. */
    async entriesAfter({ number }: Position): Promise<Entry[]> {
      const pairs = await etcd.range({ key: numbered('log', number + 1), before: 'log0' }, PAGE_ENTRIES);
      return pairs.map((pair) => decode<Entry>(pair));
    },

    async idAt(number: number): Promise<string | undefined> {
      const pair = await etcd.get(numbered('log', number));
      return pair && decode<Entry>(pair).id;
    },

    async textOf(body: Body): Promise<string> {
      if (typeof body === 'string') return body;
      const parts: Buffer[] = [];
      while (parts.length < body.parts) {
        const key = `${body.folder}/${parts.length}`;
        const pair = await etcd.get(key);
        // A newer snapshot may have taken its place.
        if (!pair) throw new EtcdFailure(`etcd has no key ${key}`, 'If this lasts, restore etcd from a backup.');
        parts.push(pair.value);
      }
      return Buffer.concat(parts).toString();
    },

    /** The entry that would come after `last`. `staged` is a body of the same text from an earlier try. */
    async draft(last: Position, text: string, staged: Body | undefined): Promise<Entry> {
      // No snapshot that comes before the entry may clear its parts away.
      const isSafe = typeof staged === 'object' && last.number - staged.stagedAt < keptEntries;
      const body = isSafe ? staged : await stage('parts', last.number, text);
      const position = { number: last.number + 1, id: randomUUID(), length: last.length + text.length };
      return { ...position, after: last.id, body };
    },

    /** False if the log has moved on. So an entry is made at most once, however often it is sent. */
    append: (entry: Entry): Promise<boolean> =>
      etcd.transact(
        [entry.after ? { key: HEAD, value: entry.after } : { key: HEAD, revision: ABSENT }],
        [
          { key: numbered('log', entry.number), value: encode(entry) },
          { key: HEAD, value: entry.id },
        ],
      ),

    /** Makes `text` the snapshot as of `at`, unless there is a later one, and clears away what nobody needs then. */
    async fold(at: Position, text: string): Promise<void> {
      const present = await snapshot();
      if (present && present.number >= at.number) return;
      const body = await stage('snapshots', at.number, text);
      const last = await etcd.get(numbered('log', at.number));
      if (!last || decode<Entry>(last).id !== at.id) return;
      const clear = (folder: string, number: number) =>
        number > 0 ? [{ key: `${folder}/`, before: numbered(folder, number), delete: true as const }] : [];
      await etcd.transact(
        [
          { key: SNAPSHOT, revision: present?.revision ?? ABSENT },
          { key: last.key, revision: last.revision },
        ],
        [
          { key: SNAPSHOT, value: encode({ ...at, body, size: text.length }) },
          ...clear('snapshots', at.number),
          ...clear('log', at.number - keptEntries),
          ...clear('parts', at.number - keptEntries),
        ],
      );
    },
  };
}

export type Log = ReturnType<typeof createLog>;
