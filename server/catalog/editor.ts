import { type Entry, idFromFileName } from '../model/entry.js';
import { parseGroup } from '../model/group.js';
import { parseProfile } from '../model/profile.js';
import { attempt, error, Fault } from '../source/diagnostic.js';
import { SourceFile } from '../source/source-file.js';
import type { Catalog } from './catalog.js';
import { badName, FileEditor, type Origin, Refusal } from './editor-files.js';
import type { Folder } from './folder.js';

/** The text of a group or profile. */
export interface StoredEntry {
  /** The id that leads to this file: its `id` field, or its name where that field would lead to another. */
  id: string;
  source: SourceFile;
}

/** Throws if the file, as it is on disk now, may not be changed. */
export type Precondition = (present: StoredEntry | undefined) => void;

type Parser = (source: SourceFile) => Entry & { fault?: Fault | undefined };

const utf8 = new TextDecoder();

/** Groups or profiles, as text and by id. Each method throws a Refusal. */
export class EntryEditor {
  readonly #folder: Folder<Entry>;
  readonly #files: FileEditor;
  readonly #parse: Parser;
  /** For each id, the files that have it and are not called ID.json. */
  readonly #elsewhere = new Map<string, Set<string>>();

  constructor(folder: Folder<Entry>, parse: Parser, origin?: Origin) {
    this.#folder = folder;
    this.#files = new FileEditor(folder, origin);
    this.#parse = parse;
    for (const [name, { value }] of folder.loaded) this.#index(name, value, undefined);
    folder.listen({ changed: (name, now, before) => this.#index(name, now?.value, before?.value) });
  }

  /** The file as it is on disk, even if it does not parse. */
  get(id: string): StoredEntry {
    const name = this.#nameOf(id);
    return this.#stored(name, utf8.decode(this.#files.get(name)));
  }

  /** `text` as it would be named if it were put. */
  draft(id: string, text: string): SourceFile {
    return this.#source(this.#nameOf(id), text);
  }

  /** The id that leads to a file of the folder. */
  idOf(name: string): string {
    const id = this.#folder.loaded.get(name)?.value?.id;
    const [found, rival] = id === undefined ? [] : this.#candidates(id);
    return id !== undefined && found === name && !rival ? id : idFromFileName(name);
  }

  /** The version that machines get, which is the last good one of a broken file. */
  served({ file }: Entry): StoredEntry {
    const name = file.slice(this.#folder.name.length + 1);
    return this.#stored(name, this.#folder.loaded.get(name)?.text ?? '');
  }

  /** All that machines get, by file name. */
  list(): StoredEntry[] {
    const entries = Array.from(this.#folder.loaded.values()).flatMap(({ value }) => value ?? []);
    return entries.sort((a, b) => (a.file < b.file ? -1 : 1)).map((entry) => this.served(entry));
  }

  /**
   * Stores the text that `edit` makes of the present one, if it parses. No other change to the file comes between
   * the two. What it names need not exist yet.
   */
  async put(id: string, edit: (present: StoredEntry | undefined) => string, allows?: Precondition): Promise<void> {
    const name = this.#nameOf(id);
    const content = () => {
      const present = this.#find(name);
      allows?.(present);
      const text = edit(present);
      const parsed = attempt(() => this.#parse(this.#source(name, text)));
      const fault = parsed instanceof Fault ? parsed : parsed.fault;
      if (fault) throw new Refusal('invalid', fault.diagnostics);
      return Buffer.from(text);
    };
    await this.#files.put(name, content, () => allows?.(this.#find(name)));
  }

  async delete(id: string, allows?: Precondition): Promise<void> {
    const name = this.#nameOf(id);
    await this.#files.delete(name, () => allows?.(this.#find(name)));
    // Terraform changes a group by a delete and a put. That put must not land on a copy that kept this id.
    this.#elsewhere.delete(id);
  }

  #find(name: string): StoredEntry | undefined {
    const bytes = this.#files.find(name);
    return bytes && this.#stored(name, utf8.decode(bytes));
  }

  #stored(name: string, text: string): StoredEntry {
    return { id: this.idOf(name), source: this.#source(name, text) };
  }

  #source(name: string, text: string): SourceFile {
    return new SourceFile(`${this.#folder.name}/${name}`, text);
  }

  /** A file's name comes before an `id`, as it does for the profile that a group names. */
  #candidates(id: string): string[] {
    const own = `${id}.json`;
    return this.#folder.loaded.has(own) ? [own] : [...(this.#elsewhere.get(id) ?? [])];
  }

  #nameOf(id: string): string {
    const [name, rival] = this.#candidates(id);
    if (rival) {
      const message = `${name} and ${rival} both have the id "${id}"`;
      throw new Refusal('blocked', error({ file: this.#folder.name }, message, 'Change one of them.'));
    }
    if (name) return name;
    if (id === '') throw new Refusal('invalid', error(undefined, 'the id is missing'));
    if (id.includes('/')) throw badName(this.#folder, id, 'it holds a slash');
    return `${id}.json`;
  }

  #index(name: string, now: Entry | undefined, before: Entry | undefined): void {
    const otherIds = (entry: Entry | undefined) =>
      entry ? [entry.id, idFromFileName(name)].filter((id) => `${id}.json` !== name) : [];
    for (const id of otherIds(before)) {
      const names = this.#elsewhere.get(id);
      if (names?.delete(name) && names.size === 0) this.#elsewhere.delete(id);
    }
    for (const id of otherIds(now)) this.#elsewhere.set(id, (this.#elsewhere.get(id) ?? new Set<string>()).add(name));
  }
}

/** The one way in which a running server changes its data directory. */
export interface Editor {
  groups: EntryEditor;
  profiles: EntryEditor;
  ignition: FileEditor;
  generic: FileEditor;
}

/** Changes wait for each other within one editor, so a catalog should have only one. */
export function createEditor(catalog: Catalog, origin?: Origin): Editor {
  return {
    groups: new EntryEditor(catalog.groupFiles, parseGroup, origin),
    profiles: new EntryEditor(catalog.profileFiles, parseProfile, origin),
    ignition: new FileEditor(catalog.configFiles.ignition, origin),
    generic: new FileEditor(catalog.configFiles.generic, origin),
  };
}
